//! What most replies do not have: reasoning in each server's form, refusals and sources.

use serde_json::{Map, Value};
use traitclaw_core::{ModelError, Part, PartKind};

use crate::wire::Json;
use crate::wire::reader::{Sink, allow_block};

#[derive(Default)]
pub(super) struct Rare {
    pub(super) refusal: String,
    pub(super) reasoning: String,
    /// The field that the reasoning came in, and goes back in.
    pub(super) reasoning_field: Option<&'static str>,
    details: Vec<Map<String, Value>>,
    pub(super) extra_content: Option<Value>,
    pub(super) unknown_chunks: Vec<Part>,
    pub(super) citations: Vec<Part>,
    pub(super) sources: Vec<Part>,
}

/// The reasoning came as a chunk of `content`, as Mistral sends it.
pub(super) const IN_CONTENT: &str = "content";

impl Rare {
    /// OpenRouter streams a block's text in pieces, and its signature after them.
    pub(super) fn add_detail(&mut self, detail: Map<String, Value>) -> Result<(), ModelError> {
        let goes_on = |last: &&mut Map<String, Value>| {
            let is_signed =
                last.get("signature").and_then(Value::as_str).is_some_and(|s| !s.is_empty());
            let same = |key| last.get(key) == detail.get(key);
            same("type") && same("index") && !is_signed && !detail.contains_key("data")
        };
        let Some(last) = self.details.last_mut().filter(goes_on) else {
            allow_block(self.details.len())?;
            self.details.push(detail);
            return Ok(());
        };
        for (key, value) in detail.into_iter().filter(|(_, value)| !value.is_null()) {
            match (last.get_mut(&key), value) {
                (Some(Value::String(all)), Value::String(more))
                    if key == "text" || key == "summary" =>
                {
                    all.push_str(&more)
                }
                (_, value) => _ = last.insert(key, value),
            }
        }
        Ok(())
    }

    /// The reasoning, with the fields of the message that carry it back.
    pub(super) fn reasoning_part(&mut self, sink: &Sink<'_, '_>) -> Option<Part> {
        let text = std::mem::take(&mut self.reasoning);
        let native = match self.reasoning_field {
            Some(IN_CONTENT) => {
                let mut chunk = Json::default();
                chunk.raw(r#"[{"type":"thinking","thinking":[{"type":"text","text":"#);
                chunk.value(&text).raw("}]}]");
                chunk.into_string()
            }
            field => Json::object(|fields| {
                if let Some(field) = field.filter(|_| self.details.is_empty()) {
                    fields.field(field, &text);
                }
                fields.list("reasoning_details", &self.details);
                fields.optional("extra_content", self.extra_content.as_ref());
            }),
        };
        (native != "{}").then(|| sink.native(PartKind::Reasoning(text), native))
    }
}
