use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Notify;
use traitclaw_core::driver::Gate;
use traitclaw_core::{
    Content, Failure, Hook, Progress, Refusal, Tool, ToolCall, ToolContext, ToolError, ToolExecute,
    Values, async_trait,
};
use traitclaw_mcp::{Revision, ToolServer};

use crate::support::tools::{self, Add};
use crate::support::{
    ERAS, assert_has, call, call_through, child, client_of, registry, watching_gate,
};

async fn on_the_wire(method: &str, params: Value) -> Value {
    answer_of(tools::server(), method, params).await
}

/// The server's very answer to one request, after a handshake of 2025-11-25.
async fn answer_of(server: ToolServer, method: &str, params: Value) -> Value {
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(theirs);
    tokio::spawn(server.serve(input, output));
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let (mut ours, mut line) = (BufReader::new(ours), String::new());
    for (id, method, params) in [(1, "initialize", hello), (2, method, params)] {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        ours.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        line.clear();
        ours.read_line(&mut line).await.unwrap();
    }
    serde_json::from_str(&line).unwrap()
}

#[tokio::test]
async fn every_revision_works_over_both_transports() {
    use Revision::*;
    for revision in [V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28] {
        let over_stdio = registry(child::server("tools").revision(revision).connect()).await;
        let over_http = registry(client_of(tools::server(), revision).await.connect()).await;
        for tools in [over_stdio, over_http] {
            assert_eq!(tools.servers()[0].revision(), Some(revision));
            let image = [Content::image("image/png", b"\x89PNG"), "an image".into()];
            assert_eq!(call(&tools, "image", json!({})).await.content, image);
        }
    }
}

#[tokio::test]
async fn f5_the_list_has_plain_schemas_output_schemas_and_hints() {
    let list = &on_the_wire("tools/list", json!({})).await["result"]["tools"];
    let add = &list[0];
    assert_eq!(add["inputSchema"]["properties"]["a"]["minimum"], 0);
    assert_eq!(add["outputSchema"]["properties"]["sum"]["type"], "integer");
    assert!(!list.to_string().contains("uint"));
    let hints =
        |tool: &Value| ["readOnlyHint", "destructiveHint"].map(|h| tool["annotations"][h] == true);
    assert_eq!((hints(add), hints(&list[4])), ([true, false], [false, true]));
}

#[tokio::test]
async fn a_result_has_structured_content_and_its_text() {
    let answer =
        on_the_wire("tools/call", json!({"name": "add", "arguments": {"a": 1, "b": 2}})).await;
    assert_eq!(answer["result"]["structuredContent"], json!({"sum": 3}));
    assert_eq!(answer["result"]["content"][0]["text"], r#"{"sum":3}"#);
}

#[tokio::test]
async fn failures_panics_and_bad_arguments_are_error_results() {
    for (name, arguments, said) in [
        ("break", json!({"panic": false}), "out of order"),
        ("break", json!({"panic": true}), "the spring snapped"),
        ("add", json!({"a": "many", "b": 1}), "do not fit `add`"),
        ("launch", json!({"rocket": "r"}), "does not support elicitation"),
    ] {
        let answer = on_the_wire("tools/call", json!({"name": name, "arguments": arguments})).await;
        assert_eq!(answer["result"]["isError"], true, "{answer}");
        assert_has(&answer["result"]["content"][0]["text"], said);
    }
}

#[tokio::test]
async fn an_unknown_tool_is_a_protocol_error_that_lists_the_real_ones() {
    let answer = on_the_wire("tools/call", json!({"name": "ad"})).await;
    assert_eq!(answer["error"]["code"], -32602);
    assert_has(&answer["error"]["message"], "did you mean `add`?");
}

#[tokio::test]
async fn f7_two_tools_of_one_name_are_not_served() {
    let twice = || ToolServer::new(vec![Box::new(Add), Box::new(Add)]);
    assert_has(twice().serve_stdio().await.unwrap_err(), "two tools are named `add`");
    assert_has(twice().serve_http("127.0.0.1:0").await.unwrap_err(), "two tools are named `add`");
}

#[tokio::test(flavor = "multi_thread")]
async fn progress_arrives_in_order_and_a_connection_is_one_conversation() {
    for era in ERAS {
        let tools = registry(child::server("tools").revision(era).connect()).await;
        for calls in ["1", "2"] {
            let (gate, progress) = watching_gate();
            assert_eq!(call_through(gate, &tools, "count", json!({})).await.text(), calls);
            assert_eq!(
                *progress.lock().unwrap(),
                [1.0, 2.0, 3.0].map(|step| Progress::of(step, 3.0))
            );
        }
    }
}

/// Wait until cancelled
#[derive(Tool)]
struct Hang {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Hang {
    type Output = ();

    async fn execute(&self) -> Result<(), ToolError> {
        self.cx.cancelled().await;
        self.cx.value::<Arc<Notify>>()?.notify_one();
        Ok(())
    }
}

#[tokio::test]
async fn a_timeout_on_the_client_cancels_the_tool_on_the_server() {
    for era in ERAS {
        let cancelled = Arc::new(Notify::new());
        let server = ToolServer::new(vec![Box::new(Hang)]).value(cancelled.clone());
        let client = client_of(server, era).await.timeout(Duration::from_secs(1));
        let tools = registry(client.connect()).await;
        assert_eq!(call(&tools, "hang", json!({})).await.failure, Some(Failure::TimedOut));
        tokio::time::timeout(Duration::from_secs(30), cancelled.notified()).await.unwrap();
    }
}

/// Give 100 kB of text
#[derive(Tool)]
struct Long {}

#[async_trait]
impl ToolExecute for Long {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        Ok("x".repeat(100_000))
    }
}

#[tokio::test]
async fn a_result_is_cut_only_if_its_own_cap_is_lowered() {
    let server = || ToolServer::new(vec![Box::new(Long)]);
    for (server, is_whole) in [
        (server().limits(|limits| limits.tool_timeout = Duration::from_secs(60)), true),
        (server().gated_like(&Gate::default()), true),
        (server().limits(|limits| limits.max_result_bytes = 1000), false),
    ] {
        let answer = answer_of(server, "tools/call", json!({"name": "long"})).await;
        let text = answer["result"]["content"][0]["text"].as_str().unwrap();
        assert_eq!(text.len() == 100_000, is_whole);
    }
}

struct RefuseAll;

#[async_trait]
impl Hook for RefuseAll {
    async fn before_tool(&self, _: &mut ToolCall, _: &Values) -> Result<(), Refusal> {
        Err("closed today".into())
    }
}

#[tokio::test]
async fn copying_a_gate_keeps_the_hooks_that_the_server_has() {
    let server = tools::server().hook(RefuseAll).gated_like(&Gate::default());
    assert_has(answer_of(server, "tools/call", json!({"name": "count"})).await, "closed today");
}

#[tokio::test]
async fn a_tool_that_is_denied_outright_is_not_listed() {
    let mut gate = Gate::default();
    std::sync::Arc::make_mut(&mut gate.permissions).deny.push("lo*".parse().unwrap());
    let server = || ToolServer::new(vec![Box::new(Long)]).gated_like(&gate);
    assert_eq!(answer_of(server(), "tools/list", json!({})).await["result"]["tools"], json!([]));
    assert_has(answer_of(server(), "tools/call", json!({"name": "long"})).await, "denies it");
}
