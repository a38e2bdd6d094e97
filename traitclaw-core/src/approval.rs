use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Content, ToolCall, ToolContext};

/// A call that cannot go on until someone decides.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// Names this wait in `approve`, `deny` and `answer`. Never used twice in a conversation;
    /// empty while an [`Approver`] is being asked.
    pub id: String,
    /// What is wanted.
    pub need: Need,
    /// The call, which may be a sub-agent's.
    pub call: ToolCall,
    /// Why approval is needed, or the question.
    pub reason: String,
    /// What the call would do, such as a command or a diff.
    pub preview: Option<String>,
    /// If the last decision could not be carried out for want of a value, the name of its type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_value: Option<String>,
}

impl Pending {
    /// A wait of `call` for `need`.
    pub fn new(need: Need, call: ToolCall, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { id: String::new(), need, call, reason, preview: None, missing_value: None }
    }
}

/// What a [`Pending`] call waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Need {
    /// Leave to run.
    Approval,
    /// A result from outside.
    Answer,
}

/// What was decided about a [`Pending`] call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run it.
    Approve,
    /// Run it, and calls like it for the rest of the conversation.
    ApproveAlways,
    /// Run it with these arguments instead. Deny rules still apply, and the model is told.
    Edit(Value),
    /// Do not run it, and give the model this reason.
    Deny(String),
    /// Do not run it: this is its result.
    Answer(Vec<Content>),
    /// Stop the run, to be decided when it is resumed.
    Later,
}

impl Decision {
    /// A denial with its reason.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::Deny(reason.into())
    }

    /// An answer in plain text.
    pub fn answer(text: impl Into<String>) -> Self {
        Self::Answer(vec![Content::Text(text.into())])
    }
}

/// Decides about calls while the run waits. Without one, or if it panics, such a run stops as
/// resumable.
///
/// A closure `|pending: Pending, cx: ToolContext| async move { .. }` is one.
#[async_trait] // Put `#[async_trait]` on your `impl`.
pub trait Approver: Send + Sync + 'static {
    /// Decides about a call that needs approval.
    async fn approve(
        &self, // Put `#[async_trait]` on your `impl`.
        pending: &Pending,
        cx: &ToolContext,
    ) -> Decision;

    /// Gives the result of a call that waits for one from outside.
    async fn answer(&self, _pending: &Pending, _cx: &ToolContext) -> Decision {
        Decision::Later
    }
}

#[async_trait]
impl<F, Fut> Approver for F
where
    F: Fn(Pending, ToolContext) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Decision> + Send,
{
    async fn approve(&self, pending: &Pending, cx: &ToolContext) -> Decision {
        self(pending.clone(), cx.clone()).await
    }
}

/// A wait as the run keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// What the person who decides is shown.
    pub pending: Pending,
    /// Set when the tool stopped halfway and is to be called again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused: Option<Paused>,
    /// Whether the tool has run on an earlier decision, until it missed a value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_tried: bool,
    /// The arguments of a valid edit that could not be carried out. An approval stands for it, so that
    /// a call that someone has replaced never runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) edit: Option<Value>,
}

impl Wait {
    /// A wait after which the call starts afresh.
    pub fn new(pending: Pending) -> Self {
        Self { pending, paused: None, was_tried: false, edit: None }
    }

    pub(crate) fn decided(self, decision: Decision) -> Decided {
        let decision = match (&self.edit, decision) {
            (Some(edit), Decision::Approve | Decision::ApproveAlways) => {
                Decision::Edit(edit.clone())
            }
            (_, decision) => decision,
        };
        Decided { wait: self, decision }
    }
}

/// A tool that stopped halfway.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Paused {
    /// The call as it was admitted.
    pub call: ToolCall,
    /// What the tool needs in order to go on.
    pub state: Value,
}

/// A wait that has been decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decided {
    /// The wait.
    pub wait: Wait,
    /// The decision.
    pub decision: Decision,
}
