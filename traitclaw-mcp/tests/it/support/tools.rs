//! The tools that our server offers in tests.

use serde::{Deserialize, Serialize};
use serde_json::json;
use traitclaw_core::{
    Param, Progress, Tool, ToolContext, ToolError, ToolExecute, ToolOutput, async_trait,
};
use traitclaw_mcp::{Caller, ElicitationAnswer, ToolServer};

pub(crate) fn server() -> ToolServer {
    ToolServer::new(vec![
        Box::new(Add),
        Box::new(Break),
        Box::new(Count),
        Box::new(Greet),
        Box::new(Launch),
        Box::new(Image),
    ])
}

/// Add two numbers
#[derive(Tool)]
#[tool(read_only)]
pub(crate) struct Add {
    a: u32,
    b: u32,
}

#[derive(Param, Serialize, Deserialize)]
pub(crate) struct Sum {
    sum: u32,
}

#[async_trait]
impl ToolExecute for Add {
    type Output = Sum;

    async fn execute(&self) -> Result<Sum, ToolError> {
        Ok(Sum { sum: self.a + self.b })
    }
}

/// Fail
#[derive(Tool)]
struct Break {
    panic: bool,
}

#[async_trait]
impl ToolExecute for Break {
    type Output = ();

    async fn execute(&self) -> Result<(), ToolError> {
        assert!(!self.panic, "the spring snapped");
        Err("out of order".into())
    }
}

/// Count the calls of this conversation, reporting progress
#[derive(Tool)]
pub(crate) struct Count {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Count {
    type Output = u32;

    async fn execute(&self) -> Result<u32, ToolError> {
        (1..=3).for_each(|step| self.cx.progress(Progress::of(step.into(), 3.0)));
        let calls = self.cx.conversation().load("calls")?.unwrap_or(0) + 1;
        self.cx.conversation().save("calls", &calls)?;
        Ok(calls)
    }
}

/// Ask for a name
#[derive(Tool)]
struct Greet {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Greet {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let name = json!({"type": "string", "default": "stranger"});
        let form = json!({"type": "object", "properties": {"name": name}, "required": ["name"]});
        Ok(match self.cx.value::<Caller>()?.elicit("name", "Who is there?", form).await? {
            ElicitationAnswer::Accept(fields) => {
                format!("Hello, {}", fields["name"].as_str().unwrap())
            }
            other => format!("{other:?}"),
        })
    }
}

/// Something that needs approval
#[derive(Tool)]
#[tool(permission = "full-access")]
struct Launch {
    rocket: String,
}

#[async_trait]
impl ToolExecute for Launch {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        Ok(format!("{} is up", self.rocket))
    }
}

/// Text and an image
#[derive(Tool)]
struct Image {}

#[async_trait]
impl ToolExecute for Image {
    type Output = ToolOutput;

    async fn execute(&self) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::image("image/png", b"\x89PNG").with("an image"))
    }
}
