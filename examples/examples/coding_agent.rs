//! A coding agent for the current folder. Its commands run in the sandbox.
//!
//! `TRAITCLAW_MODEL=provider:name cargo run --example coding_agent -- "Make the tests pass"`

use traitclaw::prelude::*;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let task = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    anyhow::ensure!(!task.is_empty(), "give the task as an argument");

    let agent = Agent::builder()
        .instructions("Read code before you change it, and run the tests afterwards.")
        .tools(ToolAccess::only(["Read", "Write", "Edit", "Glob", "Grep", "Bash", "Git"]))
        .build()?;
    println!("{}", agent.run(task).await?.content);
    Ok(())
}
