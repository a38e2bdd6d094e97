//! `#[derive(Tool)]`, `#[derive(Param)]` and `#[tool_fn]`, through the gate.

mod agreement;
mod constraints;
mod enums;
mod faults;
mod flattened_options;
mod foreign;
mod forms;
mod functions;
mod kept_schemas;
mod lost_values;
mod options;
mod outputs;
mod samples;
mod serde_attributes;
mod stray_keys;
mod untagged;
mod untagged_at_run_time;

use serde_json::Value;
use traitclaw_core::{ErasedTool, StaticRegistry, ToolContext, ToolRegistry};

/// Makes each tool answer with its own `Debug` text.
macro_rules! echo {
    ($($tool:ty),*) => {$(
        #[traitclaw_core::async_trait]
        impl traitclaw_core::ToolExecute for $tool {
            type Output = String;

            async fn execute(&self) -> Result<String, traitclaw_core::ToolError> {
                Ok(format!("{self:?}"))
            }
        }
    )*};
}
use echo;

/// The text of the result, or of the error, that the model would get.
async fn call(tool: impl ErasedTool, arguments: Value) -> Result<String, String> {
    let name = tool.definition().name;
    let registry = StaticRegistry::new().tool(tool);
    let result = registry.execute(&name, arguments, &ToolContext::default()).await;
    let text = result.text().into_owned();
    if result.is_error() { Err(text) } else { Ok(text) }
}

/// Asserts that the call is refused with a message that has `word` in it.
async fn refused(tool: impl ErasedTool, arguments: Value, word: &str) {
    let message = call(tool, arguments).await.unwrap_err();
    assert!(message.contains(word), "`{word}` is not in: {message}");
}

/// The schema that the tool is registered with, checked against the meta-schema.
fn schema(tool: impl ErasedTool) -> Value {
    let schema = serde_json::from_str(&tool.definition().input_schema).unwrap();
    jsonschema::draft202012::meta::validate(&schema).unwrap();
    schema
}
