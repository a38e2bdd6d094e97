//! The agent loop as plain data. A driver asks [`Run::next`], does what it says, and reports back.

mod compact;
mod decide;
mod entry;
mod input;
mod output;
mod places;
mod repeat;
mod step;
mod stop;
mod withdraw;

use std::collections::BTreeMap;
use std::fmt;

pub use decide::*;
pub use entry::*;
pub use output::*;
pub use places::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use step::*;
pub use stop::*;
use uuid::Uuid;

use crate::{
    Conversation, Decided, Finish, Message, Pending, ToolCall, ToolPolicy, ToolResult, Usage, Wait,
};

pub(crate) const NOT_RUN: &str = "This call was not run, because the run stopped first.";
pub(crate) const INTERRUPTED: &str = "This call was interrupted, so its outcome is unknown: it may have had all, some or none of its effects. Check before you repeat it.";

/// A conversation and the state of the work on its last prompt.
///
/// It does no I/O, and can be saved with serde at any step. At every stop, each call in its history
/// has exactly one result or is still open behind a [pending](Self::pending) one, so any provider
/// can go on from it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    id: Uuid,
    messages: Vec<Message>,
    /// The calls of the last message, until all of them have results.
    open: Vec<OpenCall>,
    since_prompt: SincePrompt,
    replies: u64,
    waits: u64,
    saved: BTreeMap<String, Value>,
    #[serde(skip)]
    process: InProcess,
}

/// What has happened since the last prompt.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct SincePrompt {
    /// Where the prompt is among the messages.
    prompt: usize,
    /// The calls before `calls_from`, as they were before room was made.
    earlier_calls: Vec<CallRecord>,
    calls_from: usize,
    turns: u32,
    usage: Usage,
    /// What counts against the limits, which start afresh when a run is resumed from one.
    counted: Counted,
    /// How the last reply ended, if nothing has been said since.
    last_finish: Option<Finish>,
    stop: Option<Stop>,
    /// Set from a hook's refusal to the next reply: its messages, while they are out of the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refused: Option<Vec<Message>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Counted {
    turns: u32,
    usage: Usage,
    repeats: u32,
    invalid_turns: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct OpenCall {
    /// Where the call is among the parts of the last message.
    part: usize,
    kind: CallKind,
    state: CallState,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum CallState {
    Ready(Option<Box<Decided>>),
    Running(Option<Box<Decided>>),
    Waiting(Box<Wait>),
    Done(ToolResult),
}

/// What the loop must know of a call's tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallKind {
    /// It may run beside its neighbours.
    pub concurrent: bool,
    /// It may be run again if it was in flight at a crash.
    pub repeatable: bool,
}

impl From<ToolPolicy> for CallKind {
    fn from(policy: ToolPolicy) -> Self {
        Self { concurrent: policy.concurrent, repeatable: policy.idempotent }
    }
}

/// What belongs to this process alone, and is neither saved nor compared.
#[derive(Default)]
struct InProcess {
    conversation: Option<Conversation>,
    unjournaled: Option<Vec<Entry>>,
}

/// A copy of a run may go on for someone else, who must not get its shells or later approvals.
impl Clone for InProcess {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for InProcess {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Run {
    /// An empty conversation.
    pub fn new() -> Self {
        Self::with_id(Uuid::new_v4())
    }

    /// An empty conversation with this id, for a driver that replays a journal.
    pub fn with_id(id: Uuid) -> Self {
        Self {
            id,
            messages: Vec::new(),
            open: Vec::new(),
            since_prompt: SincePrompt::default(),
            replies: 0,
            waits: 0,
            saved: BTreeMap::new(),
            process: InProcess::default(),
        }
    }

    /// What tells this conversation from every other.
    pub fn id(&self) -> Uuid {
        self.id
    }

    /// The history as the model sees it. A turn's results enter it once they are all there.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The last prompt, as it stands among the [`messages`](Self::messages).
    pub fn last_prompt(&self) -> Option<&Message> {
        self.messages.get(self.since_prompt.prompt)
    }

    /// Model requests since the last prompt.
    pub fn turns(&self) -> u32 {
        self.since_prompt.turns
    }

    /// What was used since the last prompt, sub-agents included.
    pub fn usage(&self) -> Usage {
        self.since_prompt.usage
    }

    /// The part of [`usage`](Self::usage) that counts against the budgets.
    pub fn counted_usage(&self) -> Usage {
        self.since_prompt.counted.usage
    }

    /// Why the run stopped, if it has.
    pub fn stopped(&self) -> Option<Stop> {
        self.since_prompt.stop
    }

    /// The calls that wait for someone to decide.
    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.open.iter().filter_map(|open| match &open.state {
            CallState::Waiting(wait) => Some(&wait.pending),
            _ => None,
        })
    }

    /// The state that tools keep for this conversation.
    pub fn conversation(&mut self) -> &Conversation {
        self.process
            .conversation
            .get_or_insert_with(|| Conversation::restore(self.id, self.saved.clone()))
    }

    /// A copy that, unlike a clone, is still the same conversation, with the same live state.
    pub fn share(&self) -> Self {
        let mut copy = self.clone();
        copy.process.conversation.clone_from(&self.process.conversation);
        copy
    }

    /// Takes over the live state, such as shells, of an earlier handle to this conversation.
    pub fn adopt(&mut self, earlier: Conversation) {
        if earlier.id() == self.id {
            earlier.reset_saved(self.saved.clone());
            self.process.conversation = Some(earlier);
        }
    }

    /// With part of the run's id, so that a decision meant for another conversation fits no call.
    fn wait_id(&self, number: u64) -> String {
        format!("{:08x}-{number}", self.id.as_fields().0)
    }

    fn open_call(&self, index: usize) -> Option<&ToolCall> {
        let Message::Assistant(parts) = self.messages.last()? else { return None };
        parts.get(self.open.get(index)?.part)?.as_call()
    }
}

impl Default for Run {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out the history, which may be long and private.
impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("id", &self.id)
            .field("messages", &self.messages.len())
            .field("turns", &self.since_prompt.turns)
            .field("stop", &self.since_prompt.stop)
            .finish_non_exhaustive()
    }
}
