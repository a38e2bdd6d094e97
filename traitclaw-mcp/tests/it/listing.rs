use futures_util::future::join_all;
use serde_json::json;
use traitclaw_core::{DynamicRegistry, Permission, ToolAccess, ToolRegistry};
use traitclaw_mcp::{McpServer, McpToolRegistry, ToolServer};

use crate::support::mock::{Mock, tool};
use crate::support::tools::Add;
use crate::support::{ERAS, assert_has, call, client_of, names, registry};

fn paged() -> Mock {
    Mock { page_size: Some(2), ..Mock::with_tools(&["a", "b", "c", "d", "grow"]) }
}

#[tokio::test(flavor = "multi_thread")]
async fn f27_pages_changes_and_a_forgotten_session() {
    let (url, mock) = paged().listen().await;
    let tools = registry(McpServer::http(url)).await;
    assert_eq!(names(&tools).await.len(), 5);
    assert!(tools.refresh().is_none() && tools.tools().is_same(&tools.tools()));

    call(&tools, "grow", json!({"name": "sixth"})).await;
    assert_eq!(names(&tools).await.len(), 6);

    // As after a restart with another tool.
    mock.lock().unwrap().session = None;
    mock.lock().unwrap().tools.push(tool("seventh"));
    for result in join_all((0..8).map(|_| call(&tools, "sixth", json!({})))).await {
        assert_eq!(result.text(), ":sixth");
    }
    assert_eq!(names(&tools).await.len(), 7);
    assert_eq!(mock.lock().unwrap().handshakes, 2);
}

#[tokio::test]
async fn f27_a_cursor_that_never_advances_ends_the_listing() {
    let tools = registry(Mock { cursor_is_stuck: true, ..paged() }.stdio().connect()).await;
    assert_eq!(names(&tools).await, ["a", "b"]);
}

#[tokio::test]
async fn a_call_that_fails_on_the_way_back_is_not_sent_again() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mock = Mock { log: Some(log.path().into()), ..Mock::with_tools(&["a", "bad_gateway"]) };
    let tools = registry(McpServer::http(mock.listen().await.0)).await;
    assert_has(call(&tools, "bad_gateway", json!({})).await.text(), "was not sent again");
    assert_eq!(call(&tools, "a", json!({})).await.failure, None);
    assert_eq!(std::fs::read_to_string(log).unwrap(), "bad_gateway\na\n");
}

#[tokio::test]
async fn clients_hear_when_a_served_registry_changes() {
    for era in ERAS {
        let served = DynamicRegistry::new();
        let client = client_of(ToolServer::from_registry(served.clone()), era).await;
        let tools = registry(client.connect()).await;
        let mut changes = tools.changes().unwrap();
        served.register(Add).unwrap();
        changes.changed().await.unwrap();
        assert_eq!(names(&tools).await, ["add"], "{era:?}");
        served.deregister("add");
        changes.changed().await.unwrap();
        assert!(names(&tools).await.is_empty(), "{era:?}");
    }
}

#[tokio::test]
async fn hints_count_only_from_a_trusted_server() {
    let mut mock = Mock::with_tools(&["look"]);
    mock.tools[0]["annotations"] = json!({"readOnlyHint": true});
    let policy = |tools: McpToolRegistry| tools.definitions()[0].policy;
    let untrusted = policy(registry(mock.stdio().connect()).await);
    assert_eq!((untrusted.permission, untrusted.idempotent), (Permission::WorkspaceWrite, false));
    let trusted = policy(registry(mock.stdio().trusted().connect()).await);
    assert_eq!((trusted.permission, trusted.read_only), (Permission::ReadOnly, true));
}

#[tokio::test]
async fn f2_one_odd_schema_leaves_the_other_tools_usable() {
    let mut mock = Mock::with_tools(&["plain", "union", "dangling"]);
    let branch = |field: &str| json!({"type": "object", "properties": {field: {"type": "string"}}, "required": [field]});
    mock.tools[1]["inputSchema"] = json!({"oneOf": [branch("id"), branch("name")]});
    mock.tools[2]["inputSchema"]["properties"] = json!({"x": {"$ref": "#/$defs/missing"}});
    let tools = registry(mock.stdio().connect()).await;
    assert_eq!(call(&tools, "plain", json!({})).await.text(), ":plain");
    assert_eq!(call(&tools, "union", json!({"id": "7"})).await.text(), ":union");
    for tool in tools.definitions() {
        traitclaw_core::schema::Dialect::Compatible.rewrite(&tool).unwrap();
    }
}

#[tokio::test]
async fn tools_can_be_left_out_and_a_misspelt_one_is_an_error() {
    let mock = Mock::with_tools(&["read", "delete"]);
    let tools = registry(mock.stdio().tools(ToolAccess::except(["delete"])).connect()).await;
    assert_eq!(names(&tools).await, ["read"]);
    let server = mock.stdio().tools(ToolAccess::except(["delet"])).connect().await.unwrap();
    for server in [server.clone(), server] {
        assert_has(
            McpToolRegistry::from_server(server).await.unwrap_err(),
            "did you mean \"delete\"?",
        );
    }
}
