mod build;
mod builder;
mod hooks;
mod model;
mod rules;
mod server_tools;
mod tools;

use std::fmt;
use std::sync::Arc;

pub use builder::AgentBuilder;
pub use model::IntoModel;
use traitclaw_core::driver::Gate;
use traitclaw_core::{
    Approver, Conversation, Hook, Limits, Memo, Model, ModelInfo, Output, Permissions, Prices,
    Prompt, Settings, ToolCall, ToolChoice, ToolRegistry, ToolResult, ToolSet, Values,
};

use crate::session::Sessions;
use crate::toolbox::Toolbox;
use crate::{Completion, EventStream, Request, Resumable, RunError};

/// A model with tools. Cheap to clone, and one serves any number of runs at once.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) tools: Arc<Toolbox>,
    pub(crate) permissions: Arc<Permissions>,
    pub(crate) options: Options,
    /// The schemas of the types that it has been asked for.
    pub(crate) answers: Memo,
}

/// What passes from the builder to the agent as it is.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) name: Option<String>,
    pub(crate) instructions: String,
    pub(crate) settings: Settings,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) streaming: Option<bool>,
    pub(crate) limits: Limits,
    pub(crate) prices: Option<Prices>,
    pub(crate) context_window: Option<u32>,
    pub(crate) values: Values,
    /// The tools that rules may name besides the agent's own: its sub-agents', and those to come.
    pub(crate) later_tools: Vec<String>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    pub(crate) completions: Vec<Arc<dyn Completion>>,
    pub(crate) sessions: Option<Arc<Sessions>>,
    #[cfg(feature = "tools")]
    pub(crate) crew: Arc<crate::orchestration::Crew>,
}

impl Agent {
    /// Starts an agent.
    pub fn builder() -> AgentBuilder {
        AgentBuilder::default()
    }

    /// Runs one prompt to its end. `Ok` only if the model finished; any other end carries the run.
    pub async fn run(&self, prompt: impl Into<Prompt>) -> Result<Output, RunError> {
        self.request(prompt).run().await
    }

    /// Runs one prompt, giving its events as they happen.
    pub fn stream(&self, prompt: impl Into<Prompt>) -> EventStream {
        self.request(prompt).stream()
    }

    /// A run with values, a session, a history or tools of its own.
    pub fn request(&self, prompt: impl Into<Prompt>) -> Request {
        Request::new(self.clone(), Some(prompt.into()))
    }

    /// Goes on with a stopped run: a [`RunError`], a saved [`Run`](crate::Run) or a session's id.
    ///
    /// The run keeps the instructions, choice of tools and mode of its request. Values and
    /// registries are not stored, so give them again.
    pub fn resume(&self, run: impl Into<Resumable>) -> Request {
        let request = Request::new(self.clone(), None);
        match run.into() {
            Resumable::Run(run) => request.continuing(*run),
            Resumable::Session(id) => request.session(id),
        }
    }

    /// Runs one call through the gate, with no model.
    pub async fn call_tool(&self, name: &str, arguments: impl ToString) -> ToolResult {
        let call = ToolCall::new("call", name, arguments.to_string());
        Arc::new(self.gate(Conversation::new())).call_now(&self.tools().await, call).await
    }

    /// The tools as they are now.
    pub async fn tools(&self) -> ToolSet {
        crate::driver::current_tools(&*self.0.tools).await
    }

    /// All its tools as one registry, which follows their changes.
    pub fn registry(&self) -> Arc<dyn traitclaw_core::ToolRegistry> {
        self.0.tools.clone()
    }

    /// The agent's model.
    pub fn model(&self) -> &ModelInfo {
        self.0.model.info()
    }

    /// A gate with this agent's permissions, approver, hooks, values and limits.
    pub fn gate(&self, conversation: Conversation) -> Gate {
        #[cfg_attr(not(feature = "tools"), expect(unused_mut))]
        let mut gate = self.unhosted_gate(conversation);
        #[cfg(feature = "tools")]
        self.host(&mut gate, &self.registry());
        gate
    }

    pub(crate) fn unhosted_gate(&self, conversation: Conversation) -> Gate {
        let options = &self.0.options;
        let mut gate = Gate::new(conversation, self.0.permissions.clone());
        gate.approver.clone_from(&options.approver);
        gate.hooks.clone_from(&options.hooks);
        gate.values.clone_from(&options.values);
        gate.limits = options.limits;
        gate
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("model", &self.model().to_string())
            .field("tools", &self.0.tools.tools())
            .finish_non_exhaustive()
    }
}
