//! The settings and server tools of a request.

use traitclaw_core::schema::Dialect;
use traitclaw_core::{Effort, ModelError, ModelRequest, SearchMethod, Settings, ToolChoice};

use super::Anthropic;
use crate::wire::{Json, effort_name, schemas, tool_choice, user_location};

const MIN_THINKING_BUDGET: u32 = 1024;

impl Anthropic {
    pub(super) fn check_settings(&self, settings: &Settings) -> Result<(), ModelError> {
        let fetch = settings.web_fetch.iter().map(|t| (&t.allowed_domains, &t.blocked_domains));
        let search = settings.web_search.iter().map(|t| (&t.allowed_domains, &t.blocked_domains));
        let both_lists = fetch.chain(search).any(|(a, b)| !a.is_empty() && !b.is_empty());
        let thinks = effort(settings).is_some();
        let no_room = !self.thinks_adaptively() && self.max_tokens(settings) <= MIN_THINKING_BUDGET;
        self.target.refuse(&[
            (settings.seed.is_some(), "seed"),
            (both_lists, "allowed_domains together with blocked_domains"),
            (
                thinks && settings.temperature.is_some_and(|t| t != 1.0),
                "temperature with reasoning",
            ),
            (thinks && no_room, "reasoning within 1,024 output tokens"),
        ])
    }

    pub(super) fn write_options(
        &self,
        request: &ModelRequest<'_>,
        out: &mut Json,
    ) -> Result<(), ModelError> {
        let settings = &*request.settings;
        let (choice, effort) = (tool_choice(request), effort(settings));
        let output = schemas::output(request, Dialect::AnthropicStrict)?;
        let is_forced = matches!(choice, ToolChoice::Required | ToolChoice::Tool(_));
        self.target.refuse(&[
            (is_forced && effort.is_some(), "a forced tool choice with reasoning"),
            (output.as_ref().is_some_and(|o| !o.schema.strict), "this output schema natively"),
        ])?;

        let max_tokens = self.max_tokens(settings);
        out.field("max_tokens", &max_tokens).optional("stream", request.stream.then_some(true));
        out.optional("temperature", settings.temperature).optional("top_p", settings.top_p);
        out.list("stop_sequences", &settings.stop_sequences);
        match choice {
            ToolChoice::Auto => &mut *out,
            ToolChoice::None => out.next(r#""tool_choice":{"type":"none"}"#),
            ToolChoice::Required => out.next(r#""tool_choice":{"type":"any"}"#),
            ToolChoice::Tool(name) => {
                out.next(r#""tool_choice":{"type":"tool""#).field("name", name).raw("}")
            }
        };
        match settings.reasoning {
            None => &mut *out,
            Some(Effort::None) => out.next(r#""thinking":{"type":"disabled"}"#),
            Some(_) if self.thinks_adaptively() => out.next(r#""thinking":{"type":"adaptive"}"#),
            Some(effort) => {
                let budget = budget(effort).min(max_tokens / 2).max(MIN_THINKING_BUDGET);
                out.next(r#""thinking":{"type":"enabled""#).field("budget_tokens", &budget).raw("}")
            }
        };
        let effort = effort.filter(|_| self.thinks_adaptively());
        if effort.is_some() || output.is_some() {
            out.next(r#""output_config":{"#).optional("effort", effort.map(effort_name));
            if let Some(output) = output {
                out.next(r#""format":{"type":"json_schema","schema":"#);
                out.raw(&output.schema.text).raw("}");
            }
            out.raw("}");
        }
        // At the top level it marks the last block, so no message changes from turn to turn.
        self.mark_for_cache(out);
        Ok(())
    }

    pub(super) fn mark_for_cache(&self, out: &mut Json) {
        if self.target.prompt_caching {
            out.next(r#""cache_control":{"type":"ephemeral"}"#);
        }
    }

    fn thinks_adaptively(&self) -> bool {
        self.version >= Some((4, 6))
    }

    /// The protocol requires a limit. The default is one that the model's generation allows.
    fn max_tokens(&self, settings: &Settings) -> u32 {
        settings.max_output_tokens.unwrap_or(match self.version {
            Some(version) if version >= (3, 7) => 32_000,
            Some((3, 0)) => 4096,
            _ => 8192,
        })
    }
}

fn effort(settings: &Settings) -> Option<Effort> {
    settings.reasoning.filter(|effort| *effort != Effort::None)
}

fn budget(effort: Effort) -> u32 {
    match effort {
        Effort::Low => 2048,
        Effort::Medium => 8192,
        _ => 16_000,
    }
}

/// The oldest version of each tool, which every model that has the tool takes.
pub(super) fn server_tools(settings: &Settings, out: &mut Json) {
    if let Some(fetch) = &settings.web_fetch {
        out.next(r#"{"type":"web_fetch_20250910","name":"web_fetch","citations":{"enabled":"#);
        // Anthropic refuses citations of documents together with an output schema.
        out.value(&settings.output_schema.is_none()).raw("}").optional("max_uses", fetch.max_uses);
        out.list("allowed_domains", &fetch.allowed_domains);
        out.list("blocked_domains", &fetch.blocked_domains);
        out.optional("max_content_tokens", fetch.max_content_tokens).raw("}");
    }
    if let Some(search) = &settings.web_search {
        out.next(r#"{"type":"web_search_20250305","name":"web_search""#);
        out.optional("max_uses", search.max_uses).list("allowed_domains", &search.allowed_domains);
        user_location(search, out.list("blocked_domains", &search.blocked_domains));
        out.raw("}");
    }
    if let Some(search) = &settings.tool_search {
        let name = match search.method {
            SearchMethod::Regex => "tool_search_tool_regex",
            SearchMethod::Bm25 => "tool_search_tool_bm25",
        };
        out.next("{").field("type", &format_args!("{name}_20251119")).field("name", name).raw("}");
    }
}
