//! Our client against the official servers, and our server against the official Python client.

use std::process::Stdio;

use serde_json::json;
use tokio::process::Command;
use traitclaw_core::{Content, Message, Permission, ToolRegistry};
use traitclaw_mcp::{Elicitation, ElicitationAnswer, McpServer, McpToolRegistry};

use crate::support::{
    assert_has, call, call_through, child, eventually, installed, listen, node_script, registry,
    tools, watching_gate,
};

const EVERYTHING: &str = "@modelcontextprotocol/server-everything";

#[tokio::test]
#[ignore = "needs Node and the official servers"]
async fn the_filesystem_server_writes_and_reads() {
    let folder = tempfile::tempdir().unwrap();
    let [node, script] = node_script("@modelcontextprotocol/server-filesystem");
    let server = McpServer::command(node).args([script]).args([folder.path()]);
    let tools = registry(server.trusted().connect()).await;
    let path = folder.path().join("note.txt");
    call(&tools, "write_file", json!({"path": path, "content": "high tide at six"})).await;
    assert_eq!(
        call(&tools, "read_text_file", json!({"path": path})).await.text(),
        "high tide at six"
    );
    assert!(
        call(&tools, "read_text_file", json!({"path": folder.path().join("none")}))
            .await
            .is_error()
    );
    let needs = |name| tools.get(name).unwrap().definition().policy.permission;
    assert_eq!(needs("read_text_file"), Permission::ReadOnly);
    assert_eq!(needs("write_file"), Permission::WorkspaceWrite);
    assert!(!tools.has("ListMcpResources"));
}

async fn user(_: Elicitation) -> ElicitationAnswer {
    ElicitationAnswer::Accept(json!({"name": "Ada Lovelace"}))
}

async fn use_everything(tools: McpToolRegistry) {
    assert_has(call(&tools, "echo", json!({"message": "owl"})).await.text(), "owl");
    let image = call(&tools, "get-tiny-image", json!({})).await;
    assert!(image.content.iter().any(|piece| matches!(piece, Content::Image(_))));

    let (gate, progress) = watching_gate();
    let slow = json!({"duration": 0.3, "steps": 3});
    call_through(gate, &tools, "trigger-long-running-operation", slow).await;
    assert_eq!(progress.lock().unwrap().len(), 3);

    // It adds this tool once it knows that we can be asked.
    let asked = tools.execute("trigger-elicitation-request", json!({}), &Default::default()).await;
    assert_has(asked.text(), "Ada Lovelace");

    let server = &tools.servers()[0];
    let resources = server.resources().await.unwrap();
    assert!(resources.iter().any(|resource| resource.is_template));
    assert_has(call(&tools, "ListMcpResources", json!({})).await.text(), &resources[0].uri);
    let read = call(&tools, "ReadMcpResource", json!({"uri": resources[0].uri})).await;
    assert!(!read.is_error() && !read.text().is_empty());

    assert!(server.prompts().await.unwrap().iter().any(|prompt| prompt.name == "args-prompt"));
    let messages = server.prompt("args-prompt", &[("city", "Oslo")]).await.unwrap();
    assert!(matches!(&messages[..], [first @ Message::User(_)] if first.text().contains("Oslo")));
    tools.close().await;
}

#[tokio::test]
#[ignore = "needs Node and the official servers"]
async fn the_everything_server_over_stdio() {
    let [node, script] = node_script(EVERYTHING);
    let server = McpServer::command(node).args([&script, "stdio"]).on_elicitation(user);
    use_everything(registry(server.connect()).await).await;
}

pub(crate) async fn use_everything_over_http() {
    let [node, script] = node_script(EVERYTHING);
    let mut command = Command::new(node);
    command.args([&script, "streamableHttp"]).env("PORT", "3001").stdout(Stdio::null());
    let _server = command.kill_on_drop(true).spawn().unwrap();
    eventually("it listens", || std::net::TcpStream::connect("127.0.0.1:3001").is_ok()).await;
    let server = McpServer::url("http://127.0.0.1:3001/mcp").on_elicitation(user);
    use_everything(registry(server.connect()).await).await;
}

#[tokio::test]
#[ignore = "needs Node, the official servers and bubblewrap"]
async fn the_everything_server_over_http() {
    child::run_isolated("everything over http").await;
}

#[tokio::test]
#[ignore = "needs the official Python SDK"]
async fn the_python_client_uses_our_server() {
    let mut python = Command::new(installed("TRAITCLAW_TEST_MCP_PYTHON"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/client.py"));
    python.arg(listen(tools::server().http()).await).args(child::command_line());
    let output = python.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let agreed = "2025-11-25\n2026-07-28\n".repeat(2);
    assert_eq!(String::from_utf8_lossy(&output.stdout), agreed);
}
