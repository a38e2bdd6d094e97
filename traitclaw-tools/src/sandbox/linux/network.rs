//! A network with nothing in it but its own loopback.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::checked;

/// The namespaces that a conversation's commands share, so that one can reach another's server.
pub(crate) struct Network {
    /// What gives an ordinary user the right to make the other namespaces.
    user: Option<File>,
    network: File,
}

impl Network {
    pub(crate) fn new() -> io::Result<Self> {
        // In a user namespace, root would lose its rights over other users' files.
        Self::create(false).or_else(|_| Self::create(true)).map_err(|error| {
            io::Error::other(format!("this system does not let us make a user namespace ({error})"))
        })
    }

    /// A process with threads cannot change its user namespace, so a short-lived child makes them.
    fn create(with_user: bool) -> io::Result<Self> {
        // SAFETY: these take no argument and cannot fail.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let (users, groups) = (format!("{user} {user} 1"), format!("{group} {group} 1"));
        let unshare = move || {
            let flags = libc::CLONE_NEWNET | if with_user { libc::CLONE_NEWUSER } else { 0 };
            // SAFETY: takes no pointer.
            checked(unsafe { libc::unshare(flags) })?;
            if with_user {
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &users)?;
                write(c"/proc/self/gid_map", &groups)?;
            }
            raise_loopback()
        };
        let mut command = Command::new("/bin/sh");
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: the hook makes system calls and nothing else.
        let mut holder = unsafe { command.pre_exec(unshare) }.spawn()?;
        let open = |kind| File::open(format!("/proc/{}/ns/{kind}", holder.id()));
        let (user, network) = (with_user.then(|| open("user")).transpose(), open("net"));
        holder.kill()?;
        holder.wait()?;
        Ok(Self { user: user?, network: network? })
    }

    pub(super) fn is_privileged(&self) -> bool {
        // SAFETY: takes no argument and cannot fail.
        self.user.is_none() && unsafe { libc::geteuid() } == 0
    }

    /// Moves this process in.
    pub(super) fn join(&self) -> io::Result<()> {
        for namespace in self.user.iter().chain([&self.network]) {
            // SAFETY: takes no pointer.
            checked(unsafe { libc::setns(namespace.as_raw_fd(), 0) })?;
        }
        Ok(())
    }
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    // SAFETY: the path ends in a NUL, and `write` gets the text's true length.
    unsafe {
        let file = checked(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
        checked(libc::write(file, text.as_ptr().cast(), text.len())).map(drop)
    }
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: all zeros is a valid `ifreq`, which is what this request takes.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        let socket =
            checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}
