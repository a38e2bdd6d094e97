pub(crate) mod child;
pub(crate) mod mock;
pub(crate) mod tools;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use traitclaw_core::driver::Gate;
use traitclaw_core::{Event, Progress, ToolCall, ToolRegistry, ToolResult};
use traitclaw_mcp::{HttpBuilder, HttpServer, McpServer, McpToolRegistry, Revision, ToolServer};

/// The last revision with sessions, and the first without.
pub(crate) const ERAS: [Revision; 2] = [Revision::V2025_11_25, Revision::V2026_07_28];

/// Serves on a free port for the rest of the test, and gives the URL.
pub(crate) async fn listen(server: HttpServer) -> String {
    let bound = server.bind("127.0.0.1:0").await.unwrap();
    let url = bound.url();
    tokio::spawn(bound.serve());
    url
}

pub(crate) async fn listen_app(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

pub(crate) async fn client_of(server: ToolServer, revision: Revision) -> HttpBuilder {
    McpServer::url(listen(server.http()).await).revision(revision)
}

pub(crate) async fn registry(
    connecting: impl Future<Output = Result<McpServer, traitclaw_mcp::McpError>>,
) -> McpToolRegistry {
    McpToolRegistry::from_server(connecting.await.unwrap()).await.unwrap()
}

pub(crate) async fn call(tools: &impl ToolRegistry, name: &str, arguments: Value) -> ToolResult {
    call_through(Gate::default(), tools, name, arguments).await
}

pub(crate) async fn call_through(
    gate: Gate,
    tools: &impl ToolRegistry,
    name: &str,
    arguments: Value,
) -> ToolResult {
    let call = ToolCall::new("c1", name, arguments.to_string());
    Arc::new(gate).call_now(&tools.tools(), call).await
}

/// The names that a model's next request would have.
pub(crate) async fn names(tools: &impl ToolRegistry) -> Vec<String> {
    if let Some(refresh) = tools.refresh() {
        refresh.await;
    }
    tools.tools().names().map(Into::into).collect()
}

/// A gate, and the progress that is reported through it.
pub(crate) fn watching_gate() -> (Gate, Arc<Mutex<Vec<Progress>>>) {
    let (mut gate, seen) = (Gate::default(), Arc::<Mutex<Vec<_>>>::default());
    let told = seen.clone();
    gate.listener = Some(Arc::new(move |event| {
        if let Event::ToolProgress { progress, .. } = event {
            told.lock().unwrap().push(*progress);
        }
    }));
    (gate, seen)
}

pub(crate) async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..1500 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("waited in vain until {what}");
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// A path that `.ci/steps/mcp.sh` exports.
pub(crate) fn installed(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("set {variable}: see .ci/steps/mcp.sh"))
        .into()
}

/// Node, and the script that an installed package has under `dist`.
pub(crate) fn node_script(package: &str) -> [String; 2] {
    let script = installed("TRAITCLAW_TEST_NODE_MODULES").join(package).join("dist/index.js");
    [installed("TRAITCLAW_TEST_NODE"), script].map(|path| path.display().to_string())
}
