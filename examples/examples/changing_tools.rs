//! Tools that change during a run: the model opens a toolkit, and then has its tools.
//!
//! `cargo run -p traitclaw-examples --example changing_tools`

use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

/// Open the toolkit for converting units
#[derive(Tool)]
struct OpenUnitTools {
    #[tool(state)]
    toolkits: GroupedRegistry,
}

#[async_trait]
impl ToolExecute for OpenUnitTools {
    type Output = &'static str;
    async fn execute(&self) -> Result<Self::Output, ToolError> {
        self.toolkits.enable_group("units")?;
        Ok("You now have `to_kilometres`.")
    }
}

/// Convert miles to kilometres
#[tool_fn(read_only)]
async fn to_kilometres(miles: f64) -> Result<f64, ToolError> {
    Ok(miles * 1.609_344)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let toolkits = GroupedRegistry::new().group("units", vec![Box::new(ToKilometres)]);
    toolkits.disable_group("units")?;

    let script = ScriptedModel::new()
        .calls("open_unit_tools", "{}")
        .calls("to_kilometres", json!({"miles": 26.2}))
        .says("About 42.2 km.");
    let agent = traitclaw_examples::agent_or_script(script)
        .tool(OpenUnitTools.with(toolkits.clone()))
        .registry(toolkits)
        .build()?;

    let output = agent.run("How long is 26.2 miles in kilometres?").await?;
    for call in &output.tool_calls {
        println!("{}: {}", call.name, call.result.as_deref().unwrap_or_default());
    }
    println!("{}", output.content);
    Ok(())
}
