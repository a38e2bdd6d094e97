//! Tool and output schemas in a provider's dialect.

use std::sync::Arc;

use traitclaw_core::schema::{Budget, Dialect, Rewritten};
use traitclaw_core::{ModelError, ModelRequest, ToolDefinition};

use crate::error::unsupported;

pub(crate) fn tool(
    tool: &ToolDefinition,
    dialect: Dialect,
    budget: &mut Budget,
) -> Result<Rewritten, ModelError> {
    dialect.rewrite_within(tool, budget).map_err(unsupported)
}

pub(crate) fn openai_tool(
    definition: &ToolDefinition,
    strict: bool,
) -> Result<Rewritten, ModelError> {
    let dialect = if strict { Dialect::OpenAiStrict } else { Dialect::Compatible };
    tool(definition, dialect, &mut Budget::default())
}

/// The request's output schema, if it has one, and what that leaves of the limits on strictness.
pub(crate) struct Output {
    pub(crate) name: String,
    pub(crate) schema: Rewritten,
    pub(crate) budget: Budget,
}

/// Rewrites the output schema once for a run.
pub(crate) fn output(
    request: &ModelRequest<'_>,
    dialect: Dialect,
) -> Result<Option<Arc<Output>>, ModelError> {
    let Some(output) = &request.settings.output_schema else { return Ok(None) };
    let rewrite = || {
        let (name, mut budget) = (super::pieces::name(&output.name), Budget::default());
        let schema = dialect.rewrite_output(&name, &output.schema, &mut budget);
        Ok(Some(Arc::new(Output {
            schema: schema.map_err(unsupported)?,
            name: name.into(),
            budget,
        })))
    };
    match request.memo {
        Some(memo) => memo.get_or_insert_with(dialect as u64, rewrite),
        None => rewrite(),
    }
}

impl Output {
    /// Writes the fields that both of OpenAI's protocols want.
    pub(crate) fn write_for_openai(&self, out: &mut super::Json) {
        out.field("name", &self.name).field("strict", &self.schema.strict);
        out.next(r#""schema":"#).raw(&self.schema.text);
    }
}
