use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{
    ArgumentError, ErasedTool, Event, Output, PreparedCall, Run, ToolContext, ToolDefinition,
    ToolError, ToolOutput, ToolPolicy, ToolRegistry,
};

use crate::{Agent, Cause, Request, RunError, lock};

/// Most agents above a sub-agent.
const MAX_DEPTH: usize = 8;
/// Most that the parent is told of each call of an unfinished sub-agent.
const CALL_SUMMARY_BYTES: usize = 400;

const SCHEMA: &str = r#"{"type":"object","properties":{"prompt":{"description":"The whole task. The agent sees nothing else of this conversation.","type":"string"}},"required":["prompt"]}"#;

/// An agent as another agent's tool, from [`Agent::as_tool`].
#[derive(Debug, Clone)]
pub struct AgentTool {
    agent: Agent,
    definition: ToolDefinition,
}

impl Agent {
    /// This agent as a tool that takes a `prompt` and gives its answer.
    ///
    /// It starts with a fresh history. It has the caller's values, hooks, budgets and approver, and
    /// never more permission. A call of its that waits is shown to whoever runs the outermost agent.
    pub fn as_tool(&self, name: impl Into<String>, description: impl Into<String>) -> AgentTool {
        let mut definition = ToolDefinition::new(name.into(), description.into(), SCHEMA);
        definition.policy = DELEGATING;
        AgentTool { agent: self.clone(), definition }
    }
}

/// Delegating needs no permission or timeout of its own: each call inside has both.
pub(crate) const DELEGATING: ToolPolicy = {
    let mut policy =
        ToolPolicy::new().permission(traitclaw_core::Permission::ReadOnly).timeout(Duration::MAX);
    policy.journals_itself = true;
    policy
};

impl AgentTool {
    /// Lets several calls of one turn run side by side.
    pub fn concurrent(mut self) -> Self {
        self.definition.policy.concurrent = true;
        self
    }

    /// The tools that the rules of an agent above can reach.
    pub(crate) fn tool_names(&self) -> Vec<String> {
        let (tools, later) = (self.agent.0.tools.tools(), &self.agent.0.options.later_tools);
        tools.all_names().map(Into::into).chain(later.iter().cloned()).collect()
    }
}

impl ErasedTool for AgentTool {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        #[derive(Deserialize)]
        struct Arguments {
            prompt: String,
        }
        let (Arguments { prompt }, cx) = (serde_json::from_str(arguments)?, cx.clone());
        Ok(Box::new(async move {
            Ok(ToolOutput::text(self.agent.request(prompt).run_within(&cx).await?.content))
        }))
    }
}

impl Request {
    /// Runs as a sub-agent of the call that `cx` serves, for a tool that delegates.
    ///
    /// Pass the error on with `?`: it pauses the call if the sub-agent waits for someone, and
    /// otherwise tells the parent's model what was done and that it is unfinished. A tool may run
    /// several, one after another and in the same order each time.
    pub async fn run_within(mut self, cx: &ToolContext) -> Result<Output, ToolError> {
        if cx.gate().lineage().count() > MAX_DEPTH {
            return Err(format!(
                "Sub-agents may be nested at most {MAX_DEPTH} deep. Do this task yourself."
            )
            .into());
        }
        self = self.under(cx).cancel_on(cx.cancellation().clone());
        let delegations: Arc<Mutex<Delegations>> = cx.memo().get_or_insert_with(0, Arc::default);
        let number = lock(&delegations).next_number();
        if let Some((state, decision)) = cx.resumed() {
            let Pause(id, run, waiting, mut finished) = Deserialize::deserialize(state)?;
            if number == waiting {
                (self.prompt, self.run) = (None, run.map(Box::new));
                self = self.decide(id, decision.clone());
            } else if let Some(run) = finished.remove(&number) {
                (self.prompt, self.run) = (None, Some(Box::new(run)));
            }
        }
        let suffix = if number == 0 { String::new() } else { format!("-{number}") };
        let journaled = self.journal_as(cx, cx.idempotency_key() + &suffix);
        let error = match self.into_future().await {
            Ok(output) if journaled => return Ok(output),
            Ok(output) => {
                lock(&delegations).finished.insert(number, output.run.clone());
                return Ok(output);
            }
            Err(error) => error,
        };
        let waits = error.stop().is_waiting();
        let Some(pending) = error.pending().next().filter(|_| waits).cloned() else {
            return Err(unfinished(&error));
        };
        let finished = lock(&delegations).finished.clone();
        let pause =
            Pause(pending.id.clone(), (!journaled).then(|| error.into_run()), number, finished);
        Err(ToolError::pause(pending, serde_json::to_value(pause).map_err(ToolError::fatal)?))
    }

    /// Puts the run below the gate of `cx`, and passes its events up.
    pub(crate) fn under(mut self, cx: &ToolContext) -> Self {
        self.parent = Some(cx.gate().clone());
        let Some(listener) = cx.gate().listener.clone() else { return self };
        let call_id: Arc<str> = cx.call_id().into();
        self.on_event(move |event| {
            listener(Event::Nested { call_id: call_id.to_string(), event: Box::new(event) })
        })
    }
}

/// The sub-agents of one call, numbered in the order in which they start.
#[derive(Default)]
struct Delegations {
    started: usize,
    /// Those with no journal, which must not run again if a later one pauses the call.
    finished: BTreeMap<usize, Run>,
}

impl Delegations {
    fn next_number(&mut self) -> usize {
        self.started += 1;
        self.started - 1
    }
}

/// The id of a sub-agent's wait, its run unless a journal has it, its number, and those finished.
#[derive(Serialize, Deserialize)]
struct Pause(String, Option<Run>, #[serde(default)] usize, #[serde(default)] BTreeMap<usize, Run>);

/// Why a sub-agent stopped short, and what it did until then.
pub(crate) fn unfinished(error: &RunError) -> ToolError {
    if matches!(error.cause(), Some(Cause::Tool { .. } | Cause::Store(_))) {
        return ToolError::fatal(error.to_string());
    }
    let mut report = format!("The sub-agent is unfinished: {error}.\nIts work so far:");
    for call in error.run().tool_calls() {
        let line = format!(
            "{}({}) -> {}",
            call.name,
            call.arguments,
            call.result.as_deref().unwrap_or("no result")
        );
        report.extend(["\n- ", &shorten(&line, CALL_SUMMARY_BYTES)]);
    }
    ToolError::new(format!("{report}\n{}", error.run().content()))
}
