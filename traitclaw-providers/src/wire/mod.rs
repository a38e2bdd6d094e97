//! The four protocols. Each says how a request is written and a reply is read, and does no I/O.

pub(crate) mod anthropic;
pub(crate) mod body;
mod call_ids;
pub(crate) mod chat;
pub(crate) mod fault;
pub(crate) mod gemini;
mod json;
mod pieces;
pub(crate) mod reader;
pub(crate) mod responses;
mod schemas;
mod sse;
mod stencil;

use call_ids::CallIds;
use json::Json;
use reader::Reader;
use traitclaw_core::{
    Effort, Message, ModelError, ModelInfo, ModelRequest, Part, Settings, ToolChoice, WebSearchTool,
};

use crate::error::unsupported;
use crate::presets::Quirks;

/// The model that requests are written for.
pub(crate) struct Target {
    pub(crate) info: ModelInfo,
    /// Marks the native state of this provider's replies, so that no other is sent it.
    pub(crate) origin: String,
    pub(crate) quirks: Quirks,
    pub(crate) strict_tools: bool,
    pub(crate) prompt_caching: bool,
    /// The user's own fields for every request.
    pub(crate) extra_fields: serde_json::Map<String, serde_json::Value>,
    /// The user's own entries for the list of tools.
    pub(crate) extra_tools: Vec<serde_json::Value>,
}

impl Target {
    /// Fails with the first of these options that is in use.
    fn refuse(&self, options: &[(bool, &str)]) -> Result<(), ModelError> {
        match options.iter().find(|(used, _)| *used) {
            Some((_, option)) => Err(unsupported(format!(
                "{} cannot honour {option}; leave it out or use another model",
                self.info
            ))),
            None => Ok(()),
        }
    }
}

/// How one protocol writes a request. [`body`] calls these in order, and keeps what they write.
pub(crate) trait Protocol: Send + Sync + 'static {
    type Reader: Reader;

    fn target(&self) -> &Target;

    /// What follows the base URL.
    fn path(&self, stream: bool) -> String;

    /// Refuses the settings that the model cannot honour.
    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError>;

    /// Writes the client's tools as elements of `tools`. They are kept with the `ToolSet`, so they
    /// may depend only on it, `tool_search`, `output_schema`, `strict_tools` and `prompt_caching`.
    fn tools(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError>;

    /// Writes the provider's tools as elements of `tools`.
    fn server_tools(&self, settings: &Settings, out: &mut Json);

    /// Writes the model's name and the instructions, and opens the list of messages.
    fn open(&self, instructions: &str, out: &mut Json);

    /// Writes the results and prompts that lie between two turns of the model.
    fn user_turn(
        &self,
        turn: &[Message],
        ids: &mut CallIds,
        out: &mut Json,
    ) -> Result<(), ModelError>;

    /// Writes a turn of the model that has something to say.
    fn model_turn<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        ids: &mut CallIds,
        out: &mut Json,
    );

    /// Writes the remaining fields, which may differ from request to request.
    fn options(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError>;
}

/// The request's choice, which providers refuse where it offers no tool.
fn tool_choice<'a>(request: &'a ModelRequest<'_>) -> &'a ToolChoice {
    let has_server_tool =
        request.settings.web_search.is_some() || request.settings.web_fetch.is_some();
    if request.tools.is_empty() && !has_server_tool {
        &ToolChoice::Auto
    } else {
        &request.tool_choice
    }
}

fn is_deferred(request: &ModelRequest<'_>, tool: &str) -> bool {
    request.settings.tool_search.as_ref().is_some_and(|search| search.defers(tool))
}

/// Writes the field that Anthropic and OpenAI have alike.
fn user_location(search: &WebSearchTool, out: &mut Json) {
    let Some(place) = &search.user_location else { return };
    out.next(r#""user_location":{"type":"approximate""#).optional("city", place.city.as_ref());
    out.optional("region", place.region.as_ref()).optional("country", place.country.as_ref());
    out.optional("timezone", place.timezone.as_ref()).raw("}");
}

fn effort_name(effort: Effort) -> &'static str {
    match effort {
        Effort::None => "none",
        Effort::Low => "low",
        Effort::Medium => "medium",
        _ => "high",
    }
}
