//! Keeps `WebFetch` away from this machine and its network.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// The ranges that are not reachable across the internet, or that tunnel to other addresses.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
     224.0.0.0/3 168.63.129.16/32 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .map(|range| range.parse().expect("the range is valid"))
        .collect()
});

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not a public address, and WebFetch reaches only those unless the program allows private ones."
)]
pub(super) struct NotPublic(String);

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // NAT64 stands for the IPv4 address in its last bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        address => !NOT_PUBLIC.iter().any(|range| range.contains(&address)),
    }
}

/// Refuses a URL whose host shows that it is not public. Other names are for [`PublicOnly`].
pub(super) fn check_host(url: &Url) -> Result<(), NotPublic> {
    let passes = match url.host() {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        None => false,
    };
    if passes { Ok(()) } else { Err(NotPublic(url.host_str().unwrap_or_default().into())) }
}

/// A resolver that gives public addresses only. The connection is made to the very addresses that
/// were checked, so a name cannot change its answer in between.
pub(super) struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| is_public(address.ip())) {
                return Err(NotPublic(format!("The address of {}", name.as_str())).into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(host: &str) -> bool {
        check_host(&format!("http://{host}/").parse().unwrap()).is_ok()
    }

    #[test]
    fn every_spelling_of_a_private_address_is_refused() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 \
            192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [fe80::1] \
            [fd00::1] [ff02::1] [::ffff:127.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] \
            [2002:7f00:1::] [2001::1] localhost LOCALHOST. app.localhost example.com@127.0.0.1";
        for host in hosts.split_whitespace() {
            assert!(!passes(host), "{host}");
        }
    }

    #[test]
    fn public_addresses_pass() {
        let hosts =
            "172.32.0.1 100.128.0.1 [2a00::1] [::ffff:11.0.0.1] [64:ff9b::11.0.0.1] docs.rs";
        for host in hosts.split_whitespace() {
            assert!(passes(host), "{host}");
        }
    }

    #[tokio::test]
    async fn a_name_is_refused_for_the_address_that_it_resolves_to() {
        let error = PublicOnly.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert!(error.is::<NotPublic>(), "{error}");
    }
}
