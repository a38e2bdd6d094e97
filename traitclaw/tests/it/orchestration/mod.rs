//! The tools with which an agent plans, delegates, asks and schedules.

mod cron;
mod lsp;
mod plan;
mod skills;
mod tasks;
mod teams;

use serde_json::Value;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::tools::Workspace;
use traitclaw::{AgentBuilder, Conversation, ToolCall, ToolResult};

use crate::support::result_texts;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn workspace(&self) -> Workspace {
        Workspace::open(self.0.path()).unwrap()
    }

    fn agent(&self, model: &ScriptedModel) -> AgentBuilder {
        Agent::builder().model(model.clone()).workspace(self.workspace()).tools(ToolAccess::all())
    }
}

/// Calls with no model, in one conversation.
struct Caller(Agent, Conversation);

impl Caller {
    fn new(builder: AgentBuilder) -> Self {
        Self(builder.build().unwrap(), Conversation::new())
    }

    async fn call(&self, name: &str, arguments: Value) -> ToolResult {
        let gate = std::sync::Arc::new(self.0.gate(self.1.clone()));
        gate.call_now(&self.0.tools().await, ToolCall::new("c", name, arguments.to_string())).await
    }

    async fn text(&self, name: &str, arguments: Value) -> String {
        self.call(name, arguments).await.text().into()
    }
}

fn write(name: &str) -> Value {
    json!({"file_path": name, "content": "x"})
}

fn task(kind: &str, more: Value) -> Value {
    let mut task = json!({"description": "d", "prompt": "the job", "subagent_type": kind});
    task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    task
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[tokio::test]
async fn a_question_stops_the_run_until_it_is_answered() {
    let ask = json!({"question": "Which?", "choices": ["red", "blue"]});
    let model = ScriptedModel::new().calls("AskUserQuestion", ask).says("Blue.");
    let folder = Folder::new();
    let agent = folder.agent(&model).build().unwrap();
    let stopped = agent.run("Paint").await.unwrap_err();
    let pending = stopped.pending().next().unwrap().clone();
    assert_eq!(
        (stopped.stop(), &*pending.reason),
        (Stop::AnswerNeeded, "Which?\n  1. red\n  2. blue")
    );
    assert_eq!(result_texts(&agent.resume(stopped).answer(pending.id, "2").await.unwrap()), ["2"]);
}

#[tokio::test]
async fn config_sets_only_what_is_harmless() {
    let folder = Folder::new();
    let caller = Caller::new(folder.agent(&ScriptedModel::new()).mode(Permission::ReadOnly));
    for (setting, value) in [
        ("mode", "full-access"),
        ("tools", "Bash"),
        ("max_turns", "9999"),
        ("base_url", "http://localhost"),
        ("subagent_model", "openai:gpt-5"),
        ("verbosity", "loud"),
    ] {
        assert!(
            caller.call("Config", json!({"setting": setting, "value": value})).await.is_error()
        );
    }
    caller.call("Config", json!({"setting": "Language", "value": "Norwegian"})).await;
    let all = caller.text("Config", json!({"setting": "all"})).await;
    assert_has(&all, "mode = read-only\n");
    assert_has(&all, "language = Norwegian\nverbosity = default");
}
