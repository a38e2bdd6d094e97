use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{ModelError, Part, ToolCall, Usage};

/// A model's whole reply.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// Its blocks, in order.
    pub parts: Vec<Part>,
    /// Why it ended.
    pub finish: Finish,
    /// What the request used.
    pub usage: Usage,
}

impl Reply {
    /// A reply from its three parts.
    pub fn new(parts: Vec<Part>, finish: Finish, usage: Usage) -> Self {
        Self { parts, finish, usage }
    }

    /// The answer text.
    pub fn text(&self) -> Cow<'_, str> {
        Part::join_text(&self.parts)
    }

    /// The calls that the client must run.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(Part::as_call)
    }
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The model said all it meant to: an answer, or calls.
    #[default]
    Complete,
    /// It hit the output limit.
    CutOff,
    /// The model declined, or a filter blocked it.
    Refused,
    /// The provider paused its own tools, and goes on when asked again.
    Paused,
}

/// A piece of a streamed reply.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More answer text.
    Text(&'a str),
    /// More reasoning.
    Reasoning(&'a str),
    /// The arguments of the next call are all here. Calls are announced in the order of the reply,
    /// with none skipped; the last ones need not be announced.
    Call(&'a ToolCall),
    /// The request failed and is sent again, so every piece so far is void.
    Restart(&'a ModelError),
}

/// Receives the pieces of a streamed reply.
pub type Deltas<'a> = dyn FnMut(Delta<'_>) + Send + 'a;
