//! Runs a program with bounded output, and ends everything that it started.

mod capture;
#[cfg_attr(target_os = "linux", path = "supervisor.rs")]
#[cfg_attr(not(target_os = "linux"), path = "group.rs")]
mod tree;

use std::io::{self, PipeReader, Read};
use std::process::{ChildStdin, Command, ExitStatus};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::Duration;

pub(crate) use capture::Capture;
use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio::sync::watch;

use traitclaw_core::internal::lock;
use tree::Tree;

use crate::sandbox::Confinement;

/// How long to wait for what should be gone already, such as a process stuck in the kernel.
const PATIENCE: Duration = Duration::from_secs(2);

/// A running program and its descendants. Dropping it ends them all.
///
/// It has threads of its own, since a conversation may outlive the runtime that it began on.
pub(crate) struct Process {
    shared: Arc<Shared>,
    pub(crate) stdin: Option<ChildStdin>,
}

struct Shared {
    tree: Mutex<Option<Tree>>,
    unread: Mutex<Capture>,
    news: watch::Sender<()>,
    exit: Mutex<Option<Exit>>,
    exited: Condvar,
}

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// By itself, with this status. As in a shell, 128 + n stands for signal n.
    Status(i32),
    /// We ended it.
    Stopped,
}

impl Process {
    /// Starts `command`, whose two output streams become one, in the order written, unless
    /// `stdout` takes the first.
    ///
    /// `afterwards` runs once the last process is gone, and what it returns is added to the output.
    /// If that is anything, the program has failed, whatever its own status.
    pub(crate) fn spawn(
        mut command: Command,
        confinement: Option<Confinement>,
        stdout: Option<io::PipeWriter>,
        output_limit: usize,
        afterwards: impl FnOnce() -> String + Send + 'static,
    ) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        command.stdout(stdout.map_or_else(|| writer.try_clone(), Ok)?).stderr(writer);
        let (mut child, tree) = Tree::spawn(command, confinement)?;
        let shared = Arc::new(Shared {
            tree: Mutex::new(Some(tree)),
            unread: Mutex::new(Capture::new(output_limit)),
            news: watch::Sender::new(()),
            exit: Mutex::new(None),
            exited: Condvar::new(),
        });
        let process = Self { shared: shared.clone(), stdin: child.stdin.take() };

        let (reading, done_reading) = mpsc::channel::<()>();
        let for_reader = shared.clone();
        std::thread::Builder::new().name("shell-output".into()).spawn(move || {
            for_reader.read(output);
            drop(reading);
        })?;
        std::thread::Builder::new().name("shell-wait".into()).spawn(move || {
            let status = child.wait().map_or(-1, status_number);
            let was_stopped = lock(&shared.tree).take().is_none();
            // Bounded, because the pipe may have been handed to a process that is not ours.
            let _ = done_reading.recv_timeout(PATIENCE / 2);
            let note = afterwards();
            let status = if status == 0 && !note.is_empty() { 1 } else { status };
            lock(&shared.unread).push(&note);
            *lock(&shared.exit) =
                Some(if was_stopped { Exit::Stopped } else { Exit::Status(status) });
            shared.exited.notify_all();
            shared.news.send_replace(());
        })?;
        Ok(process)
    }

    /// The output since this was last asked.
    pub(crate) fn take_output(&self) -> Capture {
        lock(&self.shared.unread).take()
    }

    /// How it ended. Once this is set, all the output is there to take.
    pub(crate) fn exit(&self) -> Option<Exit> {
        *lock(&self.shared.exit)
    }

    /// Changes whenever there is more output, and at the end.
    pub(crate) fn news(&self) -> watch::Receiver<()> {
        self.shared.news.subscribe()
    }

    pub(crate) async fn finished(&self) {
        let _ = self.news().wait_for(|()| self.exit().is_some()).await;
    }

    pub(crate) fn wait_blocking(&self, most: Duration) -> Option<Exit> {
        let exit = lock(&self.shared.exit);
        drop(self.shared.exited.wait_timeout_while(exit, most, |exit| exit.is_none()));
        self.exit()
    }

    /// Ends every process, and waits until they are gone.
    pub(crate) async fn stop(&self) {
        drop(lock(&self.shared.tree).take());
        let _ = tokio::time::timeout(PATIENCE, self.finished()).await;
    }

    /// Suspends or resumes every process, if they are in the Linux sandbox.
    pub(crate) fn set_suspended(&self, suspended: bool) {
        if let Some(tree) = &mut *lock(&self.shared.tree) {
            tree.set_suspended(suspended);
        }
    }
}

impl Shared {
    fn read(&self, output: PipeReader) {
        // Gives whole characters only, and U+FFFD for what is not UTF-8.
        let mut decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_sniffing(false)
            .build(output);
        let mut buffer = vec![0; 64 << 10];
        loop {
            match decoded.read(&mut buffer) {
                Ok(length @ 1..) => {
                    lock(&self.unread).push(&String::from_utf8_lossy(&buffer[..length]));
                    self.news.send_replace(());
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    }
}

impl Drop for Process {
    // Blocks for the moment that it takes, or a program that exits next would skip `afterwards`.
    fn drop(&mut self) {
        drop(lock(&self.shared.tree).take());
        self.wait_blocking(PATIENCE);
    }
}

fn status_number(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}
