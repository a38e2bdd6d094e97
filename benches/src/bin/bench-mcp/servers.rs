//! The same tool, written the way each library's guide shows.

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{Json, ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use traitclaw::{Param, Tool, ToolError, ToolExecute, async_trait};

/// rmcp has two ways to standard input: the usual one, and a faster one that we use too.
pub(crate) const NAMES: [&str; 3] = ["TraitClaw", "rmcp, stdio()", "rmcp, stdio_pipes()"];

#[derive(Serialize, Param, schemars::JsonSchema)]
struct Sum {
    sum: u64,
}

/// Add two numbers
#[derive(Tool)]
struct Add {
    a: u64,
    b: u64,
}

#[async_trait]
impl ToolExecute for Add {
    type Output = Sum;

    async fn execute(&self) -> Result<Sum, ToolError> {
        Ok(Sum { sum: self.a + self.b })
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Terms {
    a: u64,
    b: u64,
}

struct Adder {
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Adder {
    /// Add two numbers
    #[tool]
    async fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> Json<Sum> {
        Json(Sum { sum: a + b })
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Adder {}

#[tokio::main]
pub(crate) async fn serve(name: &str) {
    if name == NAMES[0] {
        return traitclaw::mcp::ToolServer::new(vec![Box::new(Add)]).serve_stdio().await.unwrap();
    }
    let adder = Adder { tools: Adder::tool_router() };
    let running = match name == NAMES[1] {
        true => adder.serve(rmcp::transport::stdio()).await,
        false => adder.serve(rmcp::transport::stdio_pipes()).await,
    };
    running.unwrap().waiting().await.unwrap();
}
