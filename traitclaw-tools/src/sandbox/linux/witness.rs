//! Hears of each system call by which a command could make a guarded path, before it takes effect.
//!
//! The kernel holds the caller until we answer. If we die, such calls fail. `seccompiler` lacks this
//! part of seccomp, and `libseccomp` would have to be installed.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread::Builder;

use super::caller::Caller;
use super::{checked, filter};
use crate::sandbox::deeds::Deeds;

/// From <linux/seccomp.h>. It hands over on one processor, which is far quicker.
const SYNC_WAKE_UP: usize = 1;

/// Starts `command`, and keeps its `deeds` if this system lets us.
pub(super) fn spawn(mut command: Command, deeds: Arc<Deeds>) -> io::Result<Child> {
    let (hand_over, listener) = mpsc::channel();
    let record = deeds.clone();
    let serve = move || listener.recv().iter().for_each(|listener| serve(listener, &record));
    Builder::new().name("shell-witness".into()).spawn(serve)?;
    // A filter binds one thread and its children. So the listener is ours from the start, and the
    // command never holds it.
    let start = move || {
        if listen().is_ok_and(|listener| hand_over.send(listener).is_ok()) {
            deeds.witness();
        }
        command.spawn()
    };
    let starter = Builder::new().name("shell-start".into()).spawn(start)?;
    starter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Fails where something above us listens already, as some containers do.
fn listen() -> io::Result<OwnedFd> {
    let mut program = filter::reporting().map_err(io::Error::other)?;
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    // Once we have the call, a signal no longer interrupts it.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the instructions have the kernel's layout and outlive the call. The descriptor is new.
    unsafe {
        checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize))?;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let listener = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
        // Linux before 6.6 lacks it.
        libc::ioctl(listener as RawFd, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP);
        Ok(OwnedFd::from_raw_fd(listener as RawFd))
    }
}

/// Returns when the last process under the filter is gone.
fn serve(listener: &OwnedFd, deeds: &Deeds) {
    let fd = listener.as_raw_fd();
    loop {
        let mut ready = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: each call gets a local of the type that it takes. All zeros is a valid notice.
        unsafe {
            if libc::poll(&mut ready, 1, -1) == 1 && ready.revents & libc::POLLHUP != 0 {
                return;
            }
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            if ready.revents & libc::POLLIN == 0
                || libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0
            {
                continue;
            }
            let noted =
                Caller { thread: call.pid, deeds }.note(call.data.nr.into(), call.data.args);
            // A caller that has been killed meanwhile does nothing.
            if noted.is_err() && libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0
            {
                deeds.miss();
            }
            let (error, flags) = match noted {
                Ok(Err(refusal)) => (-refusal.raw_os_error(), 0),
                _ => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            };
            let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
            libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
        }
    }
}
