//! A coding agent. Its commands run in the sandbox.
//!
//! `cargo run -p traitclaw-examples --example coding_agent` fixes a bug in a scratch folder. With a
//! prompt as its argument and `TRAITCLAW_MODEL` set, it works in the current folder instead.

use traitclaw::AgentBuilder;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::tools::Workspace;

async fn work(builder: AgentBuilder, prompt: &str) -> anyhow::Result<()> {
    let agent = builder
        .instructions("Read code before you change it, and run any tests afterwards.")
        .tools(ToolAccess::only(["Read", "Write", "Edit", "Glob", "Grep", "Bash", "Git"]))
        .build()?;
    println!("{}", agent.run(prompt).await?.content);
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    if let Some(prompt) = std::env::args().nth(1) {
        return work(Agent::builder(), &prompt).await;
    }
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("area.py");
    std::fs::write(&file, "def area(width, height):\n    return width + height\n")?;

    let script = ScriptedModel::new()
        .calls("Read", json!({"file_path": "area.py"}))
        .calls("Edit", json!({"file_path": "area.py", "old_string": "+", "new_string": "*"}))
        .says("It added the sides; now it multiplies them.");
    let builder =
        traitclaw_examples::agent_or_script(script).workspace(Workspace::open(folder.path())?);
    work(builder, "Fix the bug in area.py.").await?;
    print!("{}", std::fs::read_to_string(file)?);
    Ok(())
}
