use traitclaw_core::schema::Dialect;
use traitclaw_core::{
    Message, ModelError, ModelRequest, Part, PartKind, Settings, ToolChoice, WebSearchTool,
};

use super::reply::ChatReader;
use super::{Chat, MAX_ID_BYTES, is_nine_alphanumerics};
use crate::wire::pieces::{self, Piece};
use crate::wire::{CallIds, Json, Protocol, Target, effort_name, schemas, tool_choice};

impl Protocol for Chat {
    type Reader = ChatReader;

    fn target(&self) -> &Target {
        &self.0
    }

    fn path(&self, _stream: bool) -> String {
        "/chat/completions".into()
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        let search = request.settings.web_search.as_ref();
        self.0.refuse(&[
            (request.settings.web_fetch.is_some(), "web_fetch"),
            (search.is_some() && !self.0.quirks.openrouter, "web_search"),
            (search.is_some_and(|s| *s != WebSearchTool::new()), "options of web_search"),
        ])
    }

    fn tools(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        for tool in request.tools.definitions() {
            let schema = schemas::openai_tool(tool, self.0.strict_tools)?;
            out.next(r#"{"type":"function","function":{"#).field("name", &tool.name);
            out.field("description", &tool.description).next(r#""parameters":"#).raw(&schema.text);
            out.optional("strict", schema.strict.then_some(true)).raw("}}");
        }
        Ok(())
    }

    fn server_tools(&self, settings: &Settings, out: &mut Json) {
        if settings.web_search.is_some() {
            out.next(r#"{"type":"openrouter:web_search"}"#);
        }
    }

    fn open(&self, instructions: &str, out: &mut Json) {
        out.field("model", &self.0.info.name).next(r#""messages":["#);
        if !instructions.is_empty() {
            out.raw(r#"{"role":"system","content":"#).value(instructions).raw("}");
        }
    }

    fn user_turn(
        &self,
        turn: &[Message],
        ids: &mut CallIds,
        out: &mut Json,
    ) -> Result<(), ModelError> {
        // A result can only be text, so its media goes in a user's message after all the results.
        let mut said = Vec::new();
        for result in pieces::results(turn) {
            let id = ids.result(result);
            let mut text = pieces::marked_text(result, &self.0);
            for (at, media) in pieces::result_media(result, &self.0).enumerate() {
                if at == 0 {
                    text += "\n(The attachments follow.)";
                    said.push(Piece::Text(format!("Attachments of call {id}:").into()));
                }
                said.push(media);
            }
            out.next(r#"{"role":"tool","tool_call_id":"#).value(id);
            out.raw(r#","content":"#).value(&text).raw("}");
        }
        let prompts = pieces::of_prompts(turn, &self.0)?;
        let said =
            if said.is_empty() { prompts } else { said.into_iter().chain(prompts).collect() };
        if said.is_empty() {
            return Ok(());
        }
        if self.0.quirks.mistral && pieces::results(turn).next().is_some() {
            // Mistral refuses a user's message straight after a result.
            out.next(r#"{"role":"assistant","content":"OK."}"#);
        }
        user_message(said, out);
        Ok(())
    }

    fn model_turn<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        ids: &mut CallIds,
        out: &mut Json,
    ) {
        let origin = &self.0.origin;
        let mut calls = parts.clone().filter_map(|part| Some((part, part.as_call()?))).peekable();
        out.next(r#"{"role":"assistant""#);
        assistant_content(parts.clone(), origin, out);

        let reasoning = parts.filter(|part| matches!(part.kind, PartKind::Reasoning(_)));
        let fields = reasoning.filter_map(|p| p.native_for(origin)).filter(|n| n.starts_with('{'));
        match fields.last() {
            None if self.0.quirks.calls_need_reasoning && calls.peek().is_some() => {
                out.field("reasoning_content", "")
            }
            fields => out.splice(fields),
        };

        if calls.peek().is_some() {
            out.next(r#""tool_calls":["#);
            for (part, call) in calls {
                let own = part.native_for(origin);
                let legal = match self.0.quirks.mistral {
                    true => is_nine_alphanumerics(&call.id),
                    false => own.is_some() || call.id.len() <= MAX_ID_BYTES,
                };
                out.next(r#"{"id":"#).value(ids.call(call, legal));
                out.raw(r#","type":"function","function":{"name":"#)
                    .value(&pieces::name(&call.name));
                out.raw(r#","arguments":"#).value(call.replay_arguments());
                out.raw("}").splice(own).raw("}");
            }
            out.raw("]");
        }
        out.raw("}");
    }

    fn options(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        let (settings, quirks) = (&*request.settings, &self.0.quirks);
        if request.stream {
            out.field("stream", &true);
            if !quirks.mistral {
                out.next(r#""stream_options":{"include_usage":true}"#);
            }
        }
        match tool_choice(request) {
            ToolChoice::Auto => &mut *out,
            ToolChoice::None => out.field("tool_choice", "none"),
            ToolChoice::Required => out.field("tool_choice", "required"),
            ToolChoice::Tool(name) => {
                out.next(r#""tool_choice":{"type":"function","function":{"name":"#);
                out.value(name).raw("}}")
            }
        };
        let limit =
            if quirks.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        out.optional(limit, settings.max_output_tokens).list("stop", &settings.stop_sequences);
        out.optional("temperature", settings.temperature).optional("top_p", settings.top_p);
        out.optional(if quirks.mistral { "random_seed" } else { "seed" }, settings.seed);
        match settings.reasoning.map(effort_name) {
            Some(effort) if quirks.openrouter => {
                out.next(r#""reasoning":{"#).field("effort", effort).raw("}")
            }
            effort => out.optional("reasoning_effort", effort),
        };
        if let Some(output) = schemas::output(request, Dialect::OpenAiStrict)? {
            out.next(r#""response_format":{"type":"json_schema","json_schema":{"#);
            output.write_for_openai(out);
            out.raw("}}");
        }
        if quirks.openrouter && self.0.prompt_caching && self.0.info.name.starts_with("anthropic/")
        {
            out.next(r#""cache_control":{"type":"ephemeral"}"#);
        }
        Ok(())
    }
}

fn user_message(said: Vec<Piece<'_>>, out: &mut Json) {
    out.next(r#"{"role":"user","content":"#);
    if !said.iter().any(Piece::is_media) {
        out.value(&pieces::join(said, "\n\n")).raw("}");
        return;
    }
    out.raw("[");
    for piece in said {
        match piece {
            Piece::Text(text) => out.next(r#"{"type":"text","text":"#).value(&text).raw("}"),
            Piece::Image(image) => {
                out.next(r#"{"type":"image_url","image_url":{"url":"#).data_url(image).raw("}}")
            }
            Piece::Pdf(pdf) => {
                out.next(r#"{"type":"file","file":{"filename":"document.pdf","file_data":"#);
                out.data_url(pdf).raw("}}")
            }
        };
    }
    out.raw("]}");
}

/// A string, unless the provider itself sent a list with more than text in it.
fn assistant_content<'a>(
    parts: impl Iterator<Item = &'a Part> + Clone,
    origin: &str,
    out: &mut Json,
) {
    let chunk = |part: &'a Part| part.native_for(origin).filter(|json| json.starts_with('['));
    if parts.clone().any(|part| chunk(part).is_some()) {
        out.next(r#""content":["#);
        for part in parts {
            match pieces::words(part) {
                Some(text) => out.next(r#"{"type":"text","text":"#).value(text).raw("}"),
                None => out.splice(chunk(part)),
            };
        }
        out.raw("]");
    } else {
        let text = pieces::join(parts.filter_map(pieces::words).map(|t| Piece::Text(t.into())), "");
        out.optional("content", Some(text).filter(|text| !text.is_empty()));
    }
}
