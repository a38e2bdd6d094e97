//! How a tool reaches the agent that called it.

use std::sync::Arc;

use traitclaw_core::{
    CancellationToken, Conversation, Decision, Run, ToolContext, ToolError, Values, async_trait,
};

/// The agent of a run, as its orchestration tools see it. `traitclaw` implements this.
#[async_trait]
pub trait Host: Send + Sync + 'static {
    /// The agent's model, as `provider:name`.
    fn model(&self) -> String;

    /// The names of the tools that the run can call.
    fn tool_names(&self) -> Vec<String>;

    /// Runs a sub-agent below the gate of `cx` until it stops. `Err` if it could not be set up.
    async fn delegate(&self, work: Assignment, cx: &ToolContext) -> Result<Attempt, ToolError>;
}

/// One stretch of a sub-agent's work.
#[non_exhaustive]
pub struct Assignment {
    /// The sub-agent's type.
    pub sub_agent: String,
    /// The name of its model, if not the type's own.
    pub model: Option<String>,
    /// Names its journal, if the parent has a session.
    pub journal: String,
    /// Its earlier work, if the parent has none.
    pub run: Option<Run>,
    /// The task. Where there is earlier work, that goes on instead.
    pub prompt: String,
    /// Added to its system prompt.
    pub instructions: String,
    /// What was decided about the call that it waits on, by that wait's id.
    pub decision: Option<(String, Decision)>,
    /// Takes the messages that have come for it, each after its id. One may come twice after a crash.
    /// They set a finished sub-agent to work again.
    pub messages: Arc<dyn Fn() -> Vec<(String, String)> + Send + Sync>,
    /// Added to the parent's values.
    pub values: Values,
    /// Stops it.
    pub cancellation: CancellationToken,
}

/// How far a sub-agent got.
pub struct Attempt {
    /// Its run as it stopped.
    pub run: Run,
    /// Whether that is in a journal.
    pub journaled: bool,
    /// If it did not finish: why, and its work so far.
    pub unfinished: Option<ToolError>,
}

/// A [`Host`] among a gate's values.
pub struct HostHandle {
    host: Arc<dyn Host>,
    /// Values reach sub-agents, and the parent's host would lend them the parent's tools.
    pub(super) serves: Conversation,
}

impl HostHandle {
    /// Makes `host` the host of the calls in `conversation`.
    pub fn new(host: impl Host, conversation: &Conversation) -> Self {
        Self { host: Arc::new(host), serves: conversation.clone() }
    }

    pub(super) fn of(cx: &ToolContext) -> Result<Arc<dyn Host>, ToolError> {
        let own = cx.value::<Self>().ok().filter(|own| own.serves.id() == cx.conversation().id());
        let missing = "This tool works only as a built-in of an agent, not from a registry.";
        Ok(own.ok_or(missing)?.host.clone())
    }
}
