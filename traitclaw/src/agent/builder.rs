use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use traitclaw_core::{
    Approver, Effort, ErasedTool, Hook, Limits, Permission, Prices, Settings, StaticRegistry,
    ToolAccess, ToolChoice, ToolRegistry,
};

use super::Options;
use super::model::ModelChoice;
use crate::session::{SessionStore, Sessions};
use crate::toolbox::Override;
use crate::{AgentTool, Completion};

/// Sets up an [`Agent`](crate::Agent). Mistakes are reported by [`build`](Self::build).
#[derive(Clone, Default)]
#[must_use]
pub struct AgentBuilder {
    pub(crate) options: Options,
    pub(crate) model: Option<ModelChoice>,
    #[cfg(feature = "providers")]
    pub(crate) connection: traitclaw_providers::ConnectOptions,
    pub(crate) own_tools: StaticRegistry,
    pub(crate) registries: Vec<Arc<dyn ToolRegistry>>,
    pub(crate) built_ins: Option<ToolAccess>,
    #[cfg(feature = "tools")]
    pub(crate) workspace: Option<traitclaw_tools::Workspace>,
    pub(crate) filters: Vec<ToolAccess>,
    pub(crate) overrides: Vec<(String, Override)>,
    /// The line of a config file that each tool's name stands in.
    pub(crate) places: Vec<(String, String)>,
    pub(crate) mode: Permission,
    pub(crate) allow: Vec<String>,
    pub(crate) ask: Vec<String>,
    pub(crate) deny: Vec<String>,
}

/// Tools.
impl AgentBuilder {
    /// Adds a tool. For a derived one, pass the bare name of its type.
    pub fn tool(mut self, tool: impl ErasedTool) -> Self {
        if let Some(sub_agent) = (&tool as &dyn Any).downcast_ref::<AgentTool>() {
            self = self.later_tools(sub_agent.tool_names());
        }
        self.own_tools = self.own_tools.tool(tool);
        self
    }

    /// Adds the tools of a registry, as they are at each model request.
    pub fn registry(mut self, registry: impl ToolRegistry) -> Self {
        self.registries.push(Arc::new(registry));
        self
    }

    /// Chooses the built-in tools, which need the `tools` feature. An agent has none unless asked.
    pub fn tools(mut self, built_ins: ToolAccess) -> Self {
        self.built_ins = Some(built_ins);
        self
    }

    /// Sets the folder that the built-in tools work in. Default: the current folder.
    #[cfg(feature = "tools")]
    pub fn workspace(mut self, workspace: traitclaw_tools::Workspace) -> Self {
        self.workspace = Some(workspace);
        self
    }

    /// Keeps only these of the agent's tools, whichever registry holds them.
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.filters.push(ToolAccess::only(names));
        self
    }

    /// Switches one tool on or off for this agent.
    pub fn tool_enabled(mut self, name: impl Into<String>, enabled: bool) -> Self {
        self.overrides.push((name.into(), Override::Enabled(enabled)));
        self
    }

    /// Sets how long one tool's calls may take for this agent.
    pub fn tool_timeout(mut self, name: impl Into<String>, timeout: Duration) -> Self {
        self.overrides.push((name.into(), Override::Timeout(timeout)));
        self
    }

    /// Sets whether the model must call a tool in its first turn, or may call none at all.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.options.tool_choice = choice;
        self
    }

    /// Adds a typed value that every request has.
    pub fn value<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.options.values.insert(value);
        self
    }
}

/// What the model is told.
impl AgentBuilder {
    /// Names the agent in traces.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// Adds a paragraph to the system prompt.
    pub fn instructions(mut self, text: impl AsRef<str>) -> Self {
        self.options.instructions =
            crate::request::paragraphs(&self.options.instructions, text.as_ref());
        self
    }

    /// Changes any of the model's settings.
    pub fn settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.options.settings);
        self
    }

    /// Sets the randomness of sampling; 0 is the least.
    pub fn temperature(self, temperature: f64) -> Self {
        self.settings(|settings| settings.temperature = Some(temperature))
    }

    /// Sets the most tokens in one reply.
    pub fn max_output_tokens(self, tokens: u32) -> Self {
        self.settings(|settings| settings.max_output_tokens = Some(tokens))
    }

    /// Sets how hard the model reasons.
    pub fn reasoning(self, effort: Effort) -> Self {
        self.settings(|settings| settings.reasoning = Some(effort))
    }

    /// Sets whether the provider sends replies piece by piece. Default: for `stream`, not for `run`.
    pub fn streaming(mut self, streaming: bool) -> Self {
        self.options.streaming = Some(streaming);
        self
    }

    /// Sets the size that the history is kept within. Default: the model's own, where it is known.
    pub fn context_window(mut self, tokens: u32) -> Self {
        self.options.context_window = Some(tokens);
        self
    }
}

/// Limits.
impl AgentBuilder {
    /// Changes any of the limits.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.options.limits);
        self
    }

    /// Sets the most model requests of a run. Default: 100.
    pub fn max_turns(self, turns: u32) -> Self {
        self.limits(|limits| limits.max_turns = turns)
    }

    /// Sets the most tokens of a run, input and output together, sub-agents included.
    pub fn max_tokens(self, tokens: u64) -> Self {
        self.limits(|limits| limits.max_tokens = Some(tokens))
    }

    /// Sets the most that a run may cost at its [`prices`](Self::prices), sub-agents included.
    pub fn max_cost(self, cost: f64) -> Self {
        self.limits(|limits| limits.max_cost = Some(cost))
    }

    /// Sets the longest that a run may take.
    pub fn max_time(self, time: Duration) -> Self {
        self.limits(|limits| limits.max_time = Some(time))
    }

    /// Sets the most text that the model gets of one result. Default: 64 KiB.
    pub fn max_result_bytes(self, bytes: usize) -> Self {
        self.limits(|limits| limits.max_result_bytes = bytes)
    }

    /// Says what the model's tokens cost. A sub-agent with no prices of its own uses its parent's.
    pub fn prices(mut self, prices: Prices) -> Self {
        self.options.prices = Some(prices);
        self
    }
}

/// Control.
impl AgentBuilder {
    /// Sets what runs without approval. Default: [`Permission::WorkspaceWrite`].
    pub fn mode(mut self, mode: Permission) -> Self {
        self.mode = mode;
        self
    }

    /// Lets calls that match a [rule](crate::Rule) run without approval.
    pub fn allow(mut self, rule: impl Into<String>) -> Self {
        self.allow.push(rule.into());
        self
    }

    /// Makes calls that match a [rule](crate::Rule) need approval.
    pub fn ask(mut self, rule: impl Into<String>) -> Self {
        self.ask.push(rule.into());
        self
    }

    /// Refuses calls that match a [rule](crate::Rule), whatever else allows them.
    pub fn deny(mut self, rule: impl Into<String>) -> Self {
        self.deny.push(rule.into());
        self
    }

    /// Sets who is asked when a call needs approval. With no one, the run stops as resumable.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.options.approver = Some(Arc::new(approver));
        self
    }

    /// Adds a hook. Hooks run in the order in which they were added.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.options.hooks.push(Arc::new(hook));
        self
    }

    /// Sends the model back to work until `check` holds.
    pub fn until(mut self, check: impl Completion) -> Self {
        self.options.completions.push(Arc::new(check));
        self
    }

    /// Sets where [sessions](crate::Request::session) are kept.
    pub fn store(mut self, store: impl SessionStore) -> Self {
        self.options.sessions = Some(Arc::new(Sessions::new(Arc::new(store))));
        self
    }
}
