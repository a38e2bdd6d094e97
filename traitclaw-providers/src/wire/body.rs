//! A request's bytes. Tools are encoded once for a `ToolSet` and each message once for a run, into
//! one growing buffer that is sent without a copy.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};
use traitclaw_core::{Message, ModelError, ModelRequest, Part, PartKind};

use super::json::Fields;
use super::{CallIds, Json, Protocol};

/// Room for the first turns of a usual run, beyond its tools and instructions.
const SPARE_BYTES: usize = 768;

/// What a run has sent so far.
struct Sent {
    bytes: Bytes,
    /// Where the last message ends; what follows is written anew for each request.
    messages_end: usize,
    messages: usize,
    last_side: Option<Side>,
    ids: CallIds,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    User,
    Model,
}

/// The body of `request`. `slot` names the model's place in the run's memo.
pub(crate) fn encode<P: Protocol>(
    protocol: &P,
    slot: u64,
    request: &ModelRequest<'_>,
) -> Result<Bytes, ModelError> {
    let origin = &protocol.target().origin;
    let kept = request.memo.and_then(|memo| memo.take::<Sent>(slot));
    let (mut sent, mut out) = match kept.filter(|sent| sent.leads_to(&request.messages, origin)) {
        Some(mut sent) => {
            // No copy: the last request has dropped its handle.
            let mut bytes = Vec::from(std::mem::take(&mut sent.bytes));
            bytes.truncate(sent.messages_end);
            (sent, Json(bytes))
        }
        None => (Box::new(Sent::nothing()), head(protocol, request)?),
    };
    sent.append(protocol, &request.messages, &mut out)?;
    options(protocol, request, out.raw("]"))?;
    out.raw("}");
    let bytes = Bytes::from(out.0);
    if let Some(memo) = request.memo {
        sent.bytes = bytes.clone();
        memo.put(slot, sent);
    }
    Ok(bytes)
}

/// Fails as sending `request` would, for its tools or settings.
pub(crate) fn check<P: Protocol>(
    protocol: &P,
    request: &ModelRequest<'_>,
) -> Result<(), ModelError> {
    options(protocol, request, &mut head(protocol, request)?)
}

impl Sent {
    fn nothing() -> Self {
        let ids = CallIds::default();
        Self { bytes: Bytes::new(), messages_end: 0, messages: 0, last_side: None, ids }
    }

    /// Whether `history` only adds whole turns. One that goes on with the last turn is rare, and
    /// is written from its start.
    fn leads_to(&self, history: &[Message], origin: &str) -> bool {
        history.get(self.messages..).is_some_and(|new| {
            let first = new.iter().find_map(|message| side(message, origin));
            first.is_none() || first != self.last_side
        })
    }

    /// Writes the new messages, neighbours of one side as one turn: many models need the sides to
    /// alternate, and the user to begin.
    fn append<P: Protocol>(
        &mut self,
        protocol: &P,
        history: &[Message],
        out: &mut Json,
    ) -> Result<(), ModelError> {
        let origin = &protocol.target().origin;
        let mut new = &history[self.messages..];
        while let Some(now) = new.iter().find_map(|message| side(message, origin)) {
            let end = new.iter().position(|m| side(m, origin).is_some_and(|side| side != now));
            let turn;
            (turn, new) = new.split_at(end.unwrap_or(new.len()));
            if now == Side::User {
                protocol.user_turn(turn, &mut self.ids, out)?;
            } else {
                if self.last_side.is_none() {
                    protocol.user_turn(&[Message::user("(start)")], &mut self.ids, out)?;
                }
                self.ids.next_turn();
                let parts = turn.iter().flat_map(|message| said(message, origin));
                protocol.model_turn(parts, &mut self.ids, out);
            }
            self.last_side = Some(now);
        }
        self.messages = history.len();
        self.messages_end = out.0.len();
        Ok(())
    }
}

/// Whose message it is; nobody's if it is the model's and says nothing, which providers refuse.
fn side(message: &Message, origin: &str) -> Option<Side> {
    match message {
        Message::User(_) | Message::Tool(_) => Some(Side::User),
        Message::Assistant(_) => (!said(message, origin).is_empty()).then_some(Side::Model),
    }
}

/// The parts of a model's message, less reasoning that led to nothing, which providers refuse.
fn said<'a>(message: &'a Message, origin: &str) -> &'a [Part] {
    let Message::Assistant(parts) = message else { return &[] };
    let says_something = |part: &Part| match &part.kind {
        PartKind::Call(_) => true,
        PartKind::Text(text) | PartKind::Refusal(text) => !text.trim().is_empty(),
        PartKind::Opaque => part.native_for(origin).is_some(),
        _ => false,
    };
    let Some(last) = parts.iter().rposition(says_something) else { return &[] };
    let after = parts[last..].iter().take_while(|p| !matches!(p.kind, PartKind::Reasoning(_)));
    &parts[..last + after.count()]
}

/// Everything before the first message.
fn head<P: Protocol>(protocol: &P, request: &ModelRequest<'_>) -> Result<Json, ModelError> {
    let target = protocol.target();
    let no_search = request.settings.tool_search.is_some() && !target.info.native_tool_search;
    target.refuse(&[(no_search, "tool search on the provider's side")])?;
    protocol.check(request)?;

    let tools = tools(protocol, request)?;
    let mut out = Json(Vec::with_capacity(tools.len() + request.instructions.len() + SPARE_BYTES));
    let empty = out.raw(r#"{"tools":["#).0.len();
    protocol.server_tools(&request.settings, out.raw(&tools));
    for tool in &target.extra_tools {
        out.next(&tool.to_string());
    }
    if out.0.len() == empty {
        out.0.truncate(1);
    } else {
        out.raw("]");
    }
    protocol.open(&request.instructions, &mut out);
    Ok(out)
}

fn tools<P: Protocol>(protocol: &P, request: &ModelRequest<'_>) -> Result<Arc<str>, ModelError> {
    let target = protocol.target();
    let mut variant = u64::from(target.strict_tools) | u64::from(target.prompt_caching) << 1;
    let search = &request.settings.tool_search;
    // Strict tools share their limits with the output schema.
    let output = request.settings.output_schema.as_ref().filter(|_| target.strict_tools);
    if search.is_some() || output.is_some() {
        let mut hasher = DefaultHasher::new();
        (variant, search, output.map(|output| &output.schema)).hash(&mut hasher);
        variant = hasher.finish();
    }
    // The type keeps each protocol's slot apart.
    let (encoded, PhantomData::<P>) = request.tools.memo().get_or_insert_with(variant, || {
        let mut out = Json::default();
        let written = protocol.tools(request, &mut out);
        (written.map(|()| Arc::<str>::from(out.into_string())), PhantomData)
    });
    encoded
}

fn options<P: Protocol>(
    protocol: &P,
    request: &ModelRequest<'_>,
    out: &mut Json,
) -> Result<(), ModelError> {
    let extra = &protocol.target().extra_fields;
    if extra.is_empty() {
        return protocol.options(request, out);
    }
    let mut ours = Json::default();
    protocol.options(request, ours.raw("{"))?;
    ours.raw("}");
    merge(&ours.into_string(), extra, out);
    Ok(())
}

/// Writes the fields of `ours` as `patch` changes them, in the manner of a JSON merge patch. What
/// it leaves alone keeps its bytes, and so a schema keeps the order of its properties.
fn merge(ours: &str, patch: &Map<String, Value>, out: &mut Json) {
    let ours: Fields<'_> = serde_json::from_str(ours).unwrap_or_default();
    for (key, value) in ours.iter().filter(|(key, _)| !patch.contains_key(*key)) {
        out.field(key, value);
    }
    for (key, value) in patch.iter().filter(|(_, value)| !value.is_null()) {
        out.next(&Value::from(key.as_str()).to_string()).raw(":");
        if let (Some(ours), Value::Object(patch)) = (ours.get(key), value) {
            merge(ours.get(), patch, out.raw("{"));
            out.raw("}");
        } else {
            out.value(value);
        }
    }
}
