//! A conversation's tasks: what is saved of them, and which are running in this process.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use traitclaw_core::internal::lock;
use traitclaw_core::{CancellationToken, Conversation, ToolContext, ToolError};

const COUNT: &str = "traitclaw.tasks";
/// Most sub-agents of one agent at work at once. The others wait their turn.
const MAX_AT_WORK: usize = 8;
/// Most tasks of one conversation.
const MAX_TASKS: usize = 1000;

/// What a task is, from its start.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub(crate) description: String,
    pub(crate) prompt: String,
    pub(crate) sub_agent: String,
    pub(crate) model: Option<String>,
    /// The same when the call that made the task runs again.
    pub(crate) journal: String,
    /// Its team, and its name there.
    pub(crate) member: Option<(String, String)>,
}

/// How a task stands.
#[derive(Serialize, Deserialize, Default)]
pub(super) struct Progress {
    pub(super) state: State,
    /// Its last report.
    pub(super) report: String,
    /// Messages that it has not seen, each after the key of the call that sent it.
    pub(super) unread: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize, Default, Clone, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// It is at work, or was when its parent stopped or crashed.
    #[default]
    Unfinished,
    Completed,
    /// It waits for this, and there was no one to ask.
    Waiting(String),
    Failed,
    Stopped,
}

pub(super) struct Live {
    pub(super) running: Mutex<HashMap<String, Running>>,
    pub(super) at_work: Semaphore,
    pub(super) is_supervised: AtomicBool,
    /// Held while what is saved is read and written back.
    saving: Mutex<()>,
}

#[derive(Clone, Default)]
pub(super) struct Running {
    pub(super) stop: CancellationToken,
    pub(super) ended: CancellationToken,
}

impl Default for Live {
    fn default() -> Self {
        let (running, is_supervised, saving) = Default::default();
        Self { running, at_work: Semaphore::new(MAX_AT_WORK), is_supervised, saving }
    }
}

#[derive(Clone)]
pub(crate) struct Tasks {
    pub(super) conversation: Conversation,
    pub(super) live: Arc<Live>,
}

/// One task.
#[derive(Clone)]
pub(crate) struct Handle {
    pub(super) tasks: Tasks,
    id: String,
}

impl Tasks {
    pub(crate) fn of(conversation: &Conversation) -> Self {
        Self { conversation: conversation.clone(), live: conversation.live() }
    }

    pub(super) fn all(&self) -> serde_json::Result<Vec<Handle>> {
        Ok((1..=self.journals()?.len()).map(|number| self.numbered(number)).collect())
    }

    pub(crate) fn get(&self, id: &str) -> Result<Handle, String> {
        let task = Handle { tasks: self.clone(), id: id.trim().into() };
        let known = self.conversation.has(&task.key("brief"));
        known.then_some(task).ok_or_else(|| format!("There is no task {id:?}. See TaskList."))
    }

    /// Adds a task, or finds the one that the same call added before it paused or crashed.
    pub(crate) fn add(&self, brief: Brief) -> Result<Handle, ToolError> {
        let _held = lock(&self.live.saving);
        let mut journals = self.journals()?;
        if let Some(at) = journals.iter().position(|journal| *journal == brief.journal) {
            return Ok(self.numbered(at + 1));
        }
        if journals.len() >= MAX_TASKS {
            return Err(
                format!("This conversation has had its {MAX_TASKS} tasks. Resume one.").into()
            );
        }
        journals.push(brief.journal.clone());
        let task = self.numbered(journals.len());
        self.conversation.save(&task.key("brief"), &brief)?;
        self.conversation.save(COUNT, &journals)?;
        Ok(task)
    }

    fn journals(&self) -> serde_json::Result<Vec<String>> {
        Ok(self.conversation.load(COUNT)?.unwrap_or_default())
    }

    fn numbered(&self, number: usize) -> Handle {
        Handle { tasks: self.clone(), id: format!("task_{number}") }
    }
}

impl Handle {
    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn key(&self, part: &str) -> String {
        format!("traitclaw.{}.{part}", self.id)
    }

    pub(super) fn brief(&self) -> serde_json::Result<Brief> {
        Ok(self.tasks.conversation.load(&self.key("brief"))?.unwrap_or_default())
    }

    pub(super) fn progress(&self) -> Progress {
        self.tasks.conversation.load(&self.key("progress")).ok().flatten().unwrap_or_default()
    }

    pub(super) fn change<T>(
        &self,
        change: impl FnOnce(&mut Progress) -> T,
    ) -> serde_json::Result<T> {
        let _held = lock(&self.tasks.live.saving);
        let mut progress = self.progress();
        let result = change(&mut progress);
        self.tasks.conversation.save(&self.key("progress"), &progress).map(|()| result)
    }

    /// Leaves a message, which it reads at its next step.
    pub(crate) fn send(&self, message: &str, cx: &ToolContext) -> serde_json::Result<()> {
        self.change(|progress| progress.unread.push((cx.idempotency_key(), message.into())))
    }

    pub(super) fn take_unread(&self) -> Vec<(String, String)> {
        if self.progress().unread.is_empty() {
            return Vec::new();
        }
        self.change(|progress| std::mem::take(&mut progress.unread)).unwrap_or_default()
    }

    pub(super) fn running(&self) -> Option<Running> {
        lock(&self.tasks.live.running).get(&self.id).cloned()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running().is_some()
    }
}

/// How it stands, and what the model can do about that.
impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_running() {
            return f.write_str("running");
        }
        let id = &self.id;
        match self.progress().state {
            State::Unfinished => write!(f, "interrupted; TaskOutput on {id} makes it go on"),
            State::Completed => f.write_str("completed"),
            State::Waiting(what) => write!(
                f,
                "waiting for {what}; resume {id} with Task, not in the background, to ask the user"
            ),
            State::Failed => write!(f, "unfinished; resume {id} with Task to go on"),
            State::Stopped => f.write_str("stopped"),
        }
    }
}
