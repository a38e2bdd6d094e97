//! A loaded model, and the writing of one reply.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::gguf_file::Content;
use llguidance::Matcher;
use llguidance::toktrie::TokenizerEnv;
use tokenizers::Tokenizer;
use traitclaw_core::{Finish, ModelError, ModelErrorKind, Reply, ToolCall, Usage};

use super::architecture::Architecture;
use super::dialect::{Dialect, MAX_CALLS};
use super::grammar::{Grammars, first_line};
use super::network::Network;
use super::prompt::{Job, Template};
use super::prose::{Piece, Prose, Sign, THINK};
use super::sampler::Sampler;
use super::source::{Checkpoint, Files};
use super::vocabulary::{Vocabulary, gguf_tokenizer};
use super::weights::Weights;
use super::worker::Caller;
use super::{Progress, json, setup, unreadable};

/// Tokens read at once. A dropped request is noticed between batches.
const BATCH_TOKENS: usize = 128;
/// Ends a small model that repeats itself, which could otherwise run for many minutes.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 2048;

pub(super) struct Engine {
    network: Network,
    vocabulary: Arc<Vocabulary>,
    template: Template,
    grammars: Grammars,
}

impl Engine {
    pub(super) fn load(files: &Files, caller: &Caller<Progress>) -> Result<Self, ModelError> {
        match files {
            Files::Gguf(path) => Self::from_gguf(path, caller),
            Files::Safetensors(checkpoint) => Self::from_checkpoint(checkpoint, caller),
        }
    }

    fn from_checkpoint(files: &Checkpoint, caller: &Caller<Progress>) -> Result<Self, ModelError> {
        let token = |key: &str| {
            let token = &files.tokenizer_config[key];
            token.as_str().or(token["content"].as_str()).unwrap_or_default()
        };
        let template =
            Template::new(files.chat_template.clone(), token("bos_token"), token("eos_token"))?;
        let tokenizer = Tokenizer::from_bytes(json::read_text(&files.tokenizer)?);
        let vocabulary =
            Vocabulary::new(tokenizer.map_err(unreadable(&files.tokenizer))?, token("eos_token"))?;
        let shape = Architecture::from_config(&files.config)?;
        let network =
            Weights::map(&files.weights).and_then(|weights| Network::load(shape, &weights, caller));
        let network =
            network.map_err(|cause| setup(format!("cannot read the weights: {cause}")))?;
        Self::new(network, vocabulary, template)
    }

    fn from_gguf(path: &Path, caller: &Caller<Progress>) -> Result<Self, ModelError> {
        let mut file = BufReader::new(File::open(path).map_err(unreadable(path))?);
        let gguf = Content::read(&mut file)
            .map_err(|cause| setup(format!("cannot read {} as GGUF: {cause}", path.display())))?;
        let shape = Architecture::from_gguf(&gguf)?;
        let tokenizer = gguf_tokenizer(&gguf)?;
        let token = |name: &str| {
            let id = gguf.metadata.get(&format!("tokenizer.ggml.{name}_token_id"));
            id.and_then(|id| tokenizer.id_to_token(id.to_u32().ok()?)).unwrap_or_default()
        };
        let (begin, end) = (token("bos"), token("eos"));
        let template = (gguf.metadata.get("tokenizer.chat_template"))
            .and_then(|template| template.to_string().ok())
            .ok_or_else(|| {
                setup("the GGUF file has no chat template; choose an instruction-tuned model")
            })?;
        let template = Template::new(template.clone(), &begin, &end)?;
        let vocabulary = Vocabulary::new(tokenizer, &end)?;
        let network = Network::load(shape, &Weights::Gguf(&gguf, path), caller);
        Self::new(network.map_err(unreadable(path))?, vocabulary, template)
    }

    fn new(
        network: Network,
        vocabulary: Vocabulary,
        template: Template,
    ) -> Result<Self, ModelError> {
        let vocabulary = Arc::new(vocabulary);
        Ok(Self { network, grammars: Grammars::new(vocabulary.clone())?, vocabulary, template })
    }

    pub(super) fn context_window(&self) -> usize {
        self.network.context_window()
    }

    pub(super) fn reply(&mut self, job: &Job, caller: &Caller<Piece>) -> Result<Reply, ModelError> {
        let mut reply = self.attempt(job, !job.tools.is_empty(), caller)?;
        // An empty list of calls is how SmolLM2 says that it needs no tool.
        if reply.parts.is_empty() && reply.finish == Finish::Complete && !job.tools.is_empty() {
            let spent = reply.usage;
            reply = self.attempt(job, false, caller)?;
            reply.usage += spent;
        }
        Ok(reply)
    }

    fn attempt(
        &mut self,
        job: &Job,
        with_tools: bool,
        caller: &Caller<Piece>,
    ) -> Result<Reply, ModelError> {
        let text = self.template.render(job, with_tools, &self.vocabulary)?;
        let prompt = self.encode_within_window(&text)?;
        let cached = self.network.rewind_to(&prompt);
        let limit = job.settings.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS) as usize;
        let emit = |piece| caller.tell(piece);
        let calls = with_tools.then_some(self.template.dialect);
        let thinking = text.trim_end().ends_with(THINK);
        let mut writer = Writer {
            room: limit.min(self.context_window() - prompt.len()),
            engine: self,
            job,
            caller,
            calls,
            sampler: Sampler::new(&job.settings),
            prose: Prose::new(&job.settings.stop_sequences, calls, thinking, &emit),
            unread: prompt[cached..].to_vec(),
            usage: Usage::new(prompt.len() as u64, 0),
            calls_made: 0,
        };
        writer.usage.cached_tokens = cached as u64;
        let finish = writer.write()?;
        Ok(Reply::new(writer.prose.finish(), finish, writer.usage))
    }

    fn encode_within_window(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let window = self.context_window();
        // Spares tokenizing a text that cannot fit however it is split.
        let at_least =
            text.chars().count() / (2 * self.vocabulary.tok_trie().max_token_len().max(1));
        let tokens = if at_least < window { self.vocabulary.encode(text)? } else { Vec::new() };
        let length = tokens.len().max(at_least);
        if length >= window {
            let message =
                format!("the prompt has {length} tokens or more, and the window is {window}");
            return Err(ModelError::new(ModelErrorKind::ContextTooLong, message));
        }
        Ok(tokens)
    }
}

/// The state of one reply.
struct Writer<'a> {
    engine: &'a mut Engine,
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
        let (job, vocabulary) = (self.job, Arc::clone(&self.engine.vocabulary));
        let opener = self.engine.template.dialect.opener().as_bytes();
        // Having seen calls, the model would imitate them even with no tool on offer.
        let shun_calls =
            self.calls.is_none() && job.messages.iter().any(|m| m.calls().next().is_some());
        loop {
            if !self.prose.is_thinking() && self.calls_made == 0 && !self.may_start_thinking() {
                if let Some(schema) = &job.output_schema {
                    return self.write_answer(self.engine.grammars.answer(schema)?);
                }
                if job.must_call()
                    && let Some(finish) = self.write_calls(&[])?
                {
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
        let dialect = self.engine.template.dialect;
        let mut grammar = self.engine.grammars.calls(self.job, dialect)?;
        let begun_tokens = self.engine.vocabulary.tok_trie().greedy_tokenize(begun);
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
        Ok(Some(self.engine.vocabulary.tok_trie().decode_ext(&tokens, false)))
    }

    /// The model's choice among the `allowed` tokens, or `None` at the output limit.
    fn sample(&mut self, allowed: impl Fn(u32) -> bool) -> Result<Option<u32>, ModelError> {
        if self.room == 0 {
            return Ok(None);
        }
        let mut scores = Vec::new();
        for batch in std::mem::take(&mut self.unread).chunks(BATCH_TOKENS) {
            self.caller.still_waiting()?;
            scores = (self.engine.network.feed(batch)).map_err(|cause| {
                setup(format!("the weights do not fit the model's settings: {cause}"))
            })?;
        }
        // The matrix may be padded with rows that are no token's.
        scores.truncate(self.engine.vocabulary.tok_trie().vocab_size());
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
