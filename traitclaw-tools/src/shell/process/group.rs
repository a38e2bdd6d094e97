//! A process tree on systems other than Linux: a process group, or a Windows parent chain.

use std::io;
use std::process::{Child, Command, Stdio};

use crate::sandbox::Confinement;

/// Ends a program and its descendants when dropped.
pub(super) struct Tree {
    /// Kills the group when its input closes, which happens even if we are killed.
    #[cfg(unix)]
    watchdog: Child,
    #[cfg(not(unix))]
    leader: u32,
}

impl Tree {
    #[cfg(unix)]
    pub(super) fn spawn(mut command: Command, _: Option<Confinement>) -> io::Result<(Child, Self)> {
        use std::os::unix::process::CommandExt;

        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", "read line; kill -s KILL 0"]).env_clear().process_group(0);
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let tree = Self { watchdog: watchdog.spawn()? };
        Ok((command.process_group(tree.watchdog.id().cast_signed()).spawn()?, tree))
    }

    #[cfg(not(unix))]
    pub(super) fn spawn(mut command: Command, _: Option<Confinement>) -> io::Result<(Child, Self)> {
        let child = command.spawn()?;
        let leader = child.id();
        Ok((child, Self { leader }))
    }

    pub(super) fn set_suspended(&mut self, _: bool) -> bool {
        false
    }

    pub(super) fn kill(self) {}
}

impl Drop for Tree {
    fn drop(&mut self) {
        // `wait` closes the child's input first.
        #[cfg(unix)]
        let _ = self.watchdog.wait();
        #[cfg(not(unix))]
        let _ = Command::new("taskkill")
            .args(["/T", "/F", "/PID", &self.leader.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
}
