use serde::Deserialize;
use traitclaw_core::{Finish, ModelError, PartKind, Reply, Usage};

use super::block::Block;
use crate::wire::fault;
use crate::wire::json::{Raw, parse};
use crate::wire::reader::{Reader, Sink, allow_block, not_a_reply};
use crate::wire::stencil::Stencil;

/// An event, a whole message, or the `delta` that ends one.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    r#type: Raw<'a>,
    index: Raw<'a>,
    delta: Raw<'a>,
    content_block: Raw<'a>,
    message: Raw<'a>,
    content: Raw<'a>,
    stop_reason: Raw<'a>,
    stop_details: Raw<'a>,
    usage: Raw<'a>,
    error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Counts<'a> {
    input_tokens: Raw<'a>,
    cache_read_input_tokens: Raw<'a>,
    cache_creation_input_tokens: Raw<'a>,
    output_tokens: Raw<'a>,
    output_tokens_details: Raw<'a>,
}

#[derive(Default)]
pub(crate) struct AnthropicReader {
    blocks: Vec<OpenBlock>,
    announced: usize,
    finish: Finish,
    refusal: Option<String>,
    /// Its input leaves out cached tokens, as Anthropic counts, until the reply is whole.
    usage: Usage,
    stopped: bool,
    stencil: Stencil,
    /// The block that the last event was about.
    current: Option<usize>,
}

struct OpenBlock {
    index: Option<u64>,
    block: Block,
    closed: bool,
}

impl Reader for AnthropicReader {
    fn whole(body: &str, sink: &mut Sink<'_, '_>) -> Result<Reply, ModelError> {
        let message: Envelope<'_> = parse(body)?;
        if message.error.present().is_some() {
            return Err(fault::in_reply(body));
        }
        message.content.present().ok_or_else(|| not_a_reply(body))?;
        let mut reader = Self::default();
        reader.read_message(&message, sink)?;
        Ok(reader.reply(sink))
    }

    fn event(&mut self, data: &str, sink: &mut Sink<'_, '_>) -> Result<(), ModelError> {
        if let (Some(piece), Some(at)) = (self.stencil.fill(data), self.current) {
            self.blocks[at].block.append(piece, sink);
            return Ok(());
        }
        let event: Envelope<'_> = parse(data)?;
        let index = event.index.number();
        self.current = self.blocks.iter().rposition(|open| open.index == index && !open.closed);
        match (event.r#type.word(), self.current.map(|at| &mut self.blocks[at])) {
            ("content_block_delta", Some(open)) => {
                if let Some(piece) = open.block.add(event.delta, sink) {
                    self.stencil.cut(data, piece);
                }
            }
            ("content_block_stop", Some(open)) => {
                open.closed = true;
                self.announce(sink);
            }
            ("content_block_start", _) => {
                self.start(index, event.content_block, false, sink)?;
                self.announce(sink);
            }
            ("message_start", _) => self.read_message(&event.message.read(), sink)?,
            ("message_delta", _) => {
                self.end(&event.delta.read());
                self.count(event.usage);
            }
            ("message_stop", _) => (self.stopped, sink.ended) = (true, true),
            ("error" | "", _) if event.error.present().is_some() => {
                return Err(fault::in_reply(data));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self, sink: &mut Sink<'_, '_>) -> Option<Reply> {
        self.stopped.then(|| self.reply(sink))
    }
}

impl AnthropicReader {
    fn read_message(
        &mut self,
        message: &Envelope<'_>,
        sink: &mut Sink<'_, '_>,
    ) -> Result<(), ModelError> {
        self.end(message);
        self.count(message.usage);
        message.content.items().into_iter().try_for_each(|raw| self.start(None, raw, true, sink))
    }

    fn start(
        &mut self,
        index: Option<u64>,
        raw: Raw<'_>,
        closed: bool,
        sink: &mut Sink<'_, '_>,
    ) -> Result<(), ModelError> {
        allow_block(self.blocks.len())?;
        self.blocks.push(OpenBlock { index, block: Block::start(raw, sink), closed });
        Ok(())
    }

    fn announce(&mut self, sink: &mut Sink<'_, '_>) {
        let count = self.blocks.len();
        while let Some(open) = self.blocks.get_mut(self.announced).filter(|open| open.closed) {
            // The output limit closes a block too, so the last must show that it is whole.
            if let Block::Call { call, .. } = &open.block
                && self.announced + 1 == count
                && call.whole_arguments().is_none()
            {
                break;
            }
            if let Some(call) = open.block.closed_call() {
                sink.call(call);
            }
            self.announced += 1;
        }
    }

    fn end(&mut self, message: &Envelope<'_>) {
        self.finish = match message.stop_reason.word() {
            "" => return,
            "max_tokens" | "model_context_window_exceeded" => Finish::CutOff,
            "pause_turn" | "compaction" => Finish::Paused,
            "refusal" => {
                self.refusal = message.stop_details.get("explanation").some_text();
                Finish::Refused
            }
            _ => Finish::Complete,
        };
    }

    /// Each count replaces the one before it.
    fn count(&mut self, counts: Raw<'_>) {
        let (counts, usage): (Counts<'_>, _) = (counts.read(), &mut self.usage);
        for (count, total) in [
            (counts.input_tokens, &mut usage.input_tokens),
            (counts.cache_read_input_tokens, &mut usage.cached_tokens),
            (counts.cache_creation_input_tokens, &mut usage.cache_write_tokens),
            (counts.output_tokens, &mut usage.output_tokens),
            (counts.output_tokens_details.get("thinking_tokens"), &mut usage.reasoning_tokens),
        ] {
            *total = count.number().unwrap_or(*total);
        }
    }

    fn reply(mut self, sink: &Sink<'_, '_>) -> Reply {
        // A server tool that was stopped has no result, and Anthropic would refuse the history.
        while matches!(self.finish, Finish::CutOff | Finish::Refused)
            && self.blocks.pop_if(|open| open.block.is_server_call()).is_some()
        {}
        let mut parts = Vec::with_capacity(self.blocks.len());
        self.blocks.into_iter().for_each(|open| open.block.finish(sink, &mut parts));
        parts.extend(self.refusal.map(|words| PartKind::Refusal(words).into()));
        let mut usage = self.usage;
        let cached = usage.cached_tokens.saturating_add(usage.cache_write_tokens);
        usage.input_tokens = usage.input_tokens.saturating_add(cached);
        Reply::new(parts, self.finish, usage)
    }
}
