use std::mem::discriminant;

use serde::Deserialize;
use traitclaw_core::{Finish, ModelError, ModelErrorKind, Part, PartKind, Reply, ToolCall, Usage};

use super::Kept;
use crate::wire::fault;
use crate::wire::json::{Few, Fields, Raw, parse};
use crate::wire::reader::{Reader, Sink, allow_block, citation, not_a_reply};
use crate::wire::stencil::Stencil;

/// A whole reply, or a chunk of a stream.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    candidates: Option<Few<Candidate<'a>>>,
    usage_metadata: Option<Counts<'a>>,
    prompt_feedback: Raw<'a>,
    error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Candidate<'a> {
    index: Raw<'a>,
    content: Option<Content<'a>>,
    finish_reason: Raw<'a>,
    finish_message: Raw<'a>,
    grounding_metadata: Raw<'a>,
    citation_metadata: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    parts: Option<Few<Raw<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Known<'a> {
    text: Raw<'a>,
    thought: Raw<'a>,
    thought_signature: Raw<'a>,
    function_call: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Counts<'a> {
    prompt_token_count: Raw<'a>,
    tool_use_prompt_token_count: Raw<'a>,
    cached_content_token_count: Raw<'a>,
    candidates_token_count: Raw<'a>,
    thoughts_token_count: Raw<'a>,
}

#[derive(Default)]
pub(crate) struct GeminiReader {
    parts: Vec<Part>,
    sources: Vec<Part>,
    finish: Option<Finish>,
    /// The latest of each of [`Counts`], since a chunk may lack some.
    counts: [u64; 5],
    stencil: Stencil,
}

impl Reader for GeminiReader {
    fn whole(body: &str, sink: &mut Sink<'_, '_>) -> Result<Reply, ModelError> {
        let mut reader = Self::default();
        reader.event(body, sink)?;
        if !reader.parts.is_empty() {
            reader.finish.get_or_insert_default();
        }
        reader.finish(sink).ok_or_else(|| not_a_reply(body))
    }

    fn event(&mut self, data: &str, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        if let Some(text) = self.stencil.fill(data) {
            self.append(text, sink);
            return Ok(());
        }
        let chunk: Chunk<'_> = parse(data)?;
        if chunk.error.present().is_some() {
            return Err(fault::in_reply(data));
        }
        if let Some(counts) = chunk.usage_metadata {
            self.count(&counts);
        }
        if let Some(reason) = chunk.prompt_feedback.get("blockReason").some_text() {
            let words = chunk.prompt_feedback.get("blockReasonMessage").some_text();
            self.refuse(words.unwrap_or_else(|| format!("The prompt was blocked: {reason}")));
        }
        let mut candidates = chunk.candidates.into_iter().flat_map(Few::into_items);
        let Some(mut candidate) = candidates.find(|c| c.index.number().unwrap_or(0) == 0) else {
            return Ok(());
        };
        let parts = candidate.content.take().and_then(|content| content.parts);
        let mut only_text = None;
        for (at, part) in parts.into_iter().flat_map(Few::into_items).enumerate() {
            allow_block(self.parts.len())?;
            only_text = self.read_part(part, sink).filter(|_| at == 0);
        }
        let more = [
            chunk.prompt_feedback,
            candidate.finish_reason,
            candidate.grounding_metadata,
            candidate.citation_metadata,
        ];
        if let Some(text) = only_text.filter(|_| more.iter().all(|more| more.json().is_none())) {
            self.stencil.cut(data, text);
        }
        self.cite(&candidate, sink);
        self.end(candidate.finish_reason.word(), candidate.finish_message)
    }

    fn finish(mut self, _sink: &mut Sink<'_, '_>) -> Option<Reply> {
        let [prompt, tool_prompt, cached, answer, thoughts] = self.counts;
        let mut usage =
            Usage::new(prompt.saturating_add(tool_prompt), answer.saturating_add(thoughts));
        (usage.cached_tokens, usage.reasoning_tokens) = (cached, thoughts);
        self.parts.append(&mut self.sources);
        Some(Reply::new(self.parts, self.finish?, usage))
    }
}

impl GeminiReader {
    fn count(&mut self, counts: &Counts<'_>) {
        let latest = [
            counts.prompt_token_count,
            counts.tool_use_prompt_token_count,
            counts.cached_content_token_count,
            counts.candidates_token_count,
            counts.thoughts_token_count,
        ];
        for (count, latest) in self.counts.iter_mut().zip(latest) {
            *count = latest.number().unwrap_or(*count);
        }
    }

    /// Returns the part's text, if more of it would only be appended.
    fn read_part<'a>(&mut self, raw: Raw<'a>, sink: &mut Sink<'_, '_>) -> Option<Raw<'a>> {
        let (known, json): (Known<'a>, _) = (raw.read(), raw.json().unwrap_or("{}"));
        let signature = known.thought_signature.some_text();
        let has_no_data = || raw.read::<Fields<'_>>().keys().all(|key| key.starts_with("thought"));
        if let Some(call) = known.function_call.present() {
            sink.kept += json.len();
            let (id, name) = (call.get("id"), call.get("name"));
            let call =
                ToolCall::new(id.text(), name.text(), call.get("args").json().unwrap_or("{}"));
            sink.call(&call);
            let native = Kept { signature, id: id.some_text() }.into_native();
            self.parts.push(sink.maybe_native(PartKind::Call(call), native));
        } else if known.text.present().is_some() || has_no_data() {
            let is_plain = signature.is_none() && !known.text.word().is_empty();
            self.read_text(&known, signature, sink);
            return is_plain.then_some(known.text);
        } else {
            sink.kept += json.len();
            self.parts.push(sink.native(PartKind::Opaque, json));
        }
        None
    }

    /// Neighbouring pieces are joined, but a signed part must go back as it came.
    fn read_text(&mut self, known: &Known<'_>, signature: Option<String>, sink: &mut Sink<'_, '_>) {
        if known.text.word().is_empty() && signature.is_none() {
            return;
        }
        let kind = match known.thought.is_true() {
            true => PartKind::Reasoning(String::new()),
            false => PartKind::Text(String::new()),
        };
        let is_alike =
            |last: &Part| last.native.is_none() && discriminant(&last.kind) == discriminant(&kind);
        if signature.is_some() || !self.parts.last().is_some_and(is_alike) {
            sink.kept += signature.as_ref().map_or(0, String::len);
            self.parts.push(sink.maybe_native(kind, Kept { signature, id: None }.into_native()));
        }
        self.append(known.text, sink);
    }

    fn append(&mut self, text: Raw<'_>, sink: &mut Sink<'_, '_>) {
        match self.parts.last_mut().map(|last| &mut last.kind) {
            Some(PartKind::Reasoning(all)) => sink.reasoning(text, all),
            Some(PartKind::Text(all)) => sink.text(text, all),
            _ => {}
        }
    }

    fn cite(&mut self, candidate: &Candidate<'_>, sink: &mut Sink<'_, '_>) {
        let grounds = candidate.grounding_metadata.get("groundingChunks").items().into_iter();
        let grounds = grounds.filter_map(|chunk| {
            ["web", "retrievedContext", "maps"]
                .into_iter()
                .find_map(|kind| chunk.get(kind).present())
        });
        let recited =
            ["citationSources", "citations"].map(|key| candidate.citation_metadata.get(key));
        for source in grounds.chain(recited.into_iter().flat_map(Raw::items)) {
            sink.kept += source.json().map_or(0, str::len) + size_of::<Part>();
            self.sources.push(citation(source.get("uri"), source.get("title"), source.get("text")));
        }
    }

    fn refuse(&mut self, words: String) {
        if self.finish.replace(Finish::Refused) != Some(Finish::Refused) {
            self.parts.push(PartKind::Refusal(words).into());
        }
    }

    fn end(&mut self, reason: &str, detail: Raw<'_>) -> Result<(), ModelError> {
        let failed = |kind| {
            let message = format!("the reply ended with the reason {reason} {}", detail.text());
            Err(ModelError::new(kind, message.trim_end()))
        };
        match reason {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" => _ = self.finish.get_or_insert_default(),
            "MAX_TOKENS" => self.finish = Some(Finish::CutOff),
            // The model slipped, and may not the next time.
            "MALFORMED_FUNCTION_CALL"
            | "MALFORMED_RESPONSE"
            | "UNEXPECTED_TOOL_CALL"
            | "TOO_MANY_TOOL_CALLS" => return failed(ModelErrorKind::Overloaded),
            "MISSING_THOUGHT_SIGNATURE" => return failed(ModelErrorKind::BadRequest),
            // Every other reason so far is some filter's, and none means a whole answer.
            _ => self
                .refuse(detail.some_text().unwrap_or(format!("The reply was blocked: {reason}"))),
        }
        Ok(())
    }
}
