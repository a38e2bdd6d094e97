use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::{Finish, Need, Output, ToolCall, ToolResult, Usage};

/// Something that happened in a run, as it happens.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The model is being asked.
    TurnStarted {
        /// Counted from 1 since the prompt.
        turn: u32,
    },
    /// The next piece of the model's text.
    Text(String),
    /// The next piece of the model's reasoning.
    Reasoning(String),
    /// The request failed and is sent again. Discard the text and reasoning of this turn.
    Restarted {
        /// What went wrong.
        reason: String,
    },
    /// The model's reply is whole.
    Replied {
        /// Why it ended.
        finish: Finish,
        /// What this request used.
        usage: Usage,
    },
    /// A call has reached the gate. One `ToolFinished` or `ToolWaiting` follows.
    ToolStarted(Box<ToolCall>),
    /// A running tool reported progress.
    ToolProgress {
        /// The call's id.
        call_id: String,
        /// What it reported.
        progress: Box<Progress>,
    },
    /// A call waits for someone. Once that is decided, it starts again.
    ToolWaiting {
        /// The call's id.
        call_id: String,
        /// What it waits for.
        need: Need,
        /// Why approval is needed, or the question.
        reason: String,
    },
    /// A call has its result.
    ToolFinished {
        /// What the model is told.
        result: Box<ToolResult>,
        /// Time since the call reached the gate.
        elapsed: Duration,
    },
    /// A hook refused a message from the inbox, which is dropped.
    MessageRefused {
        /// The hook's reason.
        reason: String,
    },
    /// The history was shortened to fit the model's context window.
    Compacted {
        /// Its size before, estimated.
        tokens_before: u64,
        /// Its size now, estimated.
        tokens_after: u64,
    },
    /// An event of a sub-agent.
    Nested {
        /// The id of the call that runs the sub-agent.
        call_id: String,
        /// Its event.
        event: Box<Event>,
    },
    /// The model finished. This is the last event.
    Finished(Box<Output>),
}

/// How far a tool has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Words for a person, or new output.
    pub message: String,
    /// Work done so far, in any unit.
    pub done: Option<f64>,
    /// All the work, in the same unit.
    pub total: Option<f64>,
}

impl Progress {
    /// `done` out of `total`.
    pub fn of(done: f64, total: f64) -> Self {
        Self { message: String::new(), done: Some(done), total: Some(total) }
    }
}

impl<T: Into<String>> From<T> for Progress {
    fn from(message: T) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

/// Receives the events of a run. It must not block.
pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;
