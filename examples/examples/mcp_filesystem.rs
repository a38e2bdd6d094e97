//! The embedded model reads a file through the official MCP filesystem server.
//!
//! ```sh
//! cargo run --release -p traitclaw-examples --features local --example mcp_filesystem
//! ```
//!
//! It needs Node's `npx`, and downloads the model on its first run. Set `TRAITCLAW_MODEL` to use
//! another.

use traitclaw::mcp::{McpServer, McpToolRegistry};
use traitclaw::prelude::*;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = std::env::temp_dir().join(format!("harbour-{}", std::process::id()));
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join("notes.txt"), "The ferry leaves at 14:35.")?;

    let server = McpServer::command("npx")
        .args(["-y", "@modelcontextprotocol/server-filesystem"])
        .args([&folder])
        // A small model chooses better among few tools.
        .tools(ToolAccess::only(["read_text_file"]))
        .trusted()
        .connect()
        .await?;
    let files = McpToolRegistry::from_server(server).await?;

    let agent = Agent::builder().registry(files.clone()).build()?;
    let output = agent.run("Read the file notes.txt. When does the ferry leave?").await;
    files.close().await;
    std::fs::remove_dir_all(folder)?;

    let output = output?;
    for call in &output.tool_calls {
        println!("{}({}) -> {}", call.name, call.arguments, call.result.as_deref().unwrap_or(""));
    }
    println!("{}", output.content);
    Ok(())
}
