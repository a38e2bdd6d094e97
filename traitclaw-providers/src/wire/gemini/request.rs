use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use traitclaw_core::schema::{Budget, Dialect};
use traitclaw_core::{Message, ModelError, ModelRequest, Part, PartKind, Settings};

use super::reply::GeminiReader;
use super::{Gemini, Kept, options};
use crate::wire::pieces::{self, Piece};
use crate::wire::{CallIds, Json, Protocol, Target, schemas};

/// What Google says to sign a call with that Gemini did not make; unsigned, Gemini 3 refuses it.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";
/// A model's name must stay one segment of the path.
const ENDS_A_SEGMENT: &AsciiSet = &CONTROLS.add(b'%').add(b'/').add(b'\\').add(b'?');

impl Protocol for Gemini {
    type Reader = GeminiReader;

    fn target(&self) -> &Target {
        &self.target
    }

    fn path(&self, stream: bool) -> String {
        let name = self.target.info.name.trim_start_matches("models/");
        let name = utf8_percent_encode(name, ENDS_A_SEGMENT);
        let method = if stream { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("/models/{name}:{method}")
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        self.check_settings(request)
    }

    fn tools(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        if request.tools.is_empty() {
            return Ok(());
        }
        out.next(r#"{"functionDeclarations":["#);
        for tool in request.tools.definitions() {
            let schema = schemas::tool(tool, Dialect::Gemini, &mut Budget::default())?;
            out.next("{").field("name", &tool.name).field("description", &tool.description);
            out.next(if schema.openapi {
                r#""parameters":"#
            } else {
                r#""parametersJsonSchema":"#
            });
            out.raw(&schema.text).raw("}");
        }
        out.raw("]}");
        Ok(())
    }

    fn server_tools(&self, settings: &Settings, out: &mut Json) {
        options::server_tools(settings, out);
    }

    fn open(&self, instructions: &str, out: &mut Json) {
        if !instructions.is_empty() {
            out.next(r#""systemInstruction":{"parts":[{"#).field("text", instructions).raw("}]}");
        }
        out.next(r#""contents":["#);
    }

    fn user_turn(
        &self,
        turn: &[Message],
        ids: &mut CallIds,
        out: &mut Json,
    ) -> Result<(), ModelError> {
        out.next(r#"{"role":"user","parts":["#);
        let mut beside = Vec::new();
        for result in pieces::results(turn) {
            out.next(r#"{"functionResponse":{"#).optional("id", ids.noted());
            out.field("name", &pieces::name(&result.name)).next(r#""response":{"#);
            let text = pieces::join(pieces::of_result(result, &self.target), "\n");
            out.field(if result.is_error() { "error" } else { "output" }, &text).raw("}");

            let is_inside = |piece: &Piece<'_>| !self.is_old && fits_in_a_result(piece);
            let (inside, rest): (Vec<_>, Vec<_>) =
                pieces::result_media(result, &self.target).partition(is_inside);
            if !inside.is_empty() {
                out.next(r#""parts":["#);
                inside.into_iter().for_each(|piece| part(piece, out));
                out.raw("]");
            }
            beside.extend(rest);
            out.raw("}}");
        }
        beside
            .into_iter()
            .chain(pieces::of_prompts(turn, &self.target)?)
            .for_each(|p| part(p, out));
        out.raw("]}");
        Ok(())
    }

    fn model_turn<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        ids: &mut CallIds,
        out: &mut Json,
    ) {
        out.next(r#"{"role":"model","parts":["#);
        let mut needs_signature = !self.is_old;
        for part in parts {
            let own = part.native_for(&self.target.origin);
            if part.kind == PartKind::Opaque {
                out.next(own.unwrap_or_default());
                continue;
            }
            let kept: Kept =
                own.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
            let mut signature = kept.signature.as_deref();
            match &part.kind {
                PartKind::Call(call) => {
                    out.next(r#"{"functionCall":{"#).optional("id", kept.id.as_ref());
                    out.field("name", &pieces::name(&call.name));
                    out.next(r#""args":"#).raw(pieces::argument_object(call)).raw("}");
                    ids.note(kept.id);
                    // Of parallel calls, only the first is signed.
                    signature = signature.or(needs_signature.then_some(FOREIGN_SIGNATURE));
                    needs_signature = false;
                }
                PartKind::Reasoning(text) if signature.is_some() => {
                    out.next(r#"{"thought":true"#).field("text", text);
                }
                PartKind::Text(text) | PartKind::Refusal(text)
                    if !text.is_empty() || signature.is_some() =>
                {
                    out.next("{").field("text", text);
                }
                _ => continue,
            }
            out.optional("thoughtSignature", signature).raw("}");
        }
        out.raw("]}");
    }

    fn options(&self, request: &ModelRequest<'_>, out: &mut Json) -> Result<(), ModelError> {
        self.write_options(request, out)
    }
}

fn fits_in_a_result(piece: &Piece<'_>) -> bool {
    match piece {
        Piece::Image(media) => {
            matches!(media.media_type(), "image/png" | "image/jpeg" | "image/webp")
        }
        _ => true,
    }
}

fn part(piece: Piece<'_>, out: &mut Json) {
    match piece {
        Piece::Text(text) => out.next("{").field("text", &text).raw("}"),
        Piece::Image(media) | Piece::Pdf(media) => {
            out.next(r#"{"inlineData":{"#).field("mimeType", media.media_type());
            out.field("data", media.base64()).raw("}}")
        }
    };
}
