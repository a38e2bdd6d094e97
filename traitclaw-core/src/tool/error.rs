use std::error::Error;
use std::fmt;

use serde_json::Value;

use crate::Pending;

type Source = Box<dyn Error + Send + Sync>;

/// Why a tool gave no result. `?` makes one from any error, and from a string.
///
/// The model is told the error's own message, less any credentials in a URL, and the run goes on.
/// Because it takes any error it cannot be an [`Error`] itself: see [`into_error`](Self::into_error).
pub struct ToolError {
    source: Source,
    pub(crate) effect: Effect,
}

pub(crate) enum Effect {
    TellModel,
    EndRun,
    AwaitAnswer,
    Pause(Box<(Pending, Value)>),
}

impl ToolError {
    /// An error that goes back to the model. Say how it can do better.
    pub fn new(error: impl Into<Source>) -> Self {
        Self { source: error.into(), effect: Effect::TellModel }
    }

    /// An error that ends the run.
    pub fn fatal(error: impl Into<Source>) -> Self {
        Self { source: error.into(), effect: Effect::EndRun }
    }

    /// The result will come from outside. The run stops as resumable, showing `question`, and the
    /// answer that it is resumed with becomes this call's result.
    pub fn await_answer(question: impl Into<String>) -> Self {
        Self { source: question.into().into(), effect: Effect::AwaitAnswer }
    }

    /// The tool stops halfway until `pending` is decided. It is then called again, and finds
    /// `state` and the decision in [`ToolContext::resumed`](crate::ToolContext::resumed).
    pub fn pause(pending: Pending, state: Value) -> Self {
        Self {
            source: pending.reason.clone().into(),
            effect: Effect::Pause(Box::new((pending, state))),
        }
    }

    /// Whether it ends the run.
    pub fn is_fatal(&self) -> bool {
        matches!(self.effect, Effect::EndRun)
    }

    /// The error inside.
    pub fn as_error(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.source
    }

    /// The error inside, for code that wants a real [`Error`].
    pub fn into_error(self) -> Box<dyn Error + Send + Sync> {
        self.source
    }
}

impl<E: Into<Source>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.source, f)
    }
}

/// A call's arguments do not fit its tool.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ArgumentError(String);

impl ArgumentError {
    /// An error with this message for the model.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl From<serde_json::Error> for ArgumentError {
    fn from(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }
}
