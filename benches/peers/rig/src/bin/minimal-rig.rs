//! An agent with one tool, to measure what a user builds.

use rig::prelude::*;
use rig::providers::openai::OpenAIConfig;
use rig::tool::{DynamicTool, ToolOutput};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let schema = json!({"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}});
    let add = DynamicTool::new("add".to_owned().try_into()?, "Add two numbers", schema, |terms| {
        let sum: i64 = ["a", "b"].iter().filter_map(|name| terms[name].as_i64()).sum();
        Box::pin(async move { Ok(ToolOutput::text(sum.to_string())) })
    });
    let model = OpenAIConfig::new(std::env::var("OPENAI_API_KEY")?).client().chat("gpt-5");
    let agent = AgentBuilder::new(model).default_max_turns(10).dynamic_tools(vec![add]).build();
    println!("{}", agent.prompt("What is 2 + 3?").await?.output());
    Ok(())
}
