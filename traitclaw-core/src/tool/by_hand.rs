use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::schema::{SchemaSource, decode, to_text};
use crate::{
    ArgumentError, ErasedTool, IntoToolOutput, PreparedCall, ToolContext, ToolDefinition,
    ToolError, ToolOutput, ToolPolicy,
};

/// A tool written by hand, with its schema and arguments as JSON values.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// 1 to 64 letters, digits, `_` or `-`.
    fn name(&self) -> &str;

    /// What the tool does, for the model.
    fn description(&self) -> &str;

    /// The JSON Schema of its arguments.
    fn input_schema(&self) -> Value;

    /// How it may be run.
    fn policy(&self) -> ToolPolicy {
        ToolPolicy::new()
    }

    /// Whether null for an optional field means the same as leaving it out: see
    /// [`ToolDefinition::null_is_absent`].
    fn null_is_absent(&self) -> bool {
        false
    }

    /// Runs one call. The arguments fit the schema.
    async fn execute(
        &self, // Put `#[async_trait]` on your `impl`.
        arguments: Value,
        cx: &ToolContext,
    ) -> Result<ToolOutput, ToolError>;
}

/// A tool whose arguments are a type of their own, with a schema from schemars.
#[async_trait]
pub trait SchemaTool: Send + Sync + 'static {
    /// The arguments.
    type Input: JsonSchema + DeserializeOwned + Send;
    /// 1 to 64 letters, digits, `_` or `-`.
    const NAME: &'static str;
    /// What the tool does, for the model.
    const DESCRIPTION: &'static str;
    /// How it may be run.
    const POLICY: ToolPolicy = ToolPolicy::new();

    /// Runs one call.
    async fn handle(
        &self, // Put `#[async_trait]` on your `impl`.
        input: Self::Input,
        cx: &ToolContext,
    ) -> Result<ToolOutput, ToolError>;
}

#[async_trait]
#[diagnostic::do_not_recommend]
impl<T: SchemaTool> Tool for T {
    fn name(&self) -> &str {
        T::NAME
    }

    fn description(&self) -> &str {
        T::DESCRIPTION
    }

    fn input_schema(&self) -> Value {
        schemars::schema_for!(T::Input).to_value()
    }

    fn policy(&self) -> ToolPolicy {
        T::POLICY
    }

    fn null_is_absent(&self) -> bool {
        true
    }

    async fn execute(&self, arguments: Value, cx: &ToolContext) -> Result<ToolOutput, ToolError> {
        let schema =
            SchemaSource::Function(|| schemars::schema_for!(T::Input).as_value().to_string());
        let input = decode(&arguments.to_string(), schema, cx.tool_memo())?;
        self.handle(input, cx).await
    }
}

#[diagnostic::do_not_recommend]
impl<T: Tool + ?Sized> ErasedTool for T {
    fn definition(&self) -> ToolDefinition {
        let (name, description) = (self.name().to_owned(), self.description().to_owned());
        let schema = to_text(&self.input_schema());
        ToolDefinition {
            policy: self.policy(),
            null_is_absent: self.null_is_absent(),
            ..ToolDefinition::new(name, description, schema)
        }
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        let (arguments, cx) = (serde_json::from_str(arguments)?, cx.clone());
        Ok(Box::new(async move { self.execute(arguments, &cx).await?.into_tool_output() }))
    }
}
