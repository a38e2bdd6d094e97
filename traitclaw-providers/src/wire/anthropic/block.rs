//! One block of a reply, from its start and its deltas.

use serde::Deserialize;
use serde_json::{Map, Value};
use traitclaw_core::{Part, PartKind, ToolCall};

use crate::wire::Json;
use crate::wire::json::Raw;
use crate::wire::reader::{Sink, citation};

/// The fields of the blocks and deltas that we know.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Known<'a> {
    r#type: Raw<'a>,
    text: Raw<'a>,
    citations: Raw<'a>,
    citation: Raw<'a>,
    thinking: Raw<'a>,
    signature: Raw<'a>,
    id: Raw<'a>,
    name: Raw<'a>,
    input: Raw<'a>,
    partial_json: Raw<'a>,
    caller: Raw<'a>,
}

pub(super) enum Block {
    Text {
        text: String,
        citations: Vec<Value>,
        sources: Vec<Part>,
    },
    Thinking {
        text: String,
        signature: String,
    },
    Call {
        call: ToolCall,
        first_input: String,
        native: Option<String>,
    },
    /// A server tool's work, or a block that we do not know.
    Other {
        kind: String,
        json: String,
        input: String,
        changes: Map<String, Value>,
    },
}

impl Block {
    pub(super) fn start(raw: Raw<'_>, sink: &mut Sink<'_, '_>) -> Self {
        let (known, json): (Known<'_>, _) = (raw.read(), raw.json().unwrap_or("{}"));
        let mut block = match known.r#type.word() {
            "text" => {
                Self::Text { text: String::new(), citations: Vec::new(), sources: Vec::new() }
            }
            "thinking" => Self::Thinking { text: String::new(), signature: String::new() },
            "tool_use" => {
                sink.kept += json.len();
                let caller = known.caller.present().filter(|c| c.get("type").word() != "direct");
                Self::Call {
                    call: ToolCall::new(known.id.text(), known.name.text(), ""),
                    first_input: known.input.json().unwrap_or("{}").into(),
                    native: caller.map(|caller| Json::object(|o| _ = o.field("caller", &caller))),
                }
            }
            kind => {
                sink.kept += json.len();
                let (input, changes) = Default::default();
                Self::Other { kind: kind.into(), json: json.into(), input, changes }
            }
        };
        block.add_known(&known, sink);
        block
    }

    /// Adds a delta. If that came to no more than [`Self::append`], returns what was appended.
    pub(super) fn add<'a>(&mut self, delta: Raw<'a>, sink: &mut Sink<'_, '_>) -> Option<Raw<'a>> {
        let known: Known<'a> = delta.read();
        match self {
            Self::Other { changes, .. } if known.partial_json.present().is_none() => {
                sink.kept += delta.json().map_or(0, str::len);
                let fields = delta.read::<Map<String, Value>>().into_iter();
                fields.filter(|(key, _)| key != "type").for_each(|f| extend(changes, f));
            }
            _ => self.add_known(&known, sink),
        }
        let more =
            known.citations.present().or(known.citation.present()).or(known.signature.present());
        self.piece(&known).present().filter(|_| more.is_none())
    }

    /// Goes on with the block's text, thinking or input.
    pub(super) fn append(&mut self, piece: Raw<'_>, sink: &mut Sink<'_, '_>) {
        match self {
            Self::Text { text, .. } => sink.text(piece, text),
            Self::Thinking { text, .. } => sink.reasoning(piece, text),
            Self::Call { call: ToolCall { arguments: input, .. }, .. }
            | Self::Other { input, .. } => _ = sink.append(piece, input),
        }
    }

    /// The field that goes on with this kind of block.
    fn piece<'a>(&self, known: &Known<'a>) -> Raw<'a> {
        match self {
            Self::Text { .. } => known.text,
            Self::Thinking { .. } => known.thinking,
            Self::Call { .. } | Self::Other { .. } => known.partial_json,
        }
    }

    fn add_known(&mut self, known: &Known<'_>, sink: &mut Sink<'_, '_>) {
        self.append(self.piece(known), sink);
        match self {
            Self::Text { citations, sources, .. } => {
                for cited in known.citations.items().into_iter().chain(known.citation.present()) {
                    sink.kept += cited.json().map_or(0, str::len) + size_of::<Part>();
                    citations.push(cited.read());
                    let title = cited.get("title").present().unwrap_or(cited.get("document_title"));
                    sources.push(citation(cited.get("url"), title, cited.get("cited_text")));
                }
            }
            Self::Thinking { signature, .. } => _ = sink.append(known.signature, signature),
            Self::Call { .. } | Self::Other { .. } => {}
        }
    }

    /// The call, once no more of it will come.
    pub(super) fn closed_call(&mut self) -> Option<&ToolCall> {
        let Self::Call { call, first_input, .. } = self else { return None };
        if call.arguments.is_empty() {
            call.arguments = std::mem::take(first_input);
        }
        Some(call)
    }

    /// Whether it starts a tool on the provider's side.
    pub(super) fn is_server_call(&self) -> bool {
        matches!(self, Self::Other { kind, .. } if kind.ends_with("_tool_use"))
    }

    pub(super) fn finish(mut self, sink: &Sink<'_, '_>, parts: &mut Vec<Part>) {
        self.closed_call();
        match self {
            Self::Text { text, citations, .. } if citations.is_empty() => {
                parts.extend((!text.is_empty()).then(|| Part::text(text)));
            }
            Self::Text { text, citations, sources } => {
                let native = Json::object(|fields| _ = fields.field("citations", &citations));
                parts.push(sink.native(PartKind::Text(text), native));
                parts.extend(sources);
            }
            Self::Thinking { text, signature } => {
                let native = Json::object(|block| {
                    block.field("type", "thinking").field("thinking", &text);
                    block.field("signature", &signature);
                });
                parts.push(sink.native(PartKind::Reasoning(text), native));
            }
            Self::Call { call, native, .. } => {
                parts.push(sink.maybe_native(PartKind::Call(call), native))
            }
            Self::Other { kind, json, input, changes } => {
                let kind = match kind.as_str() {
                    "redacted_thinking" => PartKind::Reasoning(String::new()),
                    _ => PartKind::Opaque,
                };
                parts.push(sink.native(kind, with_deltas(json, &input, changes)));
            }
        }
    }
}

fn with_deltas(json: String, input: &str, changes: Map<String, Value>) -> String {
    if input.is_empty() && changes.is_empty() {
        return json;
    }
    let mut block: Map<String, Value> = serde_json::from_str(&json).unwrap_or_default();
    changes.into_iter().for_each(|change| extend(&mut block, change));
    if let Ok(input) = serde_json::from_str(input) {
        block.insert("input".into(), input);
    }
    Value::Object(block).to_string()
}

/// Applies a field of an unknown delta as all the known ones work: text adds to text.
fn extend(block: &mut Map<String, Value>, (key, value): (String, Value)) {
    match (block.get_mut(&key), value) {
        (Some(Value::String(all)), Value::String(more)) => all.push_str(&more),
        (_, value) => _ = block.insert(key, value),
    }
}
