//! Writes one reply, token by token.

use llguidance::Matcher;
use llguidance::toktrie::TokenizerEnv;
use traitclaw_core::{Finish, ModelError, ModelErrorKind, Reply, ToolCall, Usage};

use super::dialect::{Dialect, MAX_CALLS};
use super::engine::Parts;
use super::grammar::first_line;
use super::network::Memory;
use super::prompt::Job;
use super::prose::{Piece, Prose, Sign, THINK};
use super::sampler::Sampler;
use super::setup;
use super::worker::Caller;

/// Tokens read at once. A dropped request is noticed between batches.
const BATCH_TOKENS: usize = 128;
/// Ends a small model that repeats itself, which could otherwise run for many minutes.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 2048;

pub(super) fn write(
    model: &Parts,
    memory: &mut Memory,
    job: &Job,
    with_tools: bool,
    caller: &Caller<Piece>,
) -> Result<Reply, ModelError> {
    let text = model.template.render(job, with_tools, &model.vocabulary)?;
    let window = model.network.context_window().min(job.window_limit);
    let prompt = model.vocabulary.encode_within(&text, window)?;
    let cached = memory.rewind_to(&prompt);
    let limit = job.settings.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS) as usize;
    let emit = |piece| caller.tell(piece);
    let calls = with_tools.then_some(model.template.dialect);
    let thinking = model.template.can_reason && text.trim_end().ends_with(THINK);
    let mut writer = Writer {
        model,
        memory,
        job,
        caller,
        calls,
        sampler: Sampler::new(&job.settings),
        prose: Prose::new(&job.settings.stop_sequences, calls, thinking, &emit),
        unread: prompt[cached..].to_vec(),
        room: limit.min(window - prompt.len()),
        usage: Usage::new(prompt.len() as u64, 0),
        calls_made: 0,
    };
    writer.usage.cached_tokens = cached as u64;
    let finish = writer.write()?;
    Ok(Reply::new(writer.prose.finish(), finish, writer.usage))
}

struct Writer<'a> {
    model: &'a Parts,
    memory: &'a mut Memory,
    job: &'a Job,
    caller: &'a Caller<Piece>,
    /// How a call is written, if one may be.
    calls: Option<Dialect>,
    sampler: Sampler,
    prose: Prose<'a>,
    /// Tokens that the network has yet to read.
    unread: Vec<u32>,
    /// How many more tokens may be written.
    room: usize,
    usage: Usage,
    calls_made: usize,
}

impl Writer<'_> {
    fn write(&mut self) -> Result<Finish, ModelError> {
        let (job, vocabulary) = (self.job, &self.model.vocabulary);
        let opener = self.model.template.dialect.opener().as_bytes();
        // Having seen calls, the model would imitate them even with no tool on offer.
        let shun_calls =
            self.calls.is_none() && job.messages.iter().any(|m| m.calls().next().is_some());

        let must_call = self.calls.is_some_and(|dialect| {
            job.must_call() || (dialect == Dialect::Listed && !job.follows_results())
        });
        loop {
            if !self.prose.is_thinking() && self.calls_made == 0 && !self.may_start_thinking() {
                if let Some(schema) = &job.output_schema {
                    return self.write_answer(self.model.grammars.answer(schema)?);
                }
                if must_call && let Some(finish) = self.write_calls(&[])? {
                    return Ok(finish);
                }
            }
            let shunned = shun_calls && self.usage.output_tokens == 0;
            let begins_call = |token| {
                vocabulary
                    .bytes(token)
                    .is_some_and(|b| opener.starts_with(b) || b.starts_with(opener))
            };
            let Some(token) = self.sample(|token| !(shunned && begins_call(token)))? else {
                return Ok(Finish::CutOff);
            };
            // Such a model talks better with the tools out of sight, so an empty reply asks for that.
            if self.calls == Some(Dialect::Listed)
                && self.usage.output_tokens == 1
                && !begins_call(token)
                && !self.job.wants_reasoning()
            {
                return Ok(Finish::Complete);
            }
            let sign = match vocabulary.bytes(token) {
                Some(bytes) => self.prose.push(bytes),
                // Llama 3 may put this before a call.
                None if vocabulary.is_marker(token, "<|python_tag|>") => Sign::GoOn,
                None => return Ok(Finish::Complete),
            };
            match sign {
                Sign::GoOn => {}
                Sign::StopSequence => return Ok(Finish::Complete),
                Sign::Call(begun) => {
                    if let Some(finish) = self.write_calls(&begun)? {
                        return Ok(finish);
                    }
                }
            }
        }
    }

    /// A model that was asked to reason gets its first token free, to open its thoughts with.
    fn may_start_thinking(&self) -> bool {
        self.job.wants_reasoning() && self.usage.output_tokens == 0
    }

    fn write_answer(&mut self, mut grammar: Matcher) -> Result<Finish, ModelError> {
        while let Some(bytes) = self.step(&mut grammar)? {
            self.prose.push_verbatim(&bytes);
        }
        Ok(if grammar.is_stopped() { Finish::Complete } else { Finish::CutOff })
    }

    /// Writes the rest of a block of calls. Gives `None` if the reply goes on after it.
    fn write_calls(&mut self, begun: &[u8]) -> Result<Option<Finish>, ModelError> {
        let dialect = self.model.template.dialect;
        let mut grammar = self.model.grammars.calls(self.job, dialect)?;
        let begun_tokens = self.model.vocabulary.tok_trie().greedy_tokenize(begun);
        if grammar.try_consume_tokens(&begun_tokens).map_err(stuck)? < begun_tokens.len() {
            self.prose.push_verbatim(begun);
            return Ok(None);
        }
        let mut block = begun.to_vec();
        while let Some(bytes) = self.step(&mut grammar)? {
            block.extend(bytes);
        }
        if !grammar.is_stopped() {
            return Ok(Some(Finish::CutOff));
        }
        for call in dialect.parse(&String::from_utf8_lossy(&block)).map_err(stuck)? {
            // SmolLM2 repeats a call whose result it does not know what to do with.
            let is_repeat =
                !self.job.must_call() && self.job.just_made(&call.name, call.arguments.get());
            if dialect == Dialect::Listed && (is_repeat || call.name == self.job.talk_tool()) {
                continue;
            }
            let id = format!("call_{:016x}", fastrand::u64(..));
            self.prose.push_call(ToolCall::new(id, call.name, call.arguments.get()));
            self.calls_made += 1;
        }
        let more_may_follow =
            dialect == Dialect::Tagged && self.calls_made < MAX_CALLS && self.room > 0;
        Ok((!more_may_follow).then_some(Finish::Complete))
    }

    /// The next bytes that fit the grammar, or `None` at its end or at the output limit.
    fn step(&mut self, grammar: &mut Matcher) -> Result<Option<Vec<u8>>, ModelError> {
        if let Some(error) = grammar.get_error() {
            return Err(stuck(error));
        }
        if grammar.is_stopped() {
            return Ok(None);
        }
        // Where the grammar leaves no choice, the network reads the tokens in one batch.
        let mut tokens = grammar.compute_ff_tokens();
        tokens.truncate(self.room);
        self.accept(&tokens);
        if tokens.is_empty() {
            let mask = grammar.compute_mask().map_err(stuck)?;
            let Some(token) = self.sample(|token| mask.is_allowed(token))? else { return Ok(None) };
            tokens.push(token);
        }
        grammar.consume_tokens(&tokens).map_err(stuck)?;
        Ok(Some(self.model.vocabulary.tok_trie().decode_ext(&tokens, false)))
    }

    /// The model's choice among the `allowed` tokens, or `None` at the output limit.
    fn sample(&mut self, allowed: impl Fn(u32) -> bool) -> Result<Option<u32>, ModelError> {
        if self.room == 0 {
            return Ok(None);
        }
        let mut scores = Vec::new();
        for batch in std::mem::take(&mut self.unread).chunks(BATCH_TOKENS) {
            self.caller.still_waiting()?;
            scores = (self.model.network.feed(self.memory, batch)).map_err(|cause| {
                setup(format!("the weights do not fit the model's settings: {cause}"))
            })?;
        }
        // The matrix may be padded with rows that are no token's.
        scores.truncate(self.model.vocabulary.tok_trie().vocab_size());
        let token =
            self.sampler.pick(&scores, allowed).ok_or_else(|| stuck("no token has a score"))?;
        self.accept(&[token]);
        Ok(Some(token))
    }

    fn accept(&mut self, tokens: &[u32]) {
        self.unread.extend(tokens);
        self.room -= tokens.len();
        self.usage.output_tokens += tokens.len() as u64;
        if self.prose.is_thinking() {
            self.usage.reasoning_tokens += tokens.len() as u64;
        }
    }
}

fn stuck(cause: impl ToString) -> ModelError {
    ModelError::new(
        ModelErrorKind::BadReply,
        format!("decoding cannot go on: {}", first_line(&cause)),
    )
}
