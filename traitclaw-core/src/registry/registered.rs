use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::schema::{InvalidSchema, Schema, check_limits};
use crate::{ArgumentError, ErasedTool, Memo, PreparedCall, ToolContext, ToolDefinition};

/// A tool as a registry holds it: with its definition, enabled flag and timeout. Cheap to clone.
#[derive(Clone)]
pub struct RegisteredTool {
    shared: Arc<Shared<dyn ErasedTool>>,
    enabled: bool,
    timeout: Option<Duration>,
}

struct Shared<T: ?Sized> {
    definition: ToolDefinition,
    schema: OnceLock<Result<Box<Schema>, InvalidSchema>>,
    memo: Arc<Memo>,
    tool: T,
}

impl RegisteredTool {
    /// An enabled tool with the timeout that it declares.
    pub fn new(tool: impl ErasedTool) -> Self {
        let definition = tool.definition();
        let timeout = definition.policy.timeout;
        Self {
            shared: Arc::new(Shared {
                definition,
                schema: OnceLock::new(),
                memo: Arc::default(),
                tool,
            }),
            enabled: true,
            timeout,
        }
    }

    /// The same tool, switched on or off.
    pub fn with_enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    /// The same tool with another timeout.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.shared.definition.name
    }

    /// What the model and the loop know of the tool.
    pub fn definition(&self) -> &ToolDefinition {
        &self.shared.definition
    }

    /// Whether it is offered to the model and can be called.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// How long a call may take, if the tool or its registry says.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    pub(crate) fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let Shared { definition, schema, memo, tool } = &*self.shared;
        cx.set_tool_memo(memo);
        if tool.decodes_strictly() {
            check_limits(arguments)?;
            // serde would also fill a struct from an array, by position.
            if arguments.trim_start().starts_with('{')
                && let Ok(call) = tool.prepare(arguments, cx)
            {
                return Ok(call);
            }
        }
        match schema.get_or_init(|| Schema::parse(&definition.input_schema).map(Box::new)) {
            Ok(schema) => tool.prepare(&schema.accept(arguments)?, cx),
            Err(error) => Err(error.clone().into()),
        }
    }
}

impl fmt::Debug for RegisteredTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
