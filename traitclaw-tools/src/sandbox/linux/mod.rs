//! The Linux sandbox.
//!
//! Namespaces give a command its own view of files, processes and the network. Landlock refuses
//! writes outside the granted folders a second time, and makes the mounts final. Seccomp closes
//! the ways out that neither covers.

#![expect(unsafe_code, reason = "system calls that the standard library does not wrap")]

mod caller;
mod calls;
mod filter;
mod mounts;
mod network;
mod witness;

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use mounts::Mounts;
pub(crate) use network::Network;

use super::Bounds;
use super::deeds::Deeds;

/// [`Bounds`], made ready to apply between `fork` and `exec`, where nothing may allocate.
pub(crate) struct Confinement {
    network: Arc<Network>,
    mounts: Mounts,
    landlock: OwnedFd,
    filter: seccompiler::BpfProgram,
    deeds: Option<Arc<Deeds>>,
}

impl Confinement {
    pub(super) fn new(bounds: &Bounds, network: Arc<Network>) -> io::Result<Self> {
        let landlock = landlock_ruleset(bounds).map_err(|error| {
            io::Error::other(format!("it needs Landlock as of Linux 5.19 ({error})"))
        })?;
        let guards_sockets = required().handle_access(AccessFs::ResolveUnix).is_ok();
        Ok(Self {
            mounts: Mounts::new(bounds)?,
            network,
            landlock: landlock.ok_or_else(|| io::Error::other("Landlock is switched off"))?,
            filter: filter::compile(guards_sockets).map_err(io::Error::other)?,
            deeds: None,
        })
    }

    pub(super) fn recording(self, deeds: Option<Arc<Deeds>>) -> Self {
        Self { deeds, ..self }
    }

    /// Sets the guards of `bounds` in the sandbox of the running `process`.
    pub(super) fn renew(bounds: &Bounds, network: Arc<Network>, process: u32) -> io::Result<()> {
        let (view, mounts) = (File::open(format!("/proc/{process}/ns/mnt"))?, Mounts::new(bounds)?);
        let cover = move || {
            network.join()?;
            // SAFETY: takes no pointer.
            checked(unsafe { libc::setns(view.as_raw_fd(), libc::CLONE_NEWNS) })?;
            mounts.cover()?;
            // SAFETY: ends this child, which must run nothing that it finds in there.
            unsafe { libc::_exit(0) }
        };
        // SAFETY: the hook makes system calls and nothing else.
        let status = unsafe { Command::new("/bin/sh").pre_exec(cover).status() }?;
        status.success().then_some(()).ok_or_else(|| io::Error::other(status.to_string()))
    }

    /// A command whose children are born in the sandbox's namespaces.
    pub(crate) fn command(&self, program: &OsStr) -> Command {
        let (mut command, network) = (Command::new(program), self.network.clone());
        let enter = move || {
            network.join()?;
            let fresh = libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
            // SAFETY: takes no pointer.
            checked(unsafe { libc::unshare(fresh) }).map(drop)
        };
        // SAFETY: the hook makes system calls and nothing else.
        unsafe { command.pre_exec(enter) };
        command
    }

    /// Adds the last step before `exec`, and starts it. It must fork into the PID namespace first.
    pub(crate) fn spawn(mut self, mut command: Command) -> io::Result<Child> {
        let deeds = self.deeds.take();
        let seal = move || {
            self.mounts.apply()?;
            drop_capabilities(self.network.is_privileged())?;
            // SAFETY: none of these takes a pointer.
            unsafe {
                let on_exec = libc::CLOSE_RANGE_CLOEXEC;
                checked(libc::syscall(libc::SYS_close_range, 3, u32::MAX, on_exec))?;
                let zero = 0_usize;
                checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, zero, zero, zero))?;
                let ruleset = self.landlock.as_raw_fd();
                checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0))?;
            }
            seccompiler::apply_filter(&self.filter).map_err(|_| io::Error::last_os_error())
        };
        // SAFETY: the hook makes system calls and nothing else.
        unsafe { command.pre_exec(seal) };
        match deeds {
            Some(deeds) => witness::spawn(command, deeds),
            None => command.spawn(),
        }
    }
}

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn landlock_ruleset(bounds: &Bounds) -> Result<Option<OwnedFd>, RulesetError> {
    let writes = AccessFs::from_write(ABI::V9);
    let ruleset = required()
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .create()?
        .add_rules(path_beneath_rules(&bounds.writable, writes))?
        // The mounts leave nothing usable in /dev but harmless devices and private folders.
        .add_rules(path_beneath_rules(["/dev"], writes & !AccessFs::ResolveUnix))?;
    Ok(ruleset.into())
}

/// Root keeps what it needs to work in a folder that another user owns, and to listen on port 80.
fn drop_capabilities(keeps_some: bool) -> io::Result<()> {
    const CHOWN_DAC_OVERRIDE_FOWNER_NET_BIND: u32 = 1 | 1 << 1 | 1 << 3 | 1 << 10;
    const VERSION_3: u32 = 0x2008_0522;
    let kept = if keeps_some { CHOWN_DAC_OVERRIDE_FOWNER_NET_BIND } else { 0 };
    let (mut header, sets) = ([VERSION_3, 0], [kept, kept, 0, 0, 0, 0]);
    // SAFETY: the arrays have the layout of the kernel's header and of its two sets of three words.
    checked(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) })
        .map(drop)
}

/// The result of a system call that gives -1 on failure.
pub(crate) fn checked<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}
