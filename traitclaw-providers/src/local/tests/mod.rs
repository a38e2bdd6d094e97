mod download;
mod files;
mod prompts;
mod real;
mod replies;
mod tiny;

use std::borrow::Cow;

use serde_json::{Value, json};
use traitclaw_core::{
    ArgumentError, ErasedTool, Message, Model, ModelError, ModelRequest, PreparedCall,
    RegisteredTool, Reply, ToolContext, ToolDefinition, ToolSet,
};

use super::LocalModel;

/// A tool that is offered and never run.
struct Offered(ToolDefinition);

impl ErasedTool for Offered {
    fn definition(&self) -> ToolDefinition {
        self.0.clone()
    }

    fn prepare(
        &self,
        _: &str,
        _: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        unreachable!("a model runs no tools")
    }
}

fn tool(name: &'static str, description: &'static str, schema: Value) -> RegisteredTool {
    RegisteredTool::new(Offered(ToolDefinition::new(name, description, schema.to_string())))
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// A request for a short reply.
fn request(messages: &[Message]) -> ModelRequest<'_> {
    let mut request = ModelRequest::new(messages);
    request.settings.to_mut().max_output_tokens = Some(16);
    request
}

fn offering(
    messages: &[Message],
    tools: impl IntoIterator<Item = RegisteredTool>,
) -> ModelRequest<'_> {
    let mut request = ModelRequest::new(messages);
    request.tools = Cow::Owned(ToolSet::from_iter(tools));
    request
}

async fn ask(model: &LocalModel, request: &ModelRequest<'_>) -> Result<Reply, ModelError> {
    model.reply(request, &mut |_| {}).await
}

async fn greet(model: &LocalModel) -> Result<Reply, ModelError> {
    ask(model, &request(&[Message::user("Good morning")])).await
}
