//! What a program's owner shares with the threads that serve it and with those who may stop it.

use std::io::{self, PipeReader, Read};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio::sync::watch;
use traitclaw_core::internal::lock;

use super::{Capture, Exit, PATIENCE, Tree};

pub(crate) struct Tether {
    id: u32,
    tree: Mutex<Option<Tree>>,
    held: Option<Mutex<Capture>>,
    pub(super) unread: Mutex<Capture>,
    pub(super) news: watch::Sender<()>,
    pub(super) state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    /// Whether its last process has ended.
    pub(super) is_gone: bool,
    /// Why it was halted.
    notes: Vec<String>,
    pub(super) exit: Option<Exit>,
}

impl Tether {
    pub(super) fn new(id: u32, tree: Tree, limit: usize, is_held: bool) -> Self {
        let capture = || Mutex::new(Capture::new(limit));
        Self {
            id,
            tree: Mutex::new(Some(tree)),
            held: is_held.then(capture),
            unread: capture(),
            news: watch::Sender::new(()),
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// The id of its first process, unless it is ending or has ended.
    pub(crate) fn running(&self) -> Option<u32> {
        lock(&self.tree).as_ref().map(|_| self.id)
    }

    /// Asks it to end, and soon makes it. Says whether it was running.
    pub(super) fn end(&self) -> bool {
        lock(&self.tree).take().is_some()
    }

    /// The same, with a note for the model. It counts as failed.
    pub(crate) fn stop_for(&self, note: &str) {
        self.note(note);
        self.end();
    }

    /// The same, with no time to do anything more.
    pub(crate) fn kill_for(&self, note: &str) {
        self.note(note);
        lock(&self.tree).take().into_iter().for_each(Tree::kill);
    }

    fn note(&self, note: &str) {
        let (notes, note) = (&mut lock(&self.state).notes, format!("\n[{note}]"));
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Suspends or resumes every process. Says whether that can be done, as in the Linux sandbox.
    pub(crate) fn set_suspended(&self, suspended: bool) -> bool {
        lock(&self.tree).as_mut().is_some_and(|tree| tree.set_suspended(suspended))
    }

    /// The output that has been held back since this was last asked.
    pub(crate) fn take_held(&self) -> Option<Capture> {
        self.held.as_ref().map(|held| lock(held).take())
    }

    /// Lets output that was held back be read.
    pub(crate) fn pass_on(&self, held: Option<Capture>) {
        if let Some(held) = held {
            lock(&self.unread).append(&held);
            self.news.send_replace(());
        }
    }

    pub(crate) fn wait_until_gone(&self) {
        self.wait(PATIENCE, |state| state.is_gone);
    }

    /// Waits for what follows its end too.
    pub(crate) fn wait_until_done(&self) {
        self.wait(PATIENCE, |state| state.exit.is_some());
    }

    pub(super) fn wait(&self, most: Duration, until: impl Fn(&State) -> bool) {
        drop(self.changed.wait_timeout_while(lock(&self.state), most, |state| !until(state)));
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }

    pub(super) fn finish(&self, exit: Exit) {
        self.change(|state| {
            lock(&self.unread).push(&state.notes.concat());
            state.exit = Some(if state.notes.is_empty() { exit } else { Exit::Halted });
        });
        self.news.send_replace(());
    }

    pub(super) fn read(&self, output: PipeReader) {
        // Gives whole characters only, and U+FFFD for what is not UTF-8.
        let mut decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_sniffing(false)
            .build(output);
        let (mut buffer, capture) = (vec![0; 64 << 10], self.held.as_ref().unwrap_or(&self.unread));
        loop {
            match decoded.read(&mut buffer) {
                Ok(length @ 1..) => {
                    lock(capture).push(&String::from_utf8_lossy(&buffer[..length]));
                    self.news.send_replace(());
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    }
}
