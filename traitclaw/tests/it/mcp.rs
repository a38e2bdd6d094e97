//! Agents on both sides of MCP.

use traitclaw::mcp::{
    Elicitation, ElicitationAnswer, HttpBuilder, McpServer, McpToolRegistry, Revision, ToolServer,
};
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

use crate::support::*;

async fn client_of(server: ToolServer) -> HttpBuilder {
    let bound = server.http().bind("127.0.0.1:0").await.unwrap();
    let client = McpServer::url(bound.url());
    tokio::spawn(bound.serve());
    client
}

async fn tools_of(client: HttpBuilder) -> McpToolRegistry {
    McpToolRegistry::from_server(client.connect().await.unwrap()).await.unwrap()
}

#[tokio::test]
async fn f24_a_served_agent_asks_the_calling_user_and_runs_each_tool_once() {
    for revision in [Revision::V2025_11_25, Revision::V2026_07_28] {
        let log = Log::default();
        let model =
            ScriptedModel::new().calls("draft", "{}").calls("publish", "{}").says("Published.");
        let editor = agent_on(&model).tool(log.writer("draft")).tool(log.guarded("publish"));
        let editor = editor.build().unwrap().as_tool("editor", "Edits");

        let asked = log.clone();
        let user = move |question: Elicitation| {
            assert!(question.message.contains("Allow `publish`?"));
            asked.push("asked");
            async { ElicitationAnswer::Accept(json!({})) }
        };
        let client = client_of(ToolServer::new(vec![Box::new(editor)])).await;
        let tools = tools_of(client.revision(revision).on_elicitation(user)).await;
        let answer =
            tools.execute("editor", json!({"prompt": "Go"}), &ToolContext::default()).await;

        assert_eq!(answer.text(), "Published.");
        assert_eq!(log.lines(), ["+draft", "-draft", "asked", "+publish", "-publish"]);
    }
}

#[tokio::test]
async fn f27_a_tool_that_a_server_adds_is_in_the_next_run() {
    let (log, served) = (Log::default(), DynamicRegistry::new());
    served.register(log.writer("first")).unwrap();
    // Served as part of an agent's tools, which pass on the changes of each registry.
    let theirs = agent_on(&ScriptedModel::new()).registry(DynamicRegistry::new());
    let theirs = theirs.registry(served.clone()).build().unwrap();
    let tools = tools_of(client_of(ToolServer::from_registry(theirs.registry())).await).await;
    let model = ScriptedModel::new().says("One.").calls("second", "{}").says("Two.");
    let agent = agent_on(&model).registry(tools.clone()).build().unwrap();
    agent.run("Go").await.unwrap();

    let mut changes = tools.changes().unwrap();
    served.register(log.writer("second")).unwrap();
    changes.changed().await.unwrap();
    assert_eq!(result_texts(&agent.run("Again").await.unwrap()), ["second"]);
    assert_eq!(model.requests()[0].tool_names(), ["first"]);
    assert_eq!(model.requests()[1].tool_names(), ["first", "second"]);
}
