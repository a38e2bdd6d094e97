use traitclaw_core::schema::Dialect;
use traitclaw_core::{Message, ModelError, ModelRequest, Part, PartKind, Settings};

use super::reply::AnthropicReader;
use super::{Anthropic, options};
use crate::wire::pieces::{self, Piece};
use crate::wire::{CallIds, Json, Protocol, Target, is_deferred, schemas};

impl Protocol for Anthropic {
    type Reader = AnthropicReader;

    fn target(&self) -> &Target {
        &self.target
    }

    fn path(&self, _stream: bool) -> String {
        "/messages".into()
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        self.check_settings(&request.settings)
    }

    fn tools(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        let strict = self.target.strict_tools;
        let dialect = if strict { Dialect::AnthropicStrict } else { Dialect::Anthropic };
        let output = if strict { schemas::output(request, dialect)? } else { None };
        let mut budget = output.map(|output| output.budget.clone()).unwrap_or_default();
        let last_shown = request.tools.names().filter(|name| !is_deferred(request, name)).last();
        for tool in request.tools.definitions() {
            let schema = schemas::tool(tool, dialect, &mut budget)?;
            out.next("{").field("name", &tool.name).field("description", &tool.description);
            out.next(r#""input_schema":"#).raw(&schema.text);
            out.optional("strict", schema.strict.then_some(true));
            out.optional("defer_loading", is_deferred(request, &tool.name).then_some(true));
            if last_shown == Some(&tool.name) {
                self.mark_for_cache(out);
            }
            out.raw("}");
        }
        Ok(())
    }

    fn server_tools(&self, settings: &Settings, out: &mut Json) {
        options::server_tools(settings, out);
    }

    fn open(&self, instructions: &str, out: &mut Json) {
        out.field("model", &self.target.info.name);
        if !instructions.trim().is_empty() {
            out.next(r#""system":[{"type":"text""#).field("text", instructions);
            // So that other runs of the agent find the tools and instructions in the cache.
            self.mark_for_cache(out);
            out.raw("}]");
        }
        out.next(r#""messages":["#);
    }

    fn user_turn(
        &self,
        turn: &[Message],
        ids: &mut CallIds,
        out: &mut Json,
    ) -> Result<(), ModelError> {
        out.next(r#"{"role":"user","content":["#);
        for result in pieces::results(turn) {
            out.next(r#"{"type":"tool_result""#).field("tool_use_id", ids.result(result));
            out.optional("is_error", result.is_error().then_some(true)).next(r#""content":["#);
            let mut pieces = pieces::of_result(result, &self.target).peekable();
            if pieces.peek().is_none() {
                block(Piece::Text(pieces::NOTHING.into()), out);
            }
            pieces.for_each(|piece| block(piece, out));
            out.raw("]}");
        }
        pieces::of_prompts(turn, &self.target)?.into_iter().for_each(|piece| block(piece, out));
        out.raw("]}");
        Ok(())
    }

    fn model_turn<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        ids: &mut CallIds,
        out: &mut Json,
    ) {
        let origin = &self.target.origin;
        out.next(r#"{"role":"assistant","content":["#);
        for part in pieces::calls_last(parts, origin) {
            let own = part.native_for(origin);
            if let PartKind::Call(call) = &part.kind {
                let legal =
                    call.id.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
                out.next(r#"{"type":"tool_use""#).field("id", ids.call(call, legal));
                out.field("name", &pieces::name(&call.name));
                out.next(r#""input":"#).raw(pieces::argument_object(call)).splice(own).raw("}");
            } else if let Some(text) = pieces::words(part).filter(|text| !text.trim().is_empty()) {
                out.next(r#"{"type":"text""#).field("text", text).splice(own).raw("}");
            } else if matches!(part.kind, PartKind::Reasoning(_) | PartKind::Opaque) {
                out.next(own.unwrap_or_default());
            }
        }
        out.raw("]}");
    }

    fn options(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        self.write_options(request, out)
    }
}

fn block(piece: Piece<'_>, out: &mut Json) {
    let (kind, media) = match piece {
        Piece::Text(text) => {
            out.next(r#"{"type":"text""#).field("text", &text).raw("}");
            return;
        }
        Piece::Image(image) => ("image", image),
        Piece::Pdf(pdf) => ("document", pdf),
    };
    out.next("{").field("type", kind).next(r#""source":{"type":"base64""#);
    out.field("media_type", media.media_type()).field("data", media.base64()).raw("}}");
}
