//! `SqliteStore` against real processes and real files.

mod faults;
mod kills;
mod sample;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Set in a child, to the folder that it works in.
const CHILD: &str = "TRAITCLAW_TEST_CHILD";

/// The running test, started again as a child. It is killed when this is dropped.
struct Process(Child);

impl Process {
    /// The child, and the lines that it writes to standard error.
    fn start(folder: &Path) -> (Self, impl Iterator<Item = String> + use<>) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
        let mut child = command
            .env(CHILD, folder)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        (Self(child), lines)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}
