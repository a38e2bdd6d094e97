//! Prompts and results, sorted into what providers take.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use traitclaw_core::internal::is_legal_tool_name;
use traitclaw_core::{Content, Media, Message, ModelError, Part, PartKind, ToolCall, ToolResult};

use super::Target;

/// Stands in for a prompt with nothing in it, which providers refuse.
pub(crate) const NOTHING: &str = "(empty)";

pub(crate) enum Piece<'a> {
    Text(Cow<'a, str>),
    Image(&'a Media),
    Pdf(&'a Media),
}

impl<'a> Piece<'a> {
    /// Fails with media of a type that the model does not take.
    fn of(content: &'a Content, target: &Target) -> Result<Self, &'a Media> {
        let Some(media) = content.as_media() else {
            return Ok(Self::Text(content.as_text().unwrap_or_default().into()));
        };
        match media.media_type() {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" => Ok(Self::Image(media)),
            "application/pdf" => Ok(Self::Pdf(media)),
            text if text.starts_with("text/") || text == "application/json" => {
                let bytes = STANDARD.decode(media.base64()).map_err(|_| media)?;
                Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned().into()))
            }
            _ if target.quirks.any_media => Ok(Self::Image(media)),
            _ => Err(media),
        }
    }

    pub(crate) fn is_media(&self) -> bool {
        !matches!(self, Self::Text(_))
    }

    fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.trim().is_empty())
    }
}

/// The results of a turn.
pub(crate) fn results(turn: &[Message]) -> impl Iterator<Item = &ToolResult> {
    turn.iter().filter_map(|m| if let Message::Tool(result) = m { Some(result) } else { None })
}

/// What the user said in a turn: nothing only if it holds no prompt.
pub(crate) fn of_prompts<'a>(
    turn: &'a [Message],
    target: &Target,
) -> Result<Vec<Piece<'a>>, ModelError> {
    let mut pieces = Vec::new();
    for message in turn {
        let Message::User(content) = message else { continue };
        for content in content {
            match Piece::of(content, target) {
                Ok(piece) => pieces.extend((!piece.is_blank()).then_some(piece)),
                Err(media) => target.refuse(&[(true, &format!("{media:?} in a prompt"))])?,
            }
        }
        if pieces.is_empty() {
            pieces.push(Piece::Text(NOTHING.into()));
        }
    }
    Ok(pieces)
}

/// A result's pieces. Media that the model does not take becomes a note, so the run can go on.
pub(crate) fn of_result<'a>(
    result: &'a ToolResult,
    target: &'a Target,
) -> impl Iterator<Item = Piece<'a>> {
    let note = |media| Piece::Text(format!("[{media:?} left out: you cannot read it]").into());
    let pieces = result.content.iter().map(move |c| Piece::of(c, target).unwrap_or_else(note));
    pieces.filter(|piece| !piece.is_blank())
}

/// A result's images and documents.
pub(crate) fn result_media<'a>(
    result: &'a ToolResult,
    target: &'a Target,
) -> impl Iterator<Item = Piece<'a>> {
    of_result(result, target).filter(Piece::is_media)
}

/// The texts among `pieces`, joined.
pub(crate) fn join<'a>(pieces: impl IntoIterator<Item = Piece<'a>>, gap: &'a str) -> Cow<'a, str> {
    let texts = pieces.into_iter().filter_map(|piece| match piece {
        Piece::Text(text) => Some(text),
        _ => None,
    });
    texts.reduce(|all, text| all + gap + text).unwrap_or_default()
}

/// A result's text, for a protocol that has no other way to mark an error.
pub(crate) fn marked_text<'a>(result: &'a ToolResult, target: &'a Target) -> Cow<'a, str> {
    let text = join(of_result(result, target), "\n");
    if result.is_error() { format!("Error: {text}").into() } else { text }
}

/// The words of a model's part that any provider may be sent again.
pub(crate) fn words(part: &Part) -> Option<&str> {
    match &part.kind {
        PartKind::Text(text) | PartKind::Refusal(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

/// A call's name as providers take it back: a model may have invented one that they do not.
pub(crate) fn name(name: &str) -> Cow<'_, str> {
    match name {
        name if is_legal_tool_name(name) => name.into(),
        "" => "unnamed".into(),
        name => {
            let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            name.chars().take(64).map(legal).collect()
        }
    }
}

/// A call's arguments, for a protocol that takes them as an object inside the request.
///
/// They must be more than well formed there: half a surrogate pair, an endless number or absurd
/// nesting would make the provider refuse this request and every later one.
pub(crate) fn argument_object(call: &ToolCall) -> &str {
    let arguments = call.replay_arguments();
    if serde_json::from_str::<serde_json::Value>(arguments).is_ok() { arguments } else { "{}" }
}

/// A turn's parts with its calls at the end, since some providers want a result straight after its
/// call. A turn that the provider itself made keeps its order.
pub(crate) fn calls_last<'a>(
    parts: impl Iterator<Item = &'a Part> + Clone,
    origin: &str,
) -> impl Iterator<Item = &'a Part> {
    let is_own = parts.clone().any(|part| part.native_for(origin).is_some());
    let waits = move |part: &&Part| !is_own && part.as_call().is_some();
    parts.clone().filter(move |part| !waits(part)).chain(parts.filter(waits))
}
