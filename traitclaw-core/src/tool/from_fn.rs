use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use crate::{
    ArgumentError, ErasedTool, IntoToolOutput, PreparedCall, ToolContext, ToolDefinition,
    ToolError, ToolPolicy,
};

/// A tool made at run time from a name, a schema and a closure.
///
/// Each call is repaired and checked against the schema before the closure sees it.
///
/// ```
/// use traitclaw_core::{DynamicRegistry, FnTool, serde_json::json};
///
/// let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
/// let greet = FnTool::new("greet", "Greets someone", schema, |arguments, _cx| async move {
///     Ok(format!("Hello, {}", arguments["name"]))
/// });
/// DynamicRegistry::new().register(greet);
/// ```
pub struct FnTool {
    definition: ToolDefinition,
    prepare: Box<Prepare>,
}

type Prepare = dyn Fn(Value, ToolContext) -> Box<dyn PreparedCall> + Send + Sync;

impl FnTool {
    /// A tool with the default [`ToolPolicy`]. `run` may return anything that a derived tool may.
    pub fn new<Run, Running, Output>(
        name: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
        schema: Value,
        run: Run,
    ) -> Self
    where
        Run: Fn(Value, ToolContext) -> Running + Send + Sync + 'static,
        Running: Future<Output = Result<Output, ToolError>> + Send,
        Output: IntoToolOutput,
    {
        let definition = ToolDefinition::new(name, description, crate::schema::to_text(&schema));
        Self::from_definition(definition, run)
    }

    /// A tool whose schema is JSON text, in which the order of properties is kept.
    pub fn from_definition<Run, Running, Output>(definition: ToolDefinition, run: Run) -> Self
    where
        Run: Fn(Value, ToolContext) -> Running + Send + Sync + 'static,
        Running: Future<Output = Result<Output, ToolError>> + Send,
        Output: IntoToolOutput,
    {
        let run = std::sync::Arc::new(run);
        let prepare = move |arguments, cx| -> Box<dyn PreparedCall> {
            let run = run.clone();
            // Not even the closure's first line runs before the gate has allowed the call.
            Box::new(async move { run(arguments, cx).await?.into_tool_output() })
        };
        Self { definition, prepare: Box::new(prepare) }
    }

    /// Sets how the tool may be run.
    pub fn policy(mut self, policy: ToolPolicy) -> Self {
        self.definition.policy = policy;
        self
    }
}

#[diagnostic::do_not_recommend]
impl ErasedTool for FnTool {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        Ok((self.prepare)(serde_json::from_str(arguments)?, cx.clone()))
    }
}

impl fmt::Debug for FnTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FnTool").field(&self.definition.name).finish()
    }
}
