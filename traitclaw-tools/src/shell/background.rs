//! Commands that go on after the call that started them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use traitclaw_core::Conversation;
use traitclaw_core::internal::lock;

use super::follow::with_status;
use super::process::{Exit, Process};

const MAX_RUNNING: usize = 32;
/// Most commands remembered. The oldest that has ended makes room.
const MAX_KEPT: usize = 256;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BackgroundError {
    #[error("{MAX_RUNNING} background commands are running already. Wait for one, or stop one.")]
    TooMany,
    #[error("This conversation has no background command {id:?}. It has {known:?}.")]
    Unknown { id: String, known: Vec<String> },
}

/// The background commands of one conversation, which end with it.
#[derive(Default)]
pub(crate) struct Background(Mutex<Table>);

#[derive(Default)]
struct Table {
    added: u64,
    commands: VecDeque<(String, Arc<Process>)>,
}

impl Background {
    pub(crate) fn of(conversation: &Conversation) -> Arc<Self> {
        conversation.live()
    }

    pub(super) fn check_room(&self) -> Result<(), BackgroundError> {
        let running = lock(&self.0).commands.iter().filter(|(_, p)| p.exit().is_none()).count();
        if running < MAX_RUNNING { Ok(()) } else { Err(BackgroundError::TooMany) }
    }

    /// Returns its id.
    pub(super) fn add(&self, process: Arc<Process>) -> String {
        let mut table = lock(&self.0);
        if table.commands.len() >= MAX_KEPT {
            let ended = table.commands.iter().position(|(_, process)| process.exit().is_some());
            ended.and_then(|at| table.commands.remove(at));
        }
        table.added += 1;
        let id = format!("shell_{}", table.added);
        table.commands.push_back((id.clone(), process));
        id
    }

    /// A line for each, with its id and how it stands.
    pub(crate) fn list(&self) -> Vec<String> {
        lock(&self.0).commands.iter().map(|(id, p)| format!("{id}: {}", p.status())).collect()
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<Process>, BackgroundError> {
        let commands = &lock(&self.0).commands;
        let found = commands.iter().find(|(known, _)| known == id.trim());
        found.map(|(_, process)| process.clone()).ok_or_else(|| BackgroundError::Unknown {
            id: id.into(),
            known: commands.iter().map(|(id, _)| id.clone()).collect(),
        })
    }
}

impl Process {
    fn status(&self) -> String {
        match self.exit() {
            None => "running".into(),
            Some(Exit::Status(0)) => "completed".into(),
            Some(Exit::Status(status)) => format!("failed: exit status {status}"),
            Some(Exit::Stopped | Exit::Halted) => "stopped".into(),
        }
    }

    /// Its new output and its status, for the model.
    pub(crate) fn report(&self) -> String {
        // In this order, a command that is said to have ended has no output left.
        let status = self.status();
        let has_failed = matches!(self.exit(), Some(Exit::Status(1..)));
        with_status(&self.explained(&self.take_output().to_string(), has_failed), &status)
    }
}
