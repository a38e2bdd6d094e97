//! The settings and server tools of a request.

use traitclaw_core::schema::Dialect;
use traitclaw_core::{
    Effort, ModelError, ModelRequest, Settings, ToolChoice, WebFetchTool, WebSearchTool,
};

use super::Gemini;
use crate::wire::{Json, effort_name, schemas};

impl Gemini {
    pub(super) fn check_settings(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        let settings = &*request.settings;
        let fetch = settings.web_fetch.as_ref().is_some_and(|t| *t != WebFetchTool::new());
        let search = settings.web_search.as_ref().is_some_and(|t| *t != WebSearchTool::new());
        let always_thinks = self.target.info.name.contains("-pro");
        self.target.refuse(&[
            (fetch, "web_fetch's max_uses, allowed_domains, blocked_domains or max_content_tokens"),
            (search, "web_search's max_uses, allowed_domains, blocked_domains or user_location"),
            (self.is_old && mixes_tools(request), "web_search or web_fetch beside other tools"),
            (
                always_thinks && settings.reasoning == Some(Effort::None),
                "a reasoning effort of none",
            ),
        ])
    }

    pub(super) fn write_options(
        &self,
        request: &ModelRequest<'_>,
        out: &mut Json,
    ) -> Result<(), ModelError> {
        tool_config(request, out);
        let settings = &*request.settings;
        out.next(r#""generationConfig":{"#).optional("maxOutputTokens", settings.max_output_tokens);
        out.optional("temperature", settings.temperature).optional("topP", settings.top_p);
        // Gemini's seed is a signed 32-bit number.
        out.optional("seed", settings.seed.map(|seed| seed % (1 << 31)));
        out.list("stopSequences", &settings.stop_sequences);
        if let Some(effort) = settings.reasoning {
            out.next(r#""thinkingConfig":{"#).field("includeThoughts", &(effort != Effort::None));
            match (self.is_old, effort) {
                (true, effort) => out.field("thinkingBudget", &budget(effort)),
                (false, Effort::None) => out.field("thinkingLevel", "minimal"),
                (false, effort) => out.field("thinkingLevel", effort_name(effort)),
            };
            out.raw("}");
        }
        if let Some(output) = schemas::output(request, Dialect::Gemini)? {
            let openapi = output.schema.openapi;
            out.field("responseMimeType", "application/json");
            out.next(if openapi { r#""responseSchema":"# } else { r#""responseJsonSchema":"# });
            out.raw(&output.schema.text);
        }
        out.raw("}");
        Ok(())
    }
}

fn mixes_tools(request: &ModelRequest<'_>) -> bool {
    let settings = &request.settings;
    (settings.web_fetch.is_some() || settings.web_search.is_some()) && !request.tools.is_empty()
}

fn tool_config(request: &ModelRequest<'_>, out: &mut Json) {
    let (mode, only) = match &request.tool_choice {
        _ if request.tools.is_empty() => return,
        ToolChoice::Auto if !mixes_tools(request) => return,
        ToolChoice::Auto => (None, None),
        ToolChoice::None => (Some("NONE"), None),
        ToolChoice::Required => (Some("ANY"), None),
        ToolChoice::Tool(name) => (Some("ANY"), Some([name])),
    };
    out.next(r#""toolConfig":{"#);
    out.optional("includeServerSideToolInvocations", mixes_tools(request).then_some(true));
    if let Some(mode) = mode {
        out.next(r#""functionCallingConfig":{"#).field("mode", mode);
        out.optional("allowedFunctionNames", only).raw("}");
    }
    out.raw("}");
}

fn budget(effort: Effort) -> u32 {
    match effort {
        Effort::None => 0,
        Effort::Low => 1024,
        Effort::Medium => 8192,
        _ => 24_576,
    }
}

pub(super) fn server_tools(settings: &Settings, out: &mut Json) {
    if settings.web_search.is_some() {
        out.next(r#"{"googleSearch":{}}"#);
    }
    if settings.web_fetch.is_some() {
        out.next(r#"{"urlContext":{}}"#);
    }
}
