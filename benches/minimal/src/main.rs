//! An agent with one tool, to measure what a user builds.

use traitclaw::prelude::*;

/// Add two numbers
#[derive(Tool)]
struct Add {
    a: i64,
    b: i64,
}

#[async_trait]
impl ToolExecute for Add {
    type Output = i64;
    async fn execute(&self) -> Result<i64, ToolError> {
        Ok(self.a + self.b)
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = Agent::builder().model("openai:gpt-5").tool(Add).build()?;
    println!("{}", agent.run("What is 2 + 3?").await?.content);
    Ok(())
}
