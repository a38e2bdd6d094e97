use serde::Deserialize;
use traitclaw_core::{Finish, ModelError, ModelErrorKind, Part, PartKind, Reply, Usage};

use super::calls::{Calls, Fragment};
use super::rare::{IN_CONTENT, Rare};
use super::usage::Counts;
use crate::wire::fault;
use crate::wire::json::{Few, Raw, parse};
use crate::wire::reader::{Reader, Sink, citation, not_a_reply};
use crate::wire::stencil::Stencil;

/// A whole reply, or a chunk of a stream.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a, C: Deserialize<'de>"))]
struct Envelope<'a, C> {
    choices: Option<Few<C>>,
    // Boxed, like a delta's calls, since each chunk is moved several times as it is parsed.
    usage: Option<Box<Counts<'a>>>,
    #[serde(default)]
    x_groq: Raw<'a>,
    /// Perplexity's sources.
    #[serde(default)]
    citations: Raw<'a>,
    #[serde(default)]
    error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct WholeChoice<'a> {
    message: Option<Said<'a>>,
    finish_reason: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StreamedChoice<'a> {
    index: Raw<'a>,
    delta: Option<Said<'a>>,
    finish_reason: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Said<'a> {
    content: Raw<'a>,
    tool_calls: Option<Box<Few<Fragment<'a>>>>,
    refusal: Raw<'a>,
    reasoning: Raw<'a>,
    reasoning_content: Raw<'a>,
    reasoning_details: Raw<'a>,
    extra_content: Raw<'a>,
    annotations: Raw<'a>,
}

impl<'a> Said<'a> {
    /// The piece of text or of reasoning, where that is all, and whether it is reasoning.
    fn only_piece(&self) -> Option<(Raw<'a>, bool)> {
        // Every field is named, so that a new one cannot be forgotten.
        let Self {
            content,
            tool_calls,
            refusal,
            reasoning,
            reasoning_content,
            reasoning_details,
            extra_content,
            annotations,
        } = self;
        let is_blank = |field: &Raw<'_>| matches!(field.json(), None | Some("\"\"" | "[]"));
        let is_plain = tool_calls.is_none()
            && [refusal, reasoning_details, extra_content, annotations].into_iter().all(is_blank);
        match [content, reasoning, reasoning_content].map(is_blank) {
            _ if !is_plain => None,
            [false, true, true] => Some((*content, false)),
            [true, false, true] => Some((*reasoning, true)),
            [true, true, false] => Some((*reasoning_content, true)),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct ChatReader {
    text: String,
    calls: Calls,
    finish: Option<Finish>,
    usage: Usage,
    has_choice: bool,
    stencil: Stencil,
    stencil_is_reasoning: bool,
    rare: Option<Box<Rare>>,
}

impl Reader for ChatReader {
    fn whole(body: &str, sink: &mut Sink<'_, '_>) -> Result<Reply, ModelError> {
        let mut reader = Self::default();
        let choice: Option<WholeChoice<'_>> = reader.open(body, sink)?;
        let choice = choice.ok_or_else(|| not_a_reply(body))?;
        let said = choice.message.unwrap_or_default();
        reader.read(&said, sink)?;
        reader.end(choice.finish_reason)?;
        let mut reply = reader.reply(sink);
        let calls = said.tool_calls.into_iter().flat_map(|calls| calls.into_items());
        reply.parts.extend(calls.map(|call| call.into_part(sink)));
        Ok(reply)
    }

    fn event(&mut self, data: &str, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        if let Some(text) = self.stencil.fill(data) {
            match self.stencil_is_reasoning {
                true => sink.reasoning(text, &mut self.rare().reasoning),
                false => sink.text(text, &mut self.text),
            }
            return Ok(());
        }
        let choice: Option<StreamedChoice<'_>> = self.open(data, sink)?;
        let Some(choice) = choice.filter(|c| c.index.number().unwrap_or(0) == 0) else {
            return Ok(());
        };
        self.has_choice = true;
        if let Some(said) = choice.delta {
            self.read(&said, sink)?;
            if let Some((piece, is_reasoning)) = said.only_piece() {
                self.stencil.cut(data, piece);
                self.stencil_is_reasoning = is_reasoning;
            }
            for fragment in said.tool_calls.into_iter().flat_map(|calls| calls.into_items()) {
                self.calls.add(&fragment, sink)?;
            }
        }
        self.end(choice.finish_reason)
    }

    fn finish(mut self, sink: &mut Sink<'_, '_>) -> Option<Reply> {
        // Some servers send no finish reason and some no `[DONE]`, but none leaves out both.
        if self.finish.is_none() && (!sink.ended || !self.has_choice || self.calls.any_half()) {
            return None;
        }
        let calls = std::mem::take(&mut self.calls);
        let mut reply = self.reply(sink);
        calls.finish(sink, &mut reply.parts);
        Some(reply)
    }
}

impl ChatReader {
    /// Reads what lies around the first choice, and returns that.
    fn open<'a, C: Deserialize<'a>>(
        &mut self,
        json: &'a str,
        sink: &mut Sink<'_, '_>,
    ) -> Result<Option<C>, ModelError> {
        let envelope: Envelope<'a, C> = parse(json)?;
        if envelope.error.present().is_some() {
            return Err(fault::in_reply(json));
        }
        if let Some(counts) = &envelope.usage {
            self.usage = counts.usage().unwrap_or(self.usage);
        } else if let Some(groq) = envelope.x_groq.present() {
            self.usage = groq.get("usage").read::<Counts<'_>>().usage().unwrap_or(self.usage);
        }
        if let Some(sources) = envelope.citations.json() {
            let none = Raw::default();
            let urls = envelope.citations.items().into_iter();
            self.rare().sources = urls.map(|url| citation(url, none, none)).collect();
            sink.kept = sink.kept.max(sources.len());
        }
        Ok(envelope.choices.and_then(|choices| choices.first))
    }

    fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    fn read(&mut self, said: &Said<'_>, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        // A server that sends both fields says the same in each.
        if !said.reasoning_content.word().is_empty() {
            self.reason("reasoning_content", said.reasoning_content, sink);
        } else if !said.reasoning.word().is_empty() {
            self.reason("reasoning", said.reasoning, sink);
        }
        if said.content.json().is_some_and(|json| json.starts_with('[')) {
            said.content.items().into_iter().for_each(|chunk| self.read_chunk(chunk, sink));
        } else {
            sink.text(said.content, &mut self.text);
        }
        if !said.refusal.word().is_empty() {
            sink.append(said.refusal, &mut self.rare().refusal);
        }
        if let Some(details) = said.reasoning_details.json() {
            sink.kept += details.len();
            for detail in said.reasoning_details.items() {
                self.rare().add_detail(detail.read())?;
            }
        }
        if let Some(extra) = said.extra_content.present() {
            self.rare().extra_content = extra.read();
        }
        if let Some(annotations) = said.annotations.json().filter(|json| *json != "[]") {
            sink.kept += annotations.len();
            let cited = said.annotations.items().into_iter().map(|a| a.get("url_citation"));
            let cited = cited.filter_map(Raw::present);
            let cited = cited.map(|c| citation(c.get("url"), c.get("title"), c.get("content")));
            self.rare().citations.extend(cited);
        }
        Ok(())
    }

    fn reason(&mut self, field: &'static str, piece: Raw<'_>, sink: &mut Sink<'_, '_>) {
        let rare = self.rare();
        rare.reasoning_field = Some(field);
        sink.reasoning(piece, &mut rare.reasoning);
    }

    fn read_chunk(&mut self, chunk: Raw<'_>, sink: &mut Sink<'_, '_>) {
        match chunk.get("type").word() {
            "text" => sink.text(chunk.get("text"), &mut self.text),
            "thinking" => {
                for piece in chunk.get("thinking").items() {
                    self.reason(IN_CONTENT, piece.get("text"), sink);
                }
            }
            _ => {
                let native = format!("[{}]", chunk.json().unwrap_or_default());
                sink.kept += native.len() + size_of::<Part>();
                self.rare().unknown_chunks.push(sink.native(PartKind::Opaque, native));
            }
        }
    }

    fn end(&mut self, reason: Raw<'_>) -> Result<(), ModelError> {
        self.finish = Some(match reason.word() {
            "" => return Ok(()),
            "length" | "model_length" | "max_tokens" => Finish::CutOff,
            "content_filter" | "sensitive" | "refusal" => Finish::Refused,
            reason @ ("error" | "network_error" | "abort" | "insufficient_system_resource") => {
                let message = format!("the reply ended with the reason `{reason}`");
                return Err(ModelError::new(ModelErrorKind::Overloaded, message));
            }
            _ => self.finish.unwrap_or_default(),
        });
        Ok(())
    }

    /// The reply without its calls.
    fn reply(self, sink: &Sink<'_, '_>) -> Reply {
        let text = (!self.text.is_empty()).then(|| Part::text(self.text));
        let mut parts = Vec::with_capacity(1);
        let mut finish = self.finish.unwrap_or_default();
        let Some(mut rare) = self.rare else {
            parts.extend(text);
            return Reply::new(parts, finish, self.usage);
        };
        parts.extend(rare.reasoning_part(sink).into_iter().chain(text).chain(rare.unknown_chunks));
        parts.extend(if rare.citations.is_empty() { rare.sources } else { rare.citations });
        if !rare.refusal.is_empty() {
            parts.push(PartKind::Refusal(rare.refusal).into());
            finish = if finish == Finish::CutOff { finish } else { Finish::Refused };
        }
        Reply::new(parts, finish, self.usage)
    }
}
