use async_trait::async_trait;

use crate::{MissingValue, ModelRequest, Prompt, Reply, ToolCall, ToolResult, Values};

/// Watches, changes or refuses prompts, model requests and tool calls. Implement what you need.
///
/// A refusal of a request or reply stops the run, resumably. A refusal of a call or result goes to
/// the model as an error result. A hook that panics has refused. An agent's hooks also see what its
/// sub-agents do.
#[async_trait] // Put `#[async_trait]` on your `impl`.
#[allow(unused_variables)]
pub trait Hook: Send + Sync + 'static {
    /// Before each new prompt or inbox message is stored or changes anything. A change is for good.
    /// A refusal leaves the conversation, and the calls that wait in it, as they were.
    async fn before_prompt(&self, prompt: &mut Prompt, values: &Values) -> Result<(), Refusal> {
        Ok(())
    }

    /// Before each model request. A change holds for this request only. A refusal takes the user's
    /// unanswered messages out of the history, though not the journal, until the run is resumed.
    async fn before_model(
        &self,
        request: &mut ModelRequest<'_>,
        values: &Values,
    ) -> Result<(), Refusal> {
        Ok(())
    }

    /// After each reply, before it enters the history or any of its calls runs.
    async fn after_model(&self, reply: &mut Reply, values: &Values) -> Result<(), Refusal> {
        Ok(())
    }

    /// Before each call is looked up, so what it changes still passes the whole gate.
    async fn before_tool(&self, call: &mut ToolCall, values: &Values) -> Result<(), Refusal> {
        Ok(())
    }

    /// After each call, before its result is capped.
    async fn after_tool(
        &self,
        call: &ToolCall,
        result: &mut ToolResult,
        values: &Values,
    ) -> Result<(), Refusal> {
        Ok(())
    }

    /// Whether [`after_model`](Self::after_model) may change or refuse a reply. While any hook
    /// says so, text is held back and no call starts until the reply has passed.
    fn reviews_replies(&self) -> bool {
        true
    }
}

/// A hook's no, with its reason. Make one from a string, or from a [`MissingValue`] by `?`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    reason: String,
    pub(crate) missing: Option<MissingValue>,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { reason, missing: None }
    }
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

impl From<MissingValue> for Refusal {
    fn from(missing: MissingValue) -> Self {
        Self { reason: missing.to_string(), missing: Some(missing) }
    }
}
