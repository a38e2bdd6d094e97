//! Runs a program with bounded output, and ends everything that it started.

mod capture;
mod tether;
#[cfg_attr(target_os = "linux", path = "supervisor.rs")]
#[cfg_attr(not(target_os = "linux"), path = "group.rs")]
mod tree;

use std::io;
use std::process::{ChildStdin, Command, ExitStatus};
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub(crate) use capture::Capture;
pub(super) use tether::Tether;
use tokio::sync::watch;
use traitclaw_core::internal::lock;
use tree::Tree;

use crate::sandbox::{Confinement, Obstacles};

/// How long to wait for what should be gone already, such as a process stuck in the kernel.
const PATIENCE: Duration = Duration::from_secs(2);

/// A running program and its descendants. Dropping it ends them all.
///
/// It has threads of its own, since a conversation may outlive the runtime that it began on.
pub(crate) struct Process {
    pub(super) tether: Arc<Tether>,
    pub(crate) stdin: Option<ChildStdin>,
    pub(super) obstacles: Option<Box<Obstacles>>,
}

/// What becomes of a program's two output streams. They are captured as one, in the order written.
pub(crate) struct Output {
    /// Takes the standard output instead.
    pub(crate) stdout: Option<io::PipeWriter>,
    /// About how many bytes are kept.
    pub(crate) limit: usize,
    /// Whether it can be read only once it has been [passed on](Tether::pass_on).
    pub(crate) is_held: bool,
}

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// By itself, with this status. As in a shell, 128 + n stands for signal n.
    Status(i32),
    /// Its owner ended it.
    Stopped,
    /// It was ended or failed for a reason that the end of its output gives.
    Halted,
}

impl Process {
    /// Starts `command`. `afterwards` runs once the last process is gone, before the end is told.
    pub(crate) fn spawn(
        mut command: Command,
        confinement: Option<Confinement>,
        output: Output,
        afterwards: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdout(output.stdout.map_or_else(|| writer.try_clone(), Ok)?).stderr(writer);
        let (mut child, tree) = Tree::spawn(command, confinement)?;
        let tether = Arc::new(Tether::new(child.id(), tree, output.limit, output.is_held));
        let process = Self { tether: tether.clone(), stdin: child.stdin.take(), obstacles: None };

        let (reading, done_reading) = mpsc::channel::<()>();
        let for_reader = tether.clone();
        std::thread::Builder::new().name("shell-output".into()).spawn(move || {
            for_reader.read(reader);
            drop(reading);
        })?;
        std::thread::Builder::new().name("shell-wait".into()).spawn(move || {
            let status = child.wait().map_or(-1, status_number);
            let was_stopped = !tether.end();
            tether.change(|state| state.is_gone = true);
            // Bounded, because the pipe may have been handed to a process that is not ours.
            let _ = done_reading.recv_timeout(PATIENCE / 2);
            afterwards();
            tether.finish(if was_stopped { Exit::Stopped } else { Exit::Status(status) });
        })?;
        Ok(process)
    }

    /// The output since this was last asked.
    pub(crate) fn take_output(&self) -> Capture {
        lock(&self.tether.unread).take()
    }

    /// How it ended. Once this is set, all the output is there to take.
    pub(crate) fn exit(&self) -> Option<Exit> {
        lock(&self.tether.state).exit
    }

    /// Changes whenever there is more output, and at the end.
    pub(crate) fn news(&self) -> watch::Receiver<()> {
        self.tether.news.subscribe()
    }

    pub(crate) async fn finished(&self) {
        let _ = self.news().wait_for(|()| self.exit().is_some()).await;
    }

    pub(crate) fn wait_blocking(&self, most: Duration) -> Option<Exit> {
        self.tether.wait(most, |state| state.exit.is_some());
        self.exit()
    }

    /// Ends every process, and waits until they are gone.
    pub(crate) async fn stop(&self) {
        self.tether.end();
        let _ = tokio::time::timeout(PATIENCE, self.finished()).await;
    }
}

impl Drop for Process {
    // Blocks for the moment that it takes, or a program that exits next would skip `afterwards`.
    fn drop(&mut self) {
        self.tether.end();
        self.tether.wait_until_done();
    }
}

fn status_number(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}
