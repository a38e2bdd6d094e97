use std::collections::BTreeSet;

use serde_json::json;
use traitclaw_core::internal::is_legal_tool_name;
use traitclaw_core::{Failure, ToolRegistry};
use traitclaw_mcp::{McpServers, McpToolRegistry};

use crate::support::mock::Mock;
use crate::support::{assert_has, call, names, registry};

fn mock(label: &str, tools: &[&str]) -> Mock {
    Mock { label: label.into(), ..Mock::with_tools(tools) }
}

/// What each tool answers, which is its server's label and its own name there.
async fn reached(tools: &McpToolRegistry) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    for name in names(tools).await {
        assert!(is_legal_tool_name(&name), "{name}");
        reached.insert(call(tools, &name, json!({})).await.text().into_owned());
    }
    reached
}

#[tokio::test]
async fn f6_forbidden_names_are_made_legal_and_reach_the_original() {
    let (long, longer) = ("x".repeat(90), "x".repeat(91));
    let originals = ["notes.search", &long, &longer, "雪", "雨", ""];
    let tools = registry(mock("", &originals).stdio().connect()).await;
    assert_eq!(reached(&tools).await, originals.map(|name| format!(":{name}")).into());
    assert!(tools.has("notes_search"));
    let again = registry(mock("", &originals).stdio().connect()).await;
    assert_eq!(names(&tools).await, names(&again).await);
}

#[tokio::test]
async fn f7_colliding_names_each_reach_their_own_tool() {
    let (a, b) = (mock("a", &["lookup", "page.get", "page_get"]), mock("b", &["lookup"]));
    let tools = McpServers::new([("a", a.config()), ("b", b.config())]).start().await.unwrap();
    let all = ["a:lookup", "a:page.get", "a:page_get", "b:lookup"];
    assert_eq!(reached(&tools).await, all.map(String::from).into());
    assert_eq!(call(&tools, "a__page_get", json!({})).await.text(), "a:page_get");
}

#[tokio::test]
async fn f8_order_does_not_depend_on_who_answers_first() {
    let listed = async |slow: &str, reversed: bool| {
        let configs = ["a", "b"].map(|name| {
            let mut mock = mock(name, &["t1", "t2", "t3", "t4", "t5", "t6"]);
            mock.startup_millis = if name == slow { 200 } else { 0 };
            let properties = json!({"z": {"type": "string"}, "m": {"type": "string"}});
            mock.tools[0]["inputSchema"]["properties"] = properties;
            if reversed {
                mock.tools.reverse();
            }
            (name, mock.config())
        });
        McpServers::new(configs).start().await.unwrap().definitions()
    };
    let first = listed("a", false).await;
    assert_eq!(first.len(), 12);
    assert_eq!(first, listed("b", true).await);
}

#[tokio::test]
async fn a_name_stays_with_its_tool_when_a_rival_appears() {
    let tools = registry(mock("", &["grow", "page.get"]).stdio().connect()).await;
    call(&tools, "grow", json!({"name": "page_get"})).await;
    assert_eq!(names(&tools).await.len(), 3);
    assert_eq!(call(&tools, "page_get", json!({})).await.text(), ":page.get");
}

#[tokio::test]
async fn names_keep_clear_of_local_tools_and_their_aliases() {
    let servers = McpServers::new([("read", mock("", &["file", "mail"]).config())]);
    let names = names(&servers.avoid_names(["Read", "read__mail"]).start().await.unwrap()).await;
    assert!(
        names[0].starts_with("read__file_") && names[1].starts_with("read__mail_"),
        "{names:?}"
    );
}

#[tokio::test]
async fn two_servers_of_one_name_are_refused() {
    let connect = async || mock("", &[]).stdio().name("twin").connect().await.unwrap();
    let error =
        McpToolRegistry::from_servers([connect().await, connect().await]).await.unwrap_err();
    assert_has(error, "`twin` is set up wrongly: another server has this name");
}

#[tokio::test]
async fn only_untrusted_servers_are_asked_about() {
    let mut trusted = mock("", &["t"]).config();
    trusted.trusted = true;
    let servers = McpServers::new([("mine", trusted), ("theirs", mock("", &["t"]).config())]);
    let tools = servers.ask_before_untrusted(true).start().await.unwrap();
    assert_eq!(call(&tools, "mine__t", json!({})).await.failure, None);
    let refused = call(&tools, "theirs__t", json!({})).await;
    assert_eq!(refused.failure, Some(Failure::Denied));
    assert_has(refused.text(), "`theirs` is not marked as trusted");
}
