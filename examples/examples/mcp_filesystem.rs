//! An agent reads a file through the official MCP filesystem server, which needs Node's `npx`.
//!
//! `cargo run -p traitclaw-examples --example mcp_filesystem`. For the embedded model, add
//! `--release --features local` and set `TRAITCLAW_MODEL=local`.

use traitclaw::mcp::{McpServer, McpToolRegistry};
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, text_reply};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("notes.txt"), "The ferry leaves at 14:35.")?;

    let server = McpServer::command("npx")
        .args(["-y", "@modelcontextprotocol/server-filesystem"])
        .args([folder.path()])
        // A small model chooses better among few tools.
        .tools(ToolAccess::only(["read_text_file"]))
        .trusted()
        .connect()
        .await?;
    let files = McpToolRegistry::from_server(server).await?;

    let script = ScriptedModel::from_fn(|sent| Ok(text_reply(sent.last_text())))
        .calls("read_text_file", json!({"path": "notes.txt"}));
    let agent = traitclaw_examples::agent_or_script(script).registry(files.clone()).build()?;
    let output = agent.run("Read the file notes.txt. When does the ferry leave?").await;
    files.close().await;

    let output = output?;
    for call in &output.tool_calls {
        println!("{}({}) -> {}", call.name, call.arguments, call.result.as_deref().unwrap_or(""));
    }
    println!("{}", output.content);
    Ok(())
}
