use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use traitclaw_core::{Delta, Finish, ModelError, ModelErrorKind, Part, PartKind, Reply, Usage};

use super::item::Item;
use crate::wire::fault;
use crate::wire::json::{Raw, parse};
use crate::wire::reader::{Reader, Sink, allow_block, not_a_reply};
use crate::wire::stencil::Stencil;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Raw<'a>,
    delta: Raw<'a>,
    output_index: Raw<'a>,
    summary_index: Raw<'a>,
    item: Raw<'a>,
    response: Raw<'a>,
    error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    status: Raw<'a>,
    incomplete_details: Raw<'a>,
    output: Raw<'a>,
    usage: Raw<'a>,
    error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Counts<'a> {
    input_tokens: Raw<'a>,
    input_tokens_details: Raw<'a>,
    output_tokens: Raw<'a>,
    output_tokens_details: Raw<'a>,
}

/// Deltas are only passed on; the reply is made of the finished items.
#[derive(Default)]
pub(crate) struct ResponsesReader {
    done: Vec<Done>,
    done_bytes: usize,
    /// The answer's deltas, for a server that never finishes its message.
    text: String,
    scratch: String,
    /// The places of the calls that have begun and are not yet announced.
    begun_calls: VecDeque<Option<u64>>,
    /// Set when a call was passed over, after which no other may be announced.
    out_of_order: bool,
    reply: Option<Reply>,
    stencil: Stencil,
}

struct Done {
    index: Option<u64>,
    id: String,
    parts: Vec<Part>,
}

impl Reader for ResponsesReader {
    fn whole(body: &str, sink: &mut Sink<'_, '_>) -> Result<Reply, ModelError> {
        let response: Response<'_> = parse(body)?;
        response.output.present().or(response.error.present()).ok_or_else(|| not_a_reply(body))?;
        Self::default().conclude(&response, response.status.word(), sink)
    }

    fn event(&mut self, data: &str, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        match self.stencil.fill(data) {
            Some(text) => sink.text(text, &mut self.text),
            None => self.read(data, sink)?,
        }
        // The items repeat the deltas, so only the larger counts.
        sink.kept = self.text.len().max(self.done_bytes);
        Ok(())
    }

    fn finish(self, _sink: &mut Sink<'_, '_>) -> Option<Reply> {
        self.reply
    }
}

impl ResponsesReader {
    fn read(&mut self, data: &str, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        let event: Event<'_> = parse(data)?;
        let kind = event.r#type.word();
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "output_text.delta" => {
                sink.text(event.delta, &mut self.text);
                self.stencil.cut_counted(data, event.delta);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.scratch.clear();
                sink.reasoning(event.delta, &mut self.scratch);
            }
            "reasoning_summary_part.added" if event.summary_index.number() > Some(0) => {
                sink.send(Delta::Reasoning("\n\n"));
            }
            "output_item.added" if event.item.read::<Item<'_>>().is_call() => {
                allow_block(self.begun_calls.len())?;
                self.begun_calls.push_back(event.output_index.number());
            }
            "output_item.done" => self.item_done(&event, sink)?,
            status @ ("completed" | "incomplete" | "failed") => {
                self.reply = Some(self.conclude(&event.response.read(), status, sink)?);
                sink.ended = true;
            }
            "error" => return Err(fault::in_reply(data)),
            "" if event.error.present().is_some() => return Err(fault::in_reply(data)),
            _ => {}
        }
        Ok(())
    }

    fn item_done(&mut self, event: &Event<'_>, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        allow_block(self.done.len())?;
        let (item, index): (Item<'_>, _) = (event.item.read(), event.output_index.number());
        let parts = item.parts(event.item, sink);
        if let Some(call) = parts.first().and_then(Part::as_call) {
            let is_next = self.begun_calls.pop_front().is_none_or(|next| next == index);
            let is_whole = call.arguments.is_empty() || call.whole_arguments().is_some();
            self.out_of_order |= !is_next || !is_whole || item.status.word() == "incomplete";
            if !self.out_of_order {
                sink.call(call);
            }
        }
        self.done_bytes += event.item.json().map_or(0, str::len);
        self.done.push(Done { index, id: item.id.text(), parts });
        Ok(())
    }

    fn conclude(
        &mut self,
        response: &Response<'_>,
        status: &str,
        sink: &mut Sink<'_, '_>,
    ) -> Result<Reply, ModelError> {
        if let Some(error) = response.error.json() {
            return Err(fault::in_reply(error));
        }
        let output = response.output.items();
        allow_block(output.len().saturating_sub(1))?;
        let parts = self.parts(output, sink);
        let finish = match (status, response.incomplete_details.get("reason").word()) {
            (_, "content_filter") => Finish::Refused,
            _ if [status, response.status.word()].contains(&"incomplete") => Finish::CutOff,
            ("failed" | "cancelled" | "queued" | "in_progress", _) => {
                let message = format!("the response ended as `{status}`");
                return Err(ModelError::new(ModelErrorKind::Overloaded, message));
            }
            _ if parts.iter().any(|p| matches!(p.kind, PartKind::Refusal(_))) => Finish::Refused,
            _ => Finish::Complete,
        };
        Ok(Reply::new(parts, finish, usage(&response.usage.read())))
    }

    /// Some servers leave items out of the stream, and some out of the final response.
    fn parts(&mut self, output: Vec<Raw<'_>>, sink: &mut Sink<'_, '_>) -> Vec<Part> {
        let mut done = std::mem::take(&mut self.done);
        let mut parts: Vec<_> = if done.len() >= output.len() {
            done.sort_by_key(|item| item.index);
            done.into_iter().flat_map(|item| item.parts).collect()
        } else {
            let mut done: HashMap<_, _> = done.into_iter().map(|d| (d.id, d.parts)).collect();
            let read = |raw: Raw<'_>| {
                let item: Item<'_> = raw.read();
                let streamed = Some(item.id.word()).filter(|id| !id.is_empty());
                streamed.and_then(|id| done.remove(id)).unwrap_or_else(|| item.parts(raw, sink))
            };
            output.into_iter().flat_map(read).collect()
        };
        let text = Part::join_text(&parts);
        if self.text.is_empty() {
            sink.send(Delta::Text(&text));
        } else if text.is_empty() {
            parts.push(Part::text(std::mem::take(&mut self.text)));
        }
        parts
    }
}

fn usage(counts: &Counts<'_>) -> Usage {
    let number = |raw: Raw<'_>| raw.number().unwrap_or(0);
    let mut usage = Usage::new(number(counts.input_tokens), number(counts.output_tokens));
    usage.cached_tokens = number(counts.input_tokens_details.get("cached_tokens"));
    usage.cache_write_tokens = number(counts.input_tokens_details.get("cache_write_tokens"));
    usage.reasoning_tokens = number(counts.output_tokens_details.get("reasoning_tokens"));
    usage
}
