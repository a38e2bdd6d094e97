//! A server's process and all that it starts, which never outlive their owner.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::output::Output;
use super::target::Program;

/// How long a server gets to leave by itself, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_secs(1);

/// All that a server inherits of our environment.
const INHERITED: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "COMSPEC",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"]
};

/// A running server. Dropping this stops it.
pub(super) struct Process {
    stop: DropGuard,
    ended: watch::Receiver<Option<ExitStatus>>,
}

impl Process {
    /// Starts `program`, whose standard error goes to `output`.
    pub(super) fn spawn(
        program: &Program,
        output: Output,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut command = Command::new(&program.command);
        let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.args(&program.args).env_clear().envs(inherited).envs(&program.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(folder) = &program.cwd {
            if !folder.is_dir() {
                return Err(io::Error::other(format!("{} is not a folder", folder.display())));
            }
            command.current_dir(folder);
        }
        let (mut child, family) = Family::spawn(&mut command)?;
        let (Some(stdout), Some(stdin), Some(stderr)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the process has no pipes"));
        };
        let (stop, (tell_end, ended)) = (CancellationToken::new(), watch::channel(None));
        let stopped = stop.clone();
        tokio::spawn(async move {
            let recording = tokio::spawn(record(stderr, output));
            let status = supervise(child, family, stopped).await;
            drop(timeout(GRACE, recording).await);
            tell_end.send_replace(status.ok());
        });
        Ok((Self { stop: stop.drop_guard(), ended }, stdout, stdin))
    }

    /// Stops the server, and waits until it is gone and its output is recorded.
    pub(super) async fn stop(&self) -> Option<ExitStatus> {
        self.stop.token().cancel();
        *self.ended.clone().wait_for(Option::is_some).await.ok()?
    }
}

async fn record(mut stderr: ChildStderr, output: Output) {
    let mut buffer = vec![0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        output.record(&buffer[..length]);
    }
}

async fn supervise(
    mut child: Child,
    family: Family,
    stopped: CancellationToken,
) -> io::Result<ExitStatus> {
    // Its input is closed by now, which is how the specification asks a server to leave.
    let ended = stopped.run_until_cancelled(child.wait()).await.is_some()
        || timeout(GRACE, child.wait()).await.is_ok();
    if !ended {
        family.terminate();
        drop(timeout(GRACE, child.wait()).await);
    }
    family.kill().await;
    drop(child.start_kill());
    child.wait().await
}

/// The server's process group.
#[cfg(unix)]
struct Family {
    group: Option<rustix::process::Pid>,
    /// A member of the group that ends it once our end of its input closes, as happens however we
    /// die. Until it is reaped, it also keeps the group's id from being used again.
    watchdog: Option<Child>,
}

#[cfg(unix)]
impl Family {
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        const SCRIPT: &str = "trap '' TERM; read _; kill -s TERM 0; sleep 1; kill -s KILL 0";
        // The watchdog leads the group, so that the server is never unwatched. A bare container
        // may have no shell for it.
        let watchdog = Command::new("/bin/sh")
            .args(["-c", SCRIPT])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok();
        let id = |child: &Child| child.id().map(u32::cast_signed);
        let leader = watchdog.as_ref().and_then(id);
        let child = command.process_group(leader.unwrap_or(0)).spawn()?;
        let group = leader.or(id(&child)).and_then(rustix::process::Pid::from_raw);
        Ok((child, Self { group, watchdog }))
    }

    fn terminate(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    async fn kill(mut self) {
        self.signal(rustix::process::Signal::KILL);
        self.group = None;
        if let Some(watchdog) = &mut self.watchdog {
            drop(watchdog.wait().await);
        }
    }

    fn signal(&self, signal: rustix::process::Signal) {
        let _already_gone =
            self.group.map(|group| rustix::process::kill_process_group(group, signal));
    }
}

#[cfg(unix)]
impl Drop for Family {
    fn drop(&mut self) {
        if self.watchdog.is_none() {
            self.signal(rustix::process::Signal::KILL);
        }
    }
}

/// Without process groups, only the server itself is stopped.
#[cfg(not(unix))]
struct Family;

#[cfg(not(unix))]
impl Family {
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Ok((command.kill_on_drop(true).spawn()?, Self))
    }

    fn terminate(&self) {}

    async fn kill(self) {}
}
