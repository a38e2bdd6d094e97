//! A server of 2025-11-25 with the faults that real ones have, over stdio or HTTP.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use traitclaw_mcp::{ServerConfig, StdioBuilder};

use super::{child, listen_app};

const SETTINGS: &str = "MOCK";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Mock {
    pub(crate) label: String,
    pub(crate) tools: Vec<Value>,
    pub(crate) page_size: Option<usize>,
    pub(crate) has_resource: bool,
    pub(crate) cursor_is_stuck: bool,
    pub(crate) exits_unless_initialize_is_first: bool,
    pub(crate) ignores_end_of_input: bool,
    pub(crate) startup_millis: u64,
    /// Where each call's name is appended.
    pub(crate) log: Option<PathBuf>,
    pub(crate) handshakes: u32,
    pub(crate) session: Option<u32>,
}

impl Mock {
    pub(crate) fn with_tools(names: &[&str]) -> Self {
        Self { tools: names.iter().map(|name| tool(name)).collect(), ..Self::default() }
    }

    pub(crate) fn stdio(&self) -> StdioBuilder {
        child::server("mock").env(SETTINGS, json!(self).to_string())
    }

    /// Started by a shell that stays its parent.
    pub(crate) fn behind_a_shell(&self) -> StdioBuilder {
        let shell =
            traitclaw_mcp::McpServer::command("sh").args(["-c", "trap '' TERM; \"$@\"; :", "sh"]);
        let shell = shell.args(child::command_line()).env(child::ROLE, "mock");
        shell.env(SETTINGS, json!(self).to_string())
    }

    pub(crate) fn config(&self) -> ServerConfig {
        let mut config = child::config("mock");
        config.env.insert(SETTINGS.into(), json!(self).to_string());
        config
    }

    pub(crate) async fn listen(self) -> (String, Arc<Mutex<Self>>) {
        let shared = Arc::new(Mutex::new(self));
        let app = axum::Router::new().route("/", axum::routing::post(post));
        (listen_app(app.with_state(shared.clone())).await, shared)
    }

    /// The messages that `request` is answered with.
    fn answer(&mut self, request: &Value) -> Vec<Value> {
        let (Some(id), params) = (request.get("id"), &request["params"]) else { return Vec::new() };
        let mut messages = Vec::new();
        let result = match request["method"].as_str().unwrap() {
            "initialize" => {
                self.handshakes += 1;
                self.session = Some(self.handshakes);
                json!({
                    "protocolVersion": "2025-11-25",
                    "capabilities": {"tools": {"listChanged": true}, "resources": self.has_resource.then(|| json!({}))},
                    "serverInfo": {"name": "mock", "version": "1"},
                })
            }
            "tools/list" => self.page(params["cursor"].as_str()),
            "resources/list" => json!({"resources": [{"uri": "x://note", "name": "note"}]}),
            "resources/templates/list" => json!({"resourceTemplates": []}),
            "resources/read" => json!({"contents": [{"uri": "x://note", "text": "inside"}]}),
            "tools/call" => {
                self.call(params["name"].as_str().unwrap(), &params["arguments"], &mut messages)
            }
            _ if self.exits_unless_initialize_is_first => std::process::exit(1),
            _ => {
                let error = json!({"code": -32601, "message": "no such method"});
                return vec![json!({"jsonrpc": "2.0", "id": id, "error": error})];
            }
        };
        messages.push(json!({"jsonrpc": "2.0", "id": id, "result": result}));
        messages
    }

    fn page(&self, cursor: Option<&str>) -> Value {
        let start = cursor.filter(|_| !self.cursor_is_stuck).map_or(0, |at| at.parse().unwrap());
        let end = self.page_size.map_or(usize::MAX, |size| start + size).min(self.tools.len());
        let next = (end < self.tools.len()).then(|| end.to_string());
        json!({"tools": self.tools[start..end], "nextCursor": next})
    }

    fn call(&mut self, name: &str, arguments: &Value, messages: &mut Vec<Value>) -> Value {
        let log = self.log.as_ref().map(|log| {
            let mut file = std::fs::File::options().create(true).append(true).open(log).unwrap();
            writeln!(file, "{name}").unwrap();
            std::fs::read_to_string(log).unwrap()
        });
        let text = match name {
            "reply" => return arguments.clone(),
            "die_once" if log.unwrap().matches(name).count() == 1 => {
                eprintln!("out of memory");
                std::process::exit(3)
            }
            "grow" => {
                self.tools.push(tool(arguments["name"].as_str().unwrap()));
                messages
                    .push(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
                "grown".into()
            }
            "pid" => std::process::id().to_string(),
            "env" => {
                json!(std::env::vars().collect::<std::collections::BTreeMap<_, _>>()).to_string()
            }
            "cwd" => std::env::current_dir().unwrap().display().to_string(),
            _ => format!("{}:{name}", self.label),
        };
        json!({"content": [{"type": "text", "text": text}]})
    }
}

pub(crate) fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

pub(crate) fn serve_stdio() {
    let mut mock: Mock = serde_json::from_str(&std::env::var(SETTINGS).unwrap()).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(mock.startup_millis));
    for line in std::io::stdin().lines() {
        for message in mock.answer(&serde_json::from_str(&line.unwrap()).unwrap()) {
            println!("{message}");
        }
    }
    if mock.ignores_end_of_input {
        std::thread::sleep(std::time::Duration::from_secs(120));
    }
}

async fn post(State(mock): State<Arc<Mutex<Mock>>>, headers: HeaderMap, body: String) -> Response {
    let mut mock = mock.lock().unwrap();
    let sent = headers.get("mcp-session-id").map(|id| id.to_str().unwrap().parse().unwrap());
    if sent.is_some() && sent != mock.session {
        return StatusCode::NOT_FOUND.into_response();
    }
    let request: Value = serde_json::from_str(&body).unwrap();
    let messages = mock.answer(&request);
    if messages.is_empty() {
        return StatusCode::ACCEPTED.into_response();
    }
    if request["params"]["name"] == "bad_gateway" {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    let events: String = messages.iter().map(|message| format!("data: {message}\n\n")).collect();
    let session = mock.session.map(|id| [("mcp-session-id", id.to_string())]);
    ([("content-type", "text/event-stream")], session, events).into_response()
}
