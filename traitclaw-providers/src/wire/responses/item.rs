//! One finished item of a response's output.

use serde::Deserialize;
use traitclaw_core::{Part, PartKind, ToolCall};

use crate::wire::Json;
use crate::wire::json::Raw;
use crate::wire::reader::{Sink, citation};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Item<'a> {
    r#type: Raw<'a>,
    pub(super) id: Raw<'a>,
    pub(super) status: Raw<'a>,
    phase: Raw<'a>,
    content: Raw<'a>,
    summary: Raw<'a>,
    call_id: Raw<'a>,
    name: Raw<'a>,
    arguments: Raw<'a>,
    namespace: Raw<'a>,
    caller: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    text: Raw<'a>,
    refusal: Raw<'a>,
    annotations: Raw<'a>,
}

impl Item<'_> {
    pub(super) fn is_call(&self) -> bool {
        self.r#type.word() == "function_call"
    }

    /// `raw` is the item as it came.
    pub(super) fn parts(&self, raw: Raw<'_>, sink: &Sink<'_, '_>) -> Vec<Part> {
        let json = raw.json().unwrap_or("{}");
        match self.r#type.word() {
            "message" => self.message(sink),
            "function_call" => {
                let call = ToolCall::new(
                    self.call_id.text(),
                    self.name.text(),
                    self.arguments.arguments(),
                );
                let native = Json::object(|fields| {
                    fields
                        .optional("id", self.id.present())
                        .optional("caller", self.caller.present());
                    fields.optional("namespace", self.namespace.present());
                });
                vec![sink.native(PartKind::Call(call), native)]
            }
            "reasoning" => {
                let full = self.content.items();
                let pieces = if full.is_empty() { self.summary.items() } else { full };
                let texts: Vec<_> =
                    pieces.into_iter().map(|piece| piece.get("text").text()).collect();
                vec![sink.native(PartKind::Reasoning(texts.join("\n\n")), json)]
            }
            _ => vec![sink.native(PartKind::Opaque, json)],
        }
    }

    fn message(&self, sink: &Sink<'_, '_>) -> Vec<Part> {
        let (mut text, mut refusal, mut sources) = (String::new(), String::new(), Vec::new());
        for content in self.content.items().into_iter().map(Raw::read::<Content<'_>>) {
            content.text.append_to(&mut text);
            content.refusal.append_to(&mut refusal);
            sources.extend(content.annotations.items().into_iter().map(|cited| {
                let title = cited.get("title").present().unwrap_or(cited.get("filename"));
                citation(cited.get("url"), title, Raw::default())
            }));
        }
        // An id may come only once in a request, so it goes with the first part.
        let mut native = Some(Json::object(|fields| {
            if let Some(id) = self.id.present() {
                let status =
                    if self.status.word() == "incomplete" { "incomplete" } else { "completed" };
                fields.field("id", &id).field("status", status);
            }
            fields.optional("phase", self.phase.present());
        }));
        let text = (!text.is_empty() || refusal.is_empty()).then_some(PartKind::Text(text));
        let refusal = (!refusal.is_empty()).then_some(PartKind::Refusal(refusal));
        let said =
            text.into_iter().chain(refusal).map(|kind| sink.maybe_native(kind, native.take()));
        said.chain(sources).collect()
    }
}
