//! A loaded model.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::gguf_file::Content;

use tokenizers::Tokenizer;
use traitclaw_core::{Finish, ModelError, Reply};

use super::architecture::Architecture;

use super::grammar::Grammars;
use super::network::{Memory, Network};
use super::prompt::{Job, Template};
use super::prose::Piece;
use super::source::{Checkpoint, Files};
use super::vocabulary::{Vocabulary, gguf_tokenizer};
use super::weights::Weights;
use super::worker::Caller;
use super::writer::write;
use super::{Progress, json, setup, unreadable};

pub(super) struct Engine {
    parts: Parts,
    // Prompts with tools and without differ from their start, and a conversation has both.
    memory_with_tools: Memory,
    memory_without: Memory,
}

/// What never changes once it is loaded.
pub(super) struct Parts {
    pub network: Network,
    pub vocabulary: Arc<Vocabulary>,
    pub template: Template,
    pub grammars: Grammars,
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
        let parts =
            Parts { network, grammars: Grammars::new(vocabulary.clone())?, vocabulary, template };
        Ok(Self { parts, memory_with_tools: Memory::default(), memory_without: Memory::default() })
    }

    pub(super) fn context_window(&self) -> usize {
        self.parts.network.context_window()
    }

    pub(super) fn reply(&mut self, job: &Job, caller: &Caller<Piece>) -> Result<Reply, ModelError> {
        let Self { parts, memory_with_tools, memory_without } = self;
        if job.tools.is_empty() {
            return write(parts, memory_without, job, false, caller);
        }
        let first = write(parts, memory_with_tools, job, true, caller)?;
        if !first.parts.is_empty() || first.finish != Finish::Complete {
            return Ok(first);
        }
        // The model chose to talk, which it does better with the tools out of sight.
        let mut reply = write(parts, memory_without, job, false, caller)?;
        reply.usage.input_tokens = first.usage.input_tokens.max(reply.usage.input_tokens);
        Ok(reply)
    }
}
