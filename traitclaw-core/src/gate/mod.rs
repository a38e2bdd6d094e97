//! The one way in to a tool: find, decode, check permission, approve, time out, run, cap.

mod admit;
mod cap;
mod closing;
mod consent;
mod execute;
mod paging;

use std::sync::{Arc, Mutex};

pub use execute::Admitted;
pub use paging::ReadResult;
use serde::{Deserialize, Serialize};

use crate::{
    Approver, CancellationToken, Conversation, Decided, Event, Failure, Hook, Limits, Listener,
    Need, Permissions, Prompt, Refusal, Stop, ToolCall, ToolResult, ToolSet, Usage, Values, Wait,
    lock,
};

/// What every call of one run passes through, whoever makes it: a model, an MCP client or a person.
#[derive(Default)]
#[non_exhaustive]
pub struct Gate {
    /// The mode and rules.
    pub permissions: Arc<Permissions>,
    /// Who is asked when a call needs approval.
    pub approver: Option<Arc<dyn Approver>>,
    /// What sees each call and result.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// The request's typed values.
    pub values: Values,
    /// The state that tools keep.
    pub conversation: Conversation,
    /// Who is told what happens.
    pub listener: Option<Listener>,
    /// Interrupts every call in flight.
    pub cancellation: Option<CancellationToken>,
    /// Timeouts, caps and budgets.
    pub limits: Limits,
    /// For a sub-agent, its parent's gate, whose permissions, hooks and budgets hold here too.
    pub parent: Option<Arc<Gate>>,
    /// Whether the whole of a capped result is kept in the conversation, for [`ReadResult`].
    pub keeps_capped_results: bool,
    spending: Mutex<Spending>,
}

#[derive(Default)]
struct Spending {
    total: Usage,
    /// What sub-agents used that the run has not been told of yet.
    delegated: Usage,
}

/// One call, with its place in the conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Invocation {
    /// The call.
    pub call: ToolCall,
    /// How many replies came before the one that made it.
    pub turn: u64,
    /// Its position among that reply's calls.
    pub index: usize,
    /// What was decided, if the call has waited.
    pub decided: Option<Box<Decided>>,
}

/// A call from outside any run, which gets a place of its own.
impl From<ToolCall> for Invocation {
    fn from(call: ToolCall) -> Self {
        Self { call, turn: uuid::Uuid::new_v4().as_u64_pair().1, index: 0, decided: None }
    }
}

/// What came of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It has a result, which may be an error.
    Done(ToolResult),
    /// It has an error result, and the run must end.
    Fatal(ToolResult),
    /// It waits for someone to decide.
    Waiting(Box<Wait>),
}

impl Gate {
    /// A gate for `conversation`, with default permissions and limits.
    pub fn new(conversation: Conversation, permissions: Arc<Permissions>) -> Self {
        Self {
            permissions,
            approver: None,
            hooks: Vec::new(),
            values: Values::default(),
            conversation,
            listener: None,
            cancellation: None,
            limits: Limits::default(),
            parent: None,
            keeps_capped_results: false,
            spending: Mutex::default(),
        }
    }

    /// Takes one call all the way: [`admit`](Self::admit), then [`Admitted::run`].
    pub async fn call(self: &Arc<Self>, tools: &ToolSet, invocation: Invocation) -> Outcome {
        match self.admit(tools, invocation).await {
            Ok(admitted) => admitted.run().await,
            Err(outcome) => outcome,
        }
    }

    /// Like [`call`](Self::call), for a caller that cannot come back: a wait is an error result.
    pub async fn call_now(self: &Arc<Self>, tools: &ToolSet, call: ToolCall) -> ToolResult {
        let label = ToolCall::new(&call.id, &call.name, "");
        match self.call(tools, call.into()).await {
            Outcome::Done(result) | Outcome::Fatal(result) => result,
            Outcome::Waiting(wait) => {
                let need =
                    if wait.pending.need == Need::Approval { "approval" } else { "an answer" };
                let message = format!(
                    "This call needs {need}, and there is no one to ask: {}",
                    wait.pending.reason
                );
                ToolResult::failed(&label, Failure::Denied, message)
            }
        }
    }

    /// Puts a new prompt to the hooks.
    pub async fn before_prompt(&self, prompt: &mut Prompt) -> Result<(), Refusal> {
        for hook in self.all_hooks() {
            execute::within_grace(self, hook.before_prompt(prompt, &self.values)).await?;
        }
        Ok(())
    }

    /// Tells the listener of an event, which is made only if there is one.
    pub fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(listener) = &self.listener {
            listener(event());
        }
    }

    /// This gate, then its parent, and so on up.
    pub fn lineage(&self) -> impl Iterator<Item = &Gate> {
        std::iter::successors(Some(self), |gate| gate.parent.as_deref())
    }

    /// The hooks of this gate and of those above it.
    pub fn all_hooks(&self) -> impl Iterator<Item = &Arc<dyn Hook>> {
        HookWalk { gate: Some(self), next: 0 }
    }

    /// Starts the count for this gate's budgets at what the run has already used.
    pub fn start_spending_at(&self, spent: Usage) {
        lock(&self.spending).total = spent;
    }

    /// Counts a model request against the budgets of this run and of those above it.
    pub fn spend(&self, usage: Usage) {
        for (depth, gate) in self.lineage().enumerate() {
            let mut spending = lock(&gate.spending);
            spending.total += usage;
            if depth > 0 {
                spending.delegated += usage;
            }
        }
    }

    /// The budget of a run above this one that is used up, if any.
    pub fn exhausted_above(&self) -> Option<Stop> {
        self.lineage()
            .skip(1)
            .find_map(|gate| gate.limits.exhausted_by(&lock(&gate.spending).total))
    }

    /// What sub-agents have used since this was last asked.
    pub fn take_delegated_usage(&self) -> Usage {
        std::mem::take(&mut lock(&self.spending).delegated)
    }

    /// Waits until the run is cancelled.
    pub async fn cancelled(&self) {
        match &self.cancellation {
            Some(token) => token.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// Whether the run has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.as_ref().is_some_and(CancellationToken::is_cancelled)
    }
}

// A named iterator, since one made of closures cannot be held across an await in a `Send` future.
struct HookWalk<'a> {
    gate: Option<&'a Gate>,
    next: usize,
}

impl<'a> Iterator for HookWalk<'a> {
    type Item = &'a Arc<dyn Hook>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let gate = self.gate?;
            if let Some(hook) = gate.hooks.get(self.next) {
                self.next += 1;
                return Some(hook);
            }
            (self.gate, self.next) = (gate.parent.as_deref(), 0);
        }
    }
}
