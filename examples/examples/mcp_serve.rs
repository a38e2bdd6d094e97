//! Serves a tool and an agent over MCP, then uses them as a client.
//!
//! With `--stdio` it serves whoever started it instead, such as a desktop client.

use traitclaw::mcp::{McpServer, McpToolRegistry, ToolServer};
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

/// Look up the next high tide
#[derive(Tool)]
#[tool(read_only)]
struct Tides {
    /// The harbour's name
    harbour: String,
}

#[async_trait]
impl ToolExecute for Tides {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        Ok(format!("High tide at {} is at 18:02.", self.harbour))
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let script = ScriptedModel::new()
        .calls("tides", json!({"harbour": "Westhaven"}))
        .says("Sail at six, on the high tide.");
    let pilot = traitclaw_examples::agent_or_script(script).tool(Tides).build()?;
    let server = ToolServer::new(vec![
        Box::new(Tides),
        Box::new(pilot.as_tool("pilot", "Advises on when to sail")),
    ]);
    if std::env::args().any(|arg| arg == "--stdio") {
        return Ok(server.serve_stdio().await?);
    }

    let server = server.http().bind("127.0.0.1:0").await?;
    let url = server.url();
    tokio::spawn(server.serve());

    let remote = McpToolRegistry::from_server(McpServer::http(&url).await?).await?;
    println!("{url} offers {:?}", remote.tools());
    let question = json!({"prompt": "When should I leave Westhaven?"});
    println!("{}", remote.execute("pilot", question, &ToolContext::default()).await.text());
    Ok(())
}
