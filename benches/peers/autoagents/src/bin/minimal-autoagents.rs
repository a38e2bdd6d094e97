//! An agent with one tool, to measure what a user builds.

use autoagents::core::tool::ToolCallError;
use autoagents::llm::backends::openai::OpenAI;
use autoagents::prelude::*;
use autoagents_derive::{AgentHooks, ToolInput, agent, tool};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize, ToolInput)]
struct Terms {
    #[input(description = "The first number")]
    a: i64,
    #[input(description = "The second number")]
    b: i64,
}

#[tool(name = "add", description = "Add two numbers", input = Terms)]
struct Add {}

#[autoagents::async_trait]
impl ToolRuntime for Add {
    async fn execute(&self, arguments: Value) -> Result<Value, ToolCallError> {
        let Terms { a, b } = serde_json::from_value(arguments)?;
        Ok((a + b).into())
    }
}

#[agent(name = "adder", description = "You add numbers.", tools = [Add])]
#[derive(Clone, AgentHooks)]
struct Adder {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model =
        LLMBuilder::<OpenAI>::new().api_key(std::env::var("OPENAI_API_KEY")?).model("gpt-5");
    let builder = AgentBuilder::<_, DirectAgent>::new(ReActAgent::new(Adder {}));
    let handle =
        builder.llm(model.build()?).memory(Box::new(SlidingWindowMemory::new(20))).build().await?;
    println!("{}", handle.agent.run(Task::new("What is 2 + 3?")).await?);
    Ok(())
}
