//! Rewriting runs in three passes: `inline` gives one spelling to all drafts and removes references,
//! `root` makes the root a plain object, and `lower` keeps to what one provider takes.

mod budget;
mod inline;
mod lower;
mod merge;
mod note;
mod nullable;
mod root;
mod rules;

use std::fmt;

pub use budget::{Budget, Cost};
use inline::{InlineError, References, inline, tidy_all};
use lower::Lowering;
use note::Notes;
pub use note::{Note, NoteKind};
use rules::Rules;

use super::json::Json;
use super::{InvalidSchema, Schema};
use crate::ToolDefinition;

/// The part of JSON Schema that one kind of provider takes.
///
/// What a dialect cannot say moves into the descriptions, and is still enforced on each call.
///
/// ```
/// use traitclaw_core::{ToolDefinition, schema::Dialect};
///
/// let schema = r#"{"type":"object","properties":{"limit":{"type":"integer"}}}"#;
/// let sent = Dialect::OpenAiStrict.rewrite(&ToolDefinition::new("search", "Searches", schema))?;
/// assert!(sent.strict && sent.text.contains(r#""required":["limit"]"#));
/// # Ok::<(), traitclaw_core::schema::SchemaError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// OpenAI without strict mode, and the servers that speak its protocols.
    Compatible,
    /// OpenAI's strict mode where the schema allows it, else [`Compatible`](Self::Compatible).
    OpenAiStrict,
    /// Anthropic without strict mode.
    Anthropic,
    /// Anthropic's strict mode where the schema allows it, else [`Anthropic`](Self::Anthropic).
    /// Its limits span a request: see [`Budget`].
    AnthropicStrict,
    /// Gemini. [`Rewritten::openapi`] says which field takes the text.
    Gemini,
    /// MCP's `tools/list`. The schema stays as it is, but for Rust's formats and a root that is no
    /// plain object.
    Mcp,
}

/// A schema in a dialect.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewritten {
    /// The schema as JSON text. Its root is an object, and properties keep their order.
    pub text: String,
    /// Whether it is to be sent with `strict: true`.
    pub strict: bool,
    /// Whether it is for Gemini's `parameters` and `responseSchema`. If not, it is for
    /// `parametersJsonSchema` and `responseJsonSchema`.
    pub openapi: bool,
    /// What it uses of the limits that span a request.
    pub cost: Cost,
    /// What was rewritten, and what the dialect cannot say.
    pub notes: Vec<Note>,
}

/// A tool's schema cannot be sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the tool `{tool}` cannot be offered in the {dialect} dialect: {cause}")]
pub struct SchemaError {
    tool: String,
    dialect: Dialect,
    cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Invalid(#[from] InvalidSchema),
    #[error(transparent)]
    Inline(#[from] InlineError),
}

impl SchemaError {
    /// The name of the tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[
        Self::Compatible,
        Self::OpenAiStrict,
        Self::Anthropic,
        Self::AnthropicStrict,
        Self::Gemini,
        Self::Mcp,
    ];

    /// A tool's input schema, as if it were alone in its request.
    pub fn rewrite(self, tool: &ToolDefinition) -> Result<Rewritten, SchemaError> {
        self.rewrite_within(tool, &mut Budget::default())
    }

    /// A tool's input schema. It is strict only if `budget` has room for it, which it then takes.
    pub fn rewrite_within(
        self,
        tool: &ToolDefinition,
        budget: &mut Budget,
    ) -> Result<Rewritten, SchemaError> {
        self.rewrite_text(&tool.name, &tool.input_schema, tool.null_is_absent, budget)
    }

    /// The schema of a typed output. Pass the model's reply through [`Schema::accept`].
    pub fn rewrite_output(
        self,
        name: &str,
        schema: &str,
        budget: &mut Budget,
    ) -> Result<Rewritten, SchemaError> {
        self.rewrite_text(name, schema, true, budget)
    }

    fn rewrite_text(
        self,
        name: &str,
        text: &str,
        null_is_absent: bool,
        budget: &mut Budget,
    ) -> Result<Rewritten, SchemaError> {
        let rewritten = Schema::parse(text)
            .map_err(Cause::from)
            .and_then(|schema| Ok(self.rewrite_schema(&schema, null_is_absent, budget)?));
        rewritten.map_err(|cause| SchemaError { tool: name.into(), dialect: self, cause })
    }

    fn rewrite_schema(
        self,
        schema: &Schema,
        null_is_absent: bool,
        budget: &mut Budget,
    ) -> Result<Rewritten, InlineError> {
        let mut notes = Notes::default();
        if self == Self::Mcp && root::is_plain_object(&schema.root) {
            return Ok(Rewritten::plain(&tidy_all(schema.root.clone()), notes));
        }
        let references =
            if self == Self::Gemini { References::Never } else { References::IfRecursive };
        let root = root::make_object(inline(schema, references, &mut notes)?, schema, &mut notes)?;
        let lower = |rules, notes| Lowering::run(schema, &root, rules, null_is_absent, notes);
        let (subset, general) = Rules::of(self);
        if let Some(rules) = subset {
            let (lowered, mut outcome) = lower(rules, notes.clone());
            let cost = Cost::of(self, &lowered);
            let obstacle = outcome.obstacle.take().or_else(|| budget.take(self, &lowered, cost));
            let Some(obstacle) = obstacle else {
                let plain = Rewritten::plain(&lowered, outcome.notes);
                return Ok(Rewritten {
                    strict: rules.closed,
                    openapi: !rules.closed,
                    cost,
                    ..plain
                });
            };
            notes.push(obstacle);
        }
        let (lowered, outcome) = lower(general, notes);
        Ok(Rewritten::plain(&lowered, outcome.notes))
    }
}

impl Rewritten {
    fn plain(schema: &Json, notes: Notes) -> Self {
        let (text, notes) = (schema.to_string(), notes.into_vec());
        Self { text, strict: false, openapi: false, cost: Cost::default(), notes }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Compatible => "compatible",
            Self::OpenAiStrict => "openai-strict",
            Self::Anthropic => "anthropic",
            Self::AnthropicStrict => "anthropic-strict",
            Self::Gemini => "gemini",
            Self::Mcp => "mcp",
        })
    }
}
