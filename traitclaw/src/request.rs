use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use traitclaw_core::driver::{Gate, Listener};
use traitclaw_core::internal::panic::catch;
use traitclaw_core::{
    CancellationToken, Decision, ErasedTool, Event, Message, Output, Permission, Prompt,
    RegisteredTool, Run, Settings, ToolAccess, ToolChoice, ToolRegistry, ToolSet, Values,
};

use crate::{Agent, Completion, EventStream, Inbox, RunError};

/// One run of a shared agent, with what is particular to it. Await it, or call
/// [`run`](Self::run) or [`stream`](Self::stream).
#[must_use = "a request does nothing until it is run"]
pub struct Request {
    pub(crate) agent: Agent,
    /// None to go on with the prompt that the run has.
    pub(crate) prompt: Option<Prompt>,
    pub(crate) run: Option<Box<Run>>,
    pub(crate) history: Vec<Message>,
    pub(crate) session: Option<String>,
    pub(crate) owner: Option<String>,
    pub(crate) decisions: Vec<(String, Decision)>,
    pub(crate) decided_by: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) values: Values,
    pub(crate) saved: Vec<(String, serde_json::Value)>,
    pub(crate) registries: Vec<Arc<dyn ToolRegistry>>,
    pub(crate) settings: Option<Box<Settings>>,
    pub(crate) tool_choice: Option<ToolChoice>,
    pub(crate) completions: Vec<Arc<dyn Completion>>,
    pub(crate) typed: Option<Box<crate::typed::Channel>>,
    pub(crate) cancellation: Option<CancellationToken>,
    pub(crate) listener: Option<Listener>,
    pub(crate) inbox: Option<Inbox>,
    pub(crate) parent: Option<Arc<Gate>>,
}

/// What a request narrows or adds, kept with the run so that resuming it never widens anything.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Scope {
    pub(crate) instructions: String,
    pub(crate) filters: Vec<ToolAccess>,
    pub(crate) mode: Option<Permission>,
    /// Permissions that hold as a parent's would.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) bounds: Vec<traitclaw_core::Permissions>,
}

/// What [`Agent::resume`] goes on from.
#[derive(Debug)]
#[non_exhaustive]
pub enum Resumable {
    /// A run that you hold.
    Run(Box<Run>),
    /// The session with this id.
    Session(String),
}

impl From<Run> for Resumable {
    fn from(run: Run) -> Self {
        Self::Run(Box::new(run))
    }
}

impl From<RunError> for Resumable {
    fn from(error: RunError) -> Self {
        error.into_run().into()
    }
}

impl<S: AsRef<str> + ?Sized> From<&S> for Resumable {
    fn from(id: &S) -> Self {
        Self::Session(id.as_ref().into())
    }
}

impl From<String> for Resumable {
    fn from(id: String) -> Self {
        Self::Session(id)
    }
}

impl Request {
    pub(crate) fn new(agent: Agent, prompt: Option<Prompt>) -> Self {
        Self {
            agent,
            prompt,
            run: None,
            history: Vec::new(),
            session: None,
            owner: None,
            decisions: Vec::new(),
            decided_by: None,
            scope: Scope::default(),
            values: Values::default(),
            saved: Vec::new(),
            registries: Vec::new(),
            settings: None,
            tool_choice: None,
            completions: Vec::new(),
            typed: None,
            cancellation: None,
            listener: None,
            inbox: None,
            parent: None,
        }
    }

    /// Runs to the end. `Ok` only if the model finished; any other end carries the run.
    ///
    /// Dropping the future cancels the model request and every call in flight.
    pub fn run(self) -> impl Future<Output = Result<Output, RunError>> + Send + 'static {
        crate::driver::run(self)
    }

    /// Runs, giving the events as they happen.
    pub fn stream(self) -> EventStream {
        EventStream::new(self)
    }

    /// Goes on in the conversation of an earlier run, with its history and its tools' state.
    pub fn continuing(mut self, run: Run) -> Self {
        self.run = Some(Box::new(run));
        self
    }

    /// Puts messages before the prompt.
    pub fn history(mut self, messages: impl IntoIterator<Item = Message>) -> Self {
        self.history.extend(messages);
        self
    }

    /// Keeps the conversation in the agent's store under `id`, and goes on from what is there.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.session = Some(id.into());
        self
    }

    /// Says whose session this is. Only the owner it was made with can open it again.
    pub fn owner(mut self, owner: impl Into<String>) -> Self {
        self.owner = Some(owner.into());
        self
    }

    /// Adds a typed value for tools, hooks, approvers and sub-agents. It is never stored.
    pub fn value<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.values.insert(value);
        self
    }

    /// Keeps a value with the conversation and in its session, for [`Conversation::load`].
    ///
    /// [`Conversation::load`]: crate::Conversation::load
    pub fn save(mut self, key: impl Into<String>, value: serde_json::Value) -> Self {
        self.saved.push((key.into(), value));
        self
    }

    /// Adds a paragraph to the agent's system prompt.
    pub fn instructions(mut self, text: impl AsRef<str>) -> Self {
        self.scope.instructions = paragraphs(&self.scope.instructions, text.as_ref());
        self
    }

    /// Keeps only these tools. The others are neither offered nor run, nor are the provider's web
    /// tools, unless later [`settings`](Self::settings) turn them on.
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scope.filters.push(ToolAccess::only(names));
        self.drop_web_tools();
        self
    }

    /// Lowers what runs without approval. A mode above the agent's has no effect.
    pub fn mode(mut self, mode: Permission) -> Self {
        self.scope.mode = Some(mode);
        self
    }

    /// Adds the tools of a registry.
    pub fn registry(mut self, registry: impl ToolRegistry) -> Self {
        self.registries.push(Arc::new(registry));
        self
    }

    /// Adds a tool.
    pub fn tool(self, tool: impl ErasedTool) -> Self {
        self.registry(ToolSet::from_iter([RegisteredTool::new(tool)]))
    }

    /// Changes the agent's model settings.
    pub fn settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(self.own_settings());
        self
    }

    pub(crate) fn own_settings(&mut self) -> &mut Settings {
        self.settings.get_or_insert_with(|| Box::new(self.agent.0.options.settings.clone()))
    }

    /// Sets whether the model must call a tool in its first turn, or may call none at all.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.tool_choice = Some(choice);
        self
    }

    /// Sends the model back to work until `check` holds.
    pub fn until(mut self, check: impl Completion) -> Self {
        self.completions.push(Arc::new(check));
        self
    }

    /// Stops the run, resumably, when `token` is cancelled.
    pub fn cancel_on(mut self, token: CancellationToken) -> Self {
        self.cancellation = Some(token);
        self
    }

    /// Calls `listener` with each event but the last. It must not block. If it panics, the run goes on.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let listener = move |event| drop(catch(|| listener(event)));
        self.listener = Some(match self.listener {
            None => Arc::new(listener),
            Some(earlier) => Arc::new(move |event: Event| {
                earlier(event.clone());
                listener(event);
            }),
        });
        self
    }

    /// Reads messages from `inbox` between steps.
    pub fn inbox(mut self, inbox: Inbox) -> Self {
        self.inbox = Some(inbox);
        self
    }

    /// Approves the [pending](crate::Pending) call `id` of a resumed run.
    pub fn approve(self, id: impl Into<String>) -> Self {
        self.decide(id, Decision::Approve)
    }

    /// Refuses the pending call `id`, and gives the model the reason.
    pub fn deny(self, id: impl Into<String>, reason: impl Into<String>) -> Self {
        self.decide(id, Decision::deny(reason))
    }

    /// Gives the pending call `id` its result.
    pub fn answer(self, id: impl Into<String>, result: impl Into<String>) -> Self {
        self.decide(id, Decision::answer(result))
    }

    /// Decides about the pending call `id` in any way, such as with other arguments.
    pub fn decide(mut self, id: impl Into<String>, decision: Decision) -> Self {
        self.decisions.push((id.into(), decision));
        self
    }

    /// Says who decided, for the journal. Default: the session's owner.
    pub fn by(mut self, who: impl Into<String>) -> Self {
        self.decided_by = Some(who.into());
        self
    }
}

impl IntoFuture for Request {
    type Output = Result<Output, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

pub(crate) fn paragraphs(first: &str, second: &str) -> String {
    let gap = if first.is_empty() || second.is_empty() { "" } else { "\n\n" };
    [first, gap, second].concat()
}
