//! The system calls that a sandboxed command may not make, and those that we hear of first.

use std::collections::BTreeMap;

use libc::c_int;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::calls::{CALLS, Call, WRITING};

const REFUSED: [libc::c_long; 8] = [
    // io_uring opens sockets without passing this filter.
    libc::SYS_io_uring_setup,
    // The user's keyrings hold credentials.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // These look past the mounts and namespaces.
    libc::SYS_bpf,
    libc::SYS_open_by_handle_at,
    libc::SYS_setns,
    libc::SYS_syslog,
];

/// A network namespace does not hide Unix sockets that have a path, such as Docker's. Unless
/// Landlock `guards_sockets`, a command gets only pairs that are already connected.
pub(super) fn compile(guards_sockets: bool) -> Result<BpfProgram, BackendError> {
    let argument = |index, op, value: c_int| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, op, value as u64)
    };
    let mut rules = BTreeMap::from(REFUSED.map(|call| (call, Vec::new())));

    let mut families = vec![libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    families.extend(guards_sockets.then_some(libc::AF_UNIX));
    let is_none_of_them = families.into_iter().map(|family| argument(0, Ne, family));
    rules.insert(
        libc::SYS_socket,
        vec![SeccompRule::new(is_none_of_them.collect::<Result<_, _>>()?)?],
    );
    if !guards_sockets {
        // One end of a datagram pair can still send to any path. A raw pair is a datagram pair.
        let is_kind = |kind| {
            SeccompRule::new(vec![
                argument(0, Eq, libc::AF_UNIX)?,
                argument(1, MaskedEq(0xf), kind)?,
            ])
        };
        rules.insert(
            libc::SYS_socketpair,
            vec![is_kind(libc::SOCK_DGRAM)?, is_kind(libc::SOCK_RAW)?],
        );
    }
    if cfg!(target_arch = "x86_64") {
        // The x32 interface has the same calls under other numbers.
        let calls = rules.keys().chain(CALLS.iter().map(|(call, _)| call));
        let x32: Vec<_> = calls.map(|call| (call | 0x4000_0000, Vec::new())).collect();
        rules.extend(x32);
    }
    let (refuse, arch) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, arch.try_into()?)?.try_into()
}

/// Has the kernel report each call that makes a name or opens a file for writing.
pub(super) fn reporting() -> Result<BpfProgram, BackendError> {
    let mut rules = BTreeMap::new();
    for (number, call) in CALLS {
        let cases: &mut Vec<_> = rules.entry(*number).or_default();
        let Call::Open(_, Some(flags)) = *call else { continue };
        for flag in WRITING.map(|flag| flag as u64) {
            let is_set =
                SeccompCondition::new(flags as u8, SeccompCmpArgLen::Dword, MaskedEq(flag), flag);
            cases.push(SeccompRule::new(vec![is_set?])?);
        }
    }
    // The compiler lacks the action that we need, so another stands in for it.
    let (stand_in, arch) = (SeccompAction::Trace(0), std::env::consts::ARCH.try_into()?);
    let mut program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, stand_in, arch)?.try_into()?;
    for step in &mut program {
        if u32::from(step.code) == libc::BPF_RET && step.k == libc::SECCOMP_RET_TRACE {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixStream};

    #[test]
    fn on_older_kernels_only_connected_unix_sockets_are_left() {
        // A filter binds the thread that applies it.
        let filtered = std::thread::spawn(|| {
            let is_applied = super::compile(false)
                .is_ok_and(|filter| seccompiler::apply_filter(&filter).is_ok());
            assert!(is_applied || std::env::var_os("TRAITCLAW_TEST_SANDBOX").is_none());
            if is_applied {
                assert!(UnixStream::pair().is_ok());
                assert!(UnixDatagram::pair().is_err());
                assert!(UnixDatagram::unbound().is_err());
            }
        });
        filtered.join().unwrap();
    }
}
