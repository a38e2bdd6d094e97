//! A process tree on Linux.
//!
//! The child that we spawn forks the program and stays behind as its supervisor. It adopts every
//! orphan, so neither `setsid` nor a double fork leaves the tree. It ends them all when the program
//! exits or when the lifeline closes: a pipe that only we hold, and so closes even if we are killed.
//!
//! All below `spawn` runs between `fork` and `exec`, where nothing may allocate or take a lock.

#![expect(unsafe_code, reason = "system calls that the standard library does not wrap")]

use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use libc::{c_int, pid_t};

use crate::sandbox::{Confinement, checked};

/// The time between SIGTERM and SIGKILL, in which a program can remove its lock files.
const GRACE: Duration = Duration::from_millis(200);

/// Ends a program and its descendants when dropped.
pub(super) struct Tree {
    lifeline: PipeWriter,
    is_sandboxed: bool,
    /// Whether it gets time to tidy up at its end.
    has_grace: bool,
}

impl Tree {
    pub(super) fn spawn(
        mut command: Command,
        confinement: Option<Confinement>,
    ) -> io::Result<(Child, Self)> {
        let (far_end, lifeline) = io::pipe()?;
        let is_sandboxed = confinement.is_some();
        // SAFETY: the hook makes system calls and nothing else.
        unsafe { command.pre_exec(move || fork_supervised(far_end.as_raw_fd(), is_sandboxed)) };
        let child = match confinement {
            Some(confinement) => confinement.spawn(command)?,
            None => command.spawn()?,
        };
        Ok((child, Self { lifeline, is_sandboxed, has_grace: true }))
    }

    pub(super) fn set_suspended(&mut self, suspended: bool) -> bool {
        self.has_grace = !suspended;
        self.signal_all(if suspended { libc::SIGSTOP } else { libc::SIGCONT });
        if suspended {
            // Once this one has been read, the one before it has been sent.
            self.signal_all(libc::SIGSTOP);
            let deadline = Instant::now() + GRACE * 5;
            let is_unread =
                || rustix::io::ioctl_fionread(&self.lifeline).is_ok_and(|left| left > 0);
            while is_unread() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        self.is_sandboxed
    }

    pub(super) fn kill(mut self) {
        self.has_grace = false;
    }

    fn signal_all(&mut self, signal: c_int) {
        if self.is_sandboxed {
            // It fails only if the processes are gone.
            let _ = self.lifeline.write(&[signal as u8]);
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.has_grace {
            self.signal_all(0);
        }
    }
}

/// Returns in the process that is to become the program, and never in the others.
fn fork_supervised(lifeline: RawFd, is_sandboxed: bool) -> io::Result<()> {
    // SAFETY: the process has one thread, and every pointer is to a local of the right type.
    unsafe {
        let [mut all, mut none, mut child_ended] = [std::mem::zeroed::<libc::sigset_t>(); 3];
        libc::sigfillset(&mut all);
        libc::sigemptyset(&mut none);
        libc::sigaddset(&mut child_ended, libc::SIGCHLD);
        // The handlers that we inherited must not run here.
        libc::sigprocmask(libc::SIG_SETMASK, &all, null_mut());
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::setsid();
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1_usize))?;
        let endings = checked(libc::signalfd(-1, &child_ended, libc::SFD_CLOEXEC))?;

        let init = if is_sandboxed { Some(checked(libc::fork())?) } else { None };
        if init == Some(0) {
            be_init(lifeline);
        }
        match checked(libc::fork())? {
            0 => {
                // With no terminal, the program can neither prompt on ours nor type into it.
                libc::setsid();
                libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut());
                Ok(())
            }
            program => supervise(program, init, lifeline, endings),
        }
    }
}

/// The first process of the sandbox's PID namespace. When it dies, the kernel kills the rest.
fn be_init(lifeline: RawFd) -> ! {
    close_all_but([lifeline, lifeline]);
    // SAFETY: `read` gets one byte of room. In a PID namespace, -1 means its members only.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize);
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        let mut signal = u8::MAX;
        while libc::getpid() == 1 && libc::read(lifeline, (&raw mut signal).cast(), 1) == 1 {
            libc::kill(-1, signal.into());
        }
        // With no signal 0 as a last word, we may have been killed, and no one is left to watch.
        if signal == 0 {
            libc::poll(null_mut(), 0, 2 * GRACE.as_millis() as c_int);
        }
        libc::_exit(0)
    }
}

fn supervise(program: pid_t, init: Option<pid_t>, lifeline: RawFd, endings: RawFd) -> ! {
    close_all_but([lifeline.min(endings), lifeline.max(endings)]);
    let mut watched = [
        libc::pollfd { fd: endings, events: libc::POLLIN, revents: 0 },
        libc::pollfd { fd: lifeline, events: 0, revents: 0 },
    ];
    let mut deadline = None::<Instant>;
    // SAFETY: every pointer is to a local, with its true size. Only our own children are signalled.
    unsafe {
        let code = 'running: loop {
            let mut status = 0;
            while let ended @ 1.. = libc::waitpid(-1, &mut status, libc::WNOHANG) {
                if ended == program && libc::WIFEXITED(status) {
                    break 'running libc::WEXITSTATUS(status);
                } else if ended == program {
                    break 'running 128 + libc::WTERMSIG(status);
                }
            }
            let left = deadline.map(|at| at.saturating_duration_since(Instant::now()).as_millis());
            if libc::poll(watched.as_mut_ptr(), 2, left.map_or(-1, |ms| ms as c_int)) == 0 {
                libc::kill(program, libc::SIGKILL);
                break 128 + libc::SIGKILL;
            }
            if watched[0].revents != 0 {
                let mut notice = [0_u8; size_of::<libc::signalfd_siginfo>()];
                libc::read(endings, notice.as_mut_ptr().cast(), notice.len());
            }
            if watched[1].revents != 0 {
                libc::kill(-program, libc::SIGTERM);
                (watched[1].fd, deadline) = (-1, Some(Instant::now() + GRACE));
            }
        };
        // A shell dies of SIGTERM at once, while what it started is still tidying up.
        while deadline.is_some_and(|at| Instant::now() < at) && libc::kill(-program, 0) == 0 {
            libc::poll(null_mut(), 0, 2);
            libc::waitpid(-program, null_mut(), libc::WNOHANG);
        }
        libc::kill(init.unwrap_or(-program), libc::SIGKILL);
        // Each death hands us the orphans of the dead.
        while (init.is_some() || kill_children()) && libc::wait(null_mut()) > 0 {}
        libc::_exit(code)
    }
}

/// Says whether there was any that we may kill.
fn kill_children() -> bool {
    let mut list = [0_u8; 4096];
    // SAFETY: the path ends in a NUL, and `read` gets the buffer's true size.
    let length = unsafe {
        let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(file, list.as_mut_ptr().cast(), list.len());
        libc::close(file);
        usize::try_from(length).unwrap_or(0)
    };
    // Each number is followed by a space, so one that the buffer cut short is left for next time.
    let entries = list[..length].split_inclusive(|byte| *byte == b' ');
    let children = entries.filter_map(|e| str::from_utf8(e.strip_suffix(b" ")?).ok()?.parse().ok());
    // SAFETY: the id of a child is not reused until we have waited for it.
    children.filter(|child| unsafe { libc::kill(*child, libc::SIGKILL) } == 0).count() > 0
}

/// Lets go of everything inherited, above all the lifelines and pipes of other commands.
fn close_all_but([low, high]: [RawFd; 2]) {
    for (first, last) in [(0, low - 1), (low + 1, high - 1), (high + 1, RawFd::MAX)] {
        // SAFETY: this process never returns to the code that owns these descriptors.
        unsafe {
            if first <= last && libc::syscall(libc::SYS_close_range, first, last, 0) != 0 {
                // Linux before 5.9.
                let most = libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 20) as RawFd;
                for descriptor in first..=last.min(most) {
                    libc::close(descriptor);
                }
            }
        }
    }
}
