use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use traitclaw_core::text::shorten;
use traitclaw_core::{
    ArgumentError, ErasedTool, Event, Output, PreparedCall, Run, Stop, ToolContext, ToolDefinition,
    ToolError, ToolOutput, ToolPolicy,
};

use crate::{Agent, Cause, Request, RunError};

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
    /// otherwise tells the parent's model what was done and that it is unfinished.
    pub async fn run_within(mut self, cx: &ToolContext) -> Result<Output, ToolError> {
        if cx.gate().lineage().count() > MAX_DEPTH {
            return Err(format!(
                "Sub-agents may be nested at most {MAX_DEPTH} deep. Do this task yourself."
            )
            .into());
        }
        self = self.under(cx).cancel_on(cx.cancellation().clone());
        if let Some((state, decision)) = cx.resumed() {
            let (id, run): (String, Option<Run>) = Deserialize::deserialize(state)?;
            (self.prompt, self.run) = (None, run.map(Box::new));
            self = self.decide(id, decision.clone());
        }
        let journaled = self.journal_as(cx, cx.idempotency_key());
        self.into_future().await.map_err(|error| report(error, journaled))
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

fn report(error: RunError, journaled: bool) -> ToolError {
    if let (Stop::ApprovalNeeded | Stop::AnswerNeeded, Some(pending)) =
        (error.stop(), error.pending().next())
    {
        let state = serde_json::to_value((&pending.id, (!journaled).then(|| error.run())));
        return state.map_or_else(ToolError::fatal, |state: Value| {
            ToolError::pause(pending.clone(), state)
        });
    }
    unfinished(&error)
}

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
