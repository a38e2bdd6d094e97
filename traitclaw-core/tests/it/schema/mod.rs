mod corpus;
mod derived;
mod dialects;
mod faults;
mod generate;
mod properties;
mod provider_rules;
mod repair;
mod typed_output;

use std::sync::Arc;

use serde_json::Value;
use traitclaw_core::driver::Gate;
use traitclaw_core::schema::{Dialect, Rewritten};
use traitclaw_core::{ErasedTool, RegisteredTool, ToolCall, ToolDefinition, ToolSet};

/// The schema as it is sent, which is checked against the provider's rules on the way.
#[track_caller]
fn rewrite(dialect: Dialect, tool: &ToolDefinition) -> (Value, Rewritten) {
    let rewritten = dialect.rewrite(tool).unwrap_or_else(|e| panic!("{e}\n{}", tool.input_schema));
    let sent = serde_json::from_str(&rewritten.text).unwrap();
    if let Err(rule) = provider_rules::check(dialect, &rewritten, &sent) {
        panic!("{dialect}: {rule}\nfrom {}\nsent {}", tool.input_schema, rewritten.text);
    }
    (sent, rewritten)
}

fn definition(schema: impl ToString) -> ToolDefinition {
    ToolDefinition::new("sample", "A sample", schema.to_string())
}

/// The text of a call's result, or of its error.
async fn call(tool: impl ErasedTool, arguments: &str) -> Result<String, String> {
    let tool = RegisteredTool::new(tool);
    let call = ToolCall::new("c1", tool.name(), arguments);
    let result = Arc::new(Gate::default()).call_now(&ToolSet::from_iter([tool]), call).await;
    if result.is_error() { Err(result.text().into()) } else { Ok(result.text().into()) }
}
