use traitclaw_core::schema::Dialect;
use traitclaw_core::{
    Effort, Message, ModelError, ModelRequest, Part, PartKind, Settings, ToolChoice,
};

use super::Responses;
use super::reply::ResponsesReader;
use crate::wire::pieces::{self, Piece};
use crate::wire::{
    CallIds, Json, Protocol, Target, effort_name, is_deferred, schemas, tool_choice, user_location,
};

const MAX_ID_BYTES: usize = 64;
const MIN_OUTPUT_TOKENS: u32 = 16;

impl Protocol for Responses {
    type Reader = ResponsesReader;

    fn target(&self) -> &Target {
        &self.0
    }

    fn path(&self, _stream: bool) -> String {
        "/responses".into()
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        let settings = &*request.settings;
        let (search, plain) = (settings.web_search.as_ref(), self.0.quirks.plain_search);
        self.0.refuse(&[
            (settings.seed.is_some(), "seed"),
            (!settings.stop_sequences.is_empty(), "stop_sequences"),
            (
                settings.max_output_tokens.is_some_and(|max| max < MIN_OUTPUT_TOKENS),
                "max_output_tokens below 16",
            ),
            (settings.web_fetch.is_some(), "web_fetch (its web_search opens pages too)"),
            (search.is_some_and(|s| !s.blocked_domains.is_empty()), "web_search's blocked_domains"),
            (search.is_some_and(|s| plain && s.max_uses.is_some()), "web_search's max_uses"),
            (
                search.is_some_and(|s| plain && s.user_location.is_some()),
                "web_search's user_location",
            ),
        ])
    }

    fn tools(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        let mut any_deferred = false;
        for tool in request.tools.definitions() {
            let schema = schemas::openai_tool(tool, self.0.strict_tools)?;
            let deferred = is_deferred(request, &tool.name);
            any_deferred |= deferred;
            out.next(r#"{"type":"function""#).field("name", &tool.name);
            out.field("description", &tool.description).next(r#""parameters":"#).raw(&schema.text);
            // Left out, `strict` would be on.
            out.field("strict", &schema.strict).optional("defer_loading", deferred.then_some(true));
            out.raw("}");
        }
        // OpenAI refuses a search with nothing to find.
        if any_deferred {
            out.next(r#"{"type":"tool_search"}"#);
        }
        Ok(())
    }

    fn server_tools(&self, settings: &Settings, out: &mut Json) {
        let Some(search) = &settings.web_search else { return };
        out.next(r#"{"type":"web_search""#);
        if !search.allowed_domains.is_empty() {
            out.next(r#""filters":{"#).field("allowed_domains", &search.allowed_domains).raw("}");
        }
        user_location(search, out);
        out.raw("}");
    }

    fn open(&self, instructions: &str, out: &mut Json) {
        out.field("model", &self.0.info.name);
        out.optional("instructions", Some(instructions).filter(|text| !text.is_empty()));
        out.next(r#""input":["#);
    }

    fn user_turn(
        &self,
        turn: &[Message],
        ids: &mut CallIds,
        out: &mut Json,
    ) -> Result<(), ModelError> {
        for result in pieces::results(turn) {
            out.next(r#"{"type":"function_call_output""#).field("call_id", ids.result(result));
            let text = pieces::marked_text(result, &self.0);
            let media: Vec<_> = pieces::result_media(result, &self.0).collect();
            if media.is_empty() {
                out.field("output", &text);
            } else {
                let text = (!text.is_empty()).then_some(Piece::Text(text));
                content(text.into_iter().chain(media), out.next(r#""output":"#));
            }
            out.raw("}");
        }
        let said = pieces::of_prompts(turn, &self.0)?;
        if said.iter().any(Piece::is_media) {
            content(said, out.next(r#"{"role":"user","content":"#));
            out.raw("}");
        } else if !said.is_empty() {
            out.next(r#"{"role":"user""#).field("content", &pieces::join(said, "\n\n")).raw("}");
        }
        Ok(())
    }

    fn model_turn<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        ids: &mut CallIds,
        out: &mut Json,
    ) {
        for part in pieces::calls_last(parts, &self.0.origin) {
            match (&part.kind, part.native_for(&self.0.origin)) {
                (PartKind::Call(call), own) => {
                    let id = ids.call(call, call.id.len() <= MAX_ID_BYTES);
                    out.next(r#"{"type":"function_call""#).field("call_id", id);
                    out.field("name", &pieces::name(&call.name));
                    out.field("arguments", call.replay_arguments()).splice(own).raw("}");
                }
                (PartKind::Text(text) | PartKind::Refusal(text), own @ Some(_)) => {
                    out.next(r#"{"type":"message","role":"assistant""#).splice(own);
                    match part.kind {
                        PartKind::Refusal(_) => {
                            out.next(r#""content":[{"type":"refusal","refusal":"#)
                        }
                        _ => {
                            out.next(r#""content":[{"type":"output_text","annotations":[],"text":"#)
                        }
                    };
                    out.value(text).raw("}]}");
                }
                (PartKind::Reasoning(_) | PartKind::Opaque, Some(item)) => _ = out.next(item),
                _ => {
                    let Some(text) = pieces::words(part) else { continue };
                    out.next(r#"{"type":"message","role":"assistant""#)
                        .field("content", text)
                        .raw("}");
                }
            }
        }
    }

    fn options(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        let settings = &*request.settings;
        out.field("store", &false).optional("stream", request.stream.then_some(true));
        // Models from before reasoning refuse to be asked for it.
        if !["gpt-3", "gpt-4"].iter().any(|old| self.0.info.name.contains(old)) {
            out.next(r#""include":["reasoning.encrypted_content"]"#);
        }
        out.optional("max_output_tokens", settings.max_output_tokens);
        out.optional("temperature", settings.temperature).optional("top_p", settings.top_p);
        out.optional("max_tool_calls", settings.web_search.as_ref().and_then(|s| s.max_uses));
        match tool_choice(request) {
            ToolChoice::Auto => &mut *out,
            ToolChoice::None => out.field("tool_choice", "none"),
            ToolChoice::Required => out.field("tool_choice", "required"),
            ToolChoice::Tool(name) => {
                out.next(r#""tool_choice":{"type":"function""#).field("name", name).raw("}")
            }
        };
        if let Some(effort) = settings.reasoning {
            out.next(r#""reasoning":{"#).field("effort", effort_name(effort));
            out.optional("summary", (effort != Effort::None).then_some("auto")).raw("}");
        }
        if let Some(output) = schemas::output(request, Dialect::OpenAiStrict)? {
            output.write_for_openai(out.next(r#""text":{"format":{"type":"json_schema""#));
            out.raw("}}");
        }
        Ok(())
    }
}

fn content<'a>(pieces: impl IntoIterator<Item = Piece<'a>>, out: &mut Json) {
    out.raw("[");
    for piece in pieces {
        match piece {
            Piece::Text(text) => out.next(r#"{"type":"input_text""#).field("text", &text),
            Piece::Image(image) => {
                out.next(r#"{"type":"input_image","detail":"auto","image_url":"#).data_url(image)
            }
            Piece::Pdf(pdf) => out
                .next(r#"{"type":"input_file","filename":"document.pdf","file_data":"#)
                .data_url(pdf),
        };
        out.raw("}");
    }
    out.raw("]");
}
