//! Which user of this machine a TCP socket belongs to, where the system tells.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

/// A user id of the operating system.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct User(u32);

impl User {
    /// Who listens at `address`.
    pub(super) fn listening_at(address: SocketAddr) -> Option<Self> {
        let nowhere = match address.ip().to_canonical().is_ipv4() {
            true => (Ipv4Addr::UNSPECIFIED, 0).into(),
            false => (Ipv6Addr::UNSPECIFIED, 0).into(),
        };
        owner(address, nowhere, State::Listening)
    }

    /// Who has the end `from` of an open connection to `to`.
    pub(super) fn connected(from: SocketAddr, to: SocketAddr) -> Option<Self> {
        owner(from, to, State::Established)
    }
}

/// The state must be checked: Linux gives a closed socket to root, and in place of one that has
/// gone it names whoever listens at that port.
#[derive(Clone, Copy)]
enum State {
    Listening,
    Established,
}

#[cfg(not(target_os = "linux"))]
fn owner(_: SocketAddr, _: SocketAddr, _: State) -> Option<User> {
    None
}

/// Asks for the one socket, since reading `/proc/net/tcp` takes longer with every other.
#[cfg(target_os = "linux")]
fn owner(local: SocketAddr, remote: SocketAddr, state: State) -> Option<User> {
    use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
    use netlink_packet_sock_diag::SockDiagMessage;
    use netlink_packet_sock_diag::constants::{
        AF_INET, AF_INET6, IPPROTO_TCP, TCP_ESTABLISHED, TCP_LISTEN,
    };
    use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};

    let socket_id = SocketId {
        source_address: local.ip().to_canonical(),
        source_port: local.port(),
        destination_address: remote.ip().to_canonical(),
        destination_port: remote.port(),
        interface_id: 0,
        cookie: [0xff; 8],
    };
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: if socket_id.source_address.is_ipv4() { AF_INET } else { AF_INET6 },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id,
    }));
    request.header.flags = NLM_F_REQUEST;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);

    let kernel = netlink_sys::Socket::new(netlink_sys::protocols::NETLINK_SOCK_DIAG).ok()?;
    kernel.connect(&netlink_sys::SocketAddr::new(0, 0)).ok()?;
    // The answer is there by the time that `send` returns.
    kernel.set_non_blocking(true).ok()?;
    kernel.send(&bytes, 0).ok()?;
    let (answer, _) = kernel.recv_from_full().ok()?;
    let NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) =
        NetlinkMessage::deserialize(&answer).ok()?.payload
    else {
        return None;
    };
    let wanted = match state {
        State::Listening => TCP_LISTEN,
        State::Established => TCP_ESTABLISHED,
    };
    (found.header.state == wanted).then_some(User(found.header.uid))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::User;

    #[test]
    fn only_an_open_connection_has_an_owner() {
        let us = Some(User(rustix::process::geteuid().as_raw()));
        // A machine may have no IPv6.
        let six = ["[::1]:0", "[::ffff:127.0.0.1]:0"].map(TcpListener::bind).into_iter().flatten();
        for listener in six.chain([TcpListener::bind("127.0.0.1:0").unwrap()]) {
            let to = listener.local_addr().unwrap();
            assert_eq!(User::listening_at(to), us);
            let (client, (_server, from)) =
                (TcpStream::connect(to).unwrap(), listener.accept().unwrap());
            assert_eq!(User::connected(from, to), us);
            assert_eq!(User::connected(to, to), None);
            drop(client);
            assert_eq!(User::connected(from, to), None);
        }
    }
}
