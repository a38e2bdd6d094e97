//! A place to run the command in, and a scripted provider for it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Json, State};
use axum::http::StatusCode;
use serde_json::{Value, json};

/// A temporary home and workspace.
pub(crate) struct Desk(tempfile::TempDir);

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON: {}\n{}", self.stdout, self.stderr))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Desk {
    pub(crate) fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        [desk.home(), desk.workspace()]
            .iter()
            .for_each(|folder| std::fs::create_dir(folder).unwrap());
        desk
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.0.path().join("work")
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = self.workspace().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_traitclaw"));
        command
            .args(arguments)
            .current_dir(self.workspace())
            .env_clear()
            .env("TRAITCLAW_HOME", self.home());
        command.envs(
            ["PATH", "SystemRoot"].map(|name| (name, std::env::var_os(name).unwrap_or_default())),
        );
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs with the flags that choose `provider`.
    pub(crate) fn run_on(&self, provider: &Provider, arguments: &[&str]) -> Ran {
        self.command(arguments).args(provider.flags()).output().unwrap().into()
    }
}

pub(crate) fn wait_for(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "no sign of {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A config that gives the agent `name` a provider of its own.
pub(crate) fn agent_on(name: &str, provider: &Provider, tools: &str) -> String {
    let url = &provider.url;
    format!(
        "[models.small]\nmodel = 'openai-chat:small'\nbase_url = '{url}'\n[agent.{name}]\ndescription = 'Finds things'\nmodel = 'Small'\ntools = {tools}\n"
    )
}

#[cfg(unix)]
pub(crate) fn signal(name: &str, child: &std::process::Child) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

pub(crate) fn says(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

pub(crate) fn calls(name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    json!({"role": "assistant", "tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}]})
}

/// Speaks Chat Completions from a script, and refuses every request after it.
pub(crate) struct Provider {
    pub(crate) url: String,
    script: Arc<Mutex<Script>>,
    _runtime: tokio::runtime::Runtime,
}

struct Script {
    replies: VecDeque<Value>,
    requests: Vec<Value>,
}

impl Provider {
    pub(crate) fn new(replies: impl IntoIterator<Item = Value>) -> Self {
        let script = Arc::new(Mutex::new(Script {
            replies: replies.into_iter().collect(),
            requests: Vec::new(),
        }));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let router = axum::Router::new()
            .route("/v1/chat/completions", axum::routing::post(reply))
            .with_state(script.clone());
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { url, script, _runtime: runtime }
    }

    pub(crate) fn flags(&self) -> [&str; 4] {
        ["--model", "openai-chat:test", "--base-url", &self.url]
    }

    /// Answers no request until `work` is done.
    pub(crate) fn silent_during(&self, work: impl FnOnce()) {
        let _script = self.script.lock().unwrap();
        work();
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }
}

async fn reply(
    State(script): State<Arc<Mutex<Script>>>,
    Json(request): Json<Value>,
) -> (StatusCode, [(&'static str, &'static str); 1], String) {
    let mut script = script.lock().unwrap();
    let streamed = request["stream"] == true;
    script.requests.push(request);
    let as_json = [("content-type", "application/json")];
    let Some(message) = script.replies.pop_front() else {
        return (
            StatusCode::BAD_REQUEST,
            as_json,
            json!({"error": {"message": "no more replies"}}).to_string(),
        );
    };
    let finish = if message["tool_calls"].is_null() { "stop" } else { "tool_calls" };
    let choice = json!({"index": 0, (if streamed { "delta" } else { "message" }): message, "finish_reason": finish});
    let body = json!({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}});
    if streamed {
        (
            StatusCode::OK,
            [("content-type", "text/event-stream")],
            format!("data: {body}\n\ndata: [DONE]\n\n"),
        )
    } else {
        (StatusCode::OK, as_json, body.to_string())
    }
}
