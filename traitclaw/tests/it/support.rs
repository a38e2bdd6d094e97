//! Tools that the tests share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use traitclaw::prelude::*;
use traitclaw::session::StoreError;
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, Cause, ToolResult};

/// What the probes did, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn count(&self, line: &str) -> usize {
        self.lines().iter().filter(|logged| *logged == line).count()
    }

    /// A tool that logs `+name` when it starts and `-name` when it ends.
    pub(crate) fn probe(&self, name: &'static str, policy: ToolPolicy) -> Probe {
        Probe { name, policy, log: self.clone() }
    }

    pub(crate) fn writer(&self, name: &'static str) -> Probe {
        self.probe(name, ToolPolicy::new())
    }

    pub(crate) fn reader(&self, name: &'static str) -> Probe {
        self.probe(name, ToolPolicy::new().read_only())
    }

    pub(crate) fn guarded(&self, name: &'static str) -> Probe {
        self.probe(name, ToolPolicy::new().approval())
    }

    pub(crate) async fn until(&self, line: &str) {
        while self.count(line) == 0 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

/// Does as its arguments say: sleeps `ms` or `until` a line is logged, then fails, panics, asks, or
/// returns `say` `times` over.
pub(crate) struct Probe {
    name: &'static str,
    policy: ToolPolicy,
    log: Log,
}

#[async_trait]
impl Tool for Probe {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        "Does as it is told."
    }

    fn input_schema(&self) -> Value {
        json!({"type": "object"})
    }

    fn policy(&self) -> ToolPolicy {
        self.policy
    }

    async fn execute(&self, arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.log.push(format!("+{}", self.name));
        if let Some(ms) = arguments["ms"].as_u64() {
            tokio::time::sleep(Duration::from_millis(ms)).await;
        }
        if let Some(line) = arguments["until"].as_str() {
            self.log.until(line).await;
        }
        self.log.push(format!("-{}", self.name));
        let text = |key: &str| arguments[key].as_str();
        match (text("fail"), text("fatal"), text("panic"), text("ask")) {
            (Some(message), ..) => Err(message.into()),
            (_, Some(message), ..) => Err(ToolError::fatal(message)),
            (_, _, Some(message), _) => panic!("{message}"),
            (.., Some(question)) => Err(ToolError::await_answer(question)),
            _ => {
                let said = text("say")
                    .unwrap_or(self.name)
                    .repeat(arguments["times"].as_u64().unwrap_or(1) as usize);
                Ok(ToolOutput::text(said + text("end").unwrap_or_default()))
            }
        }
    }
}

pub(crate) fn agent_on(model: &ScriptedModel) -> AgentBuilder {
    Agent::builder().model(model.clone())
}

pub(crate) fn results(messages: &[Message]) -> Vec<&ToolResult> {
    messages
        .iter()
        .filter_map(|message| if let Message::Tool(result) = message { Some(result) } else { None })
        .collect()
}

pub(crate) fn result_texts(output: &Output) -> Vec<&str> {
    output.tool_calls.iter().map(|call| call.result.as_deref().unwrap_or("<none>")).collect()
}

pub(crate) fn pending_id(error: &RunError) -> String {
    error.pending().next().expect("a pending call").id.clone()
}

pub(crate) fn store_error(error: &RunError) -> &StoreError {
    let Some(Cause::Store(error)) = error.cause() else { panic!("not a store's error: {error}") };
    error
}
