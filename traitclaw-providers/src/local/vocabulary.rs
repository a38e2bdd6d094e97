//! Text to tokens and back, keeping outside text from becoming special tokens.

use std::collections::BTreeSet;

use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use serde_json::{Value, json};
use tokenizers::{AddedVocabulary, PreTokenizerWrapper, Tokenizer};
use traitclaw_core::{ModelError, ModelErrorKind};

use super::setup;

/// A noncharacter, put inside whatever in outside text could start a marker. It is taken out once
/// the real markers have been found.
const GUARD: char = '\u{fdd0}';
/// Markers that a reply is read by, so they decode as text.
const TAGS: [&str; 4] = ["<tool_call>", "</tool_call>", "<think>", "</think>"];
const LLAMA3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

pub(super) struct Vocabulary {
    /// Knows no markers, so it reads any text as plain text.
    plain: Tokenizer,
    /// The tokens added to the vocabulary, such as `<|im_end|>`, longest first.
    markers: Vec<(String, u32)>,
    marker_starts: BTreeSet<char>,
    trie: TokTrie,
}

impl Vocabulary {
    pub(super) fn new(mut tokenizer: Tokenizer, end_token: &str) -> Result<Self, ModelError> {
        let end = (tokenizer.token_to_id(end_token))
            .ok_or_else(|| setup("the tokenizer names no token that ends a reply"))?;
        let description = serde_json::to_value(&tokenizer).map_err(setup)?;
        let mut bytes = llguidance::token_bytes_from_tokenizer_json(&description).map_err(setup)?;
        let mut markers: Vec<(String, u32)> = (tokenizer.get_added_tokens_decoder().into_iter())
            .map(|(id, token)| (token.content, id))
            .filter(|(text, _)| text.chars().count() > 1)
            .collect();
        markers.sort_by_key(|(text, id)| (std::cmp::Reverse(text.len()), *id));
        for (tag, id) in markers.iter().filter(|(text, _)| TAGS.contains(&text.as_str())) {
            bytes[*id as usize] = tag.clone().into_bytes();
        }
        tokenizer.with_added_vocabulary(AddedVocabulary::new()).with_padding(None);
        tokenizer.with_truncation(None).map_err(setup)?;
        Ok(Self {
            plain: tokenizer,
            marker_starts: markers.iter().filter_map(|(text, _)| text.chars().next()).collect(),
            markers,
            trie: TokTrie::from(&TokRxInfo::new(bytes.len() as u32, end), &bytes),
        })
    }

    /// Makes text from a user, tool or model safe to put in a prompt.
    pub(super) fn guard(&self, text: &str) -> String {
        let mut guarded = String::with_capacity(text.len());
        for character in text.chars() {
            guarded.push(character);
            if self.marker_starts.contains(&character) {
                guarded.push(GUARD);
            }
        }
        guarded
    }

    pub(super) fn guard_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.guard(text).into(),
            Value::Array(items) => items.iter().map(|item| self.guard_json(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(k, v)| (self.guard(k), self.guard_json(v))).collect()
            }
            other => other.clone(),
        }
    }

    /// A prompt's tokens, if they leave room in `window` for a reply.
    pub(super) fn encode_within(&self, text: &str, window: usize) -> Result<Vec<u32>, ModelError> {
        // Spares tokenizing a text that cannot fit however it is split.
        let at_least =
            text.chars().filter(|c| *c != GUARD).count() / self.trie.max_token_len().max(1);
        let tokens = if at_least < window { self.encode(text)? } else { Vec::new() };
        let length = if at_least < window { tokens.len() } else { at_least };
        if length >= window {
            let message =
                format!("the prompt has at least {length} tokens, and the window holds {window}");
            return Err(ModelError::new(ModelErrorKind::ContextTooLong, message));
        }
        Ok(tokens)
    }

    /// Markers become their own tokens, except in what was [guarded](Self::guard).
    fn encode(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let mut tokens = Vec::new();
        let mut plain_from = 0;
        for (at, _) in text.match_indices(|character| self.marker_starts.contains(&character)) {
            if at >= plain_from
                && let Some((marker, id)) =
                    self.markers.iter().find(|m| text[at..].starts_with(&m.0))
            {
                self.encode_plain(&text[plain_from..at], &mut tokens)?;
                tokens.push(*id);
                plain_from = at + marker.len();
            }
        }
        self.encode_plain(&text[plain_from..], &mut tokens)?;
        Ok(tokens)
    }

    fn encode_plain(&self, text: &str, tokens: &mut Vec<u32>) -> Result<(), ModelError> {
        let encoding = self.plain.encode_fast(text.replace(GUARD, ""), false).map_err(setup)?;
        for &id in encoding.get_ids() {
            // Some vocabularies can also spell a marker by merging its letters.
            match self.markers.iter().find(|marker| marker.1 == id) {
                None => tokens.push(id),
                Some((text, _)) => {
                    tokens.extend(text.bytes().filter_map(|b| self.trie.token_id(&[b])))
                }
            }
        }
        Ok(())
    }

    /// The token's text, or `None` for a special token.
    pub(super) fn bytes(&self, token: u32) -> Option<&[u8]> {
        (!self.trie.is_special_token(token)).then(|| self.trie.token(token))
    }

    pub(super) fn is_marker(&self, token: u32, text: &str) -> bool {
        self.markers.iter().any(|marker| marker.1 == token && marker.0 == text)
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        // The tokenizer may add a space or drop a character; a grammar needs the very bytes.
        (str::from_utf8(bytes).ok().and_then(|text| self.encode(text).ok()))
            .filter(|tokens| self.trie.decode_raw(tokens) == bytes)
            .unwrap_or_else(|| self.trie.greedy_tokenize(bytes))
    }
}

pub(super) fn gguf_tokenizer(gguf: &Content) -> Result<Tokenizer, ModelError> {
    let mut tokenizer = Tokenizer::from_gguf(gguf).map_err(|cause| {
        setup(format!("cannot use the GGUF file's tokenizer ({cause}); use the safetensors model"))
    })?;
    // Candle splits words as GPT-2 does for the kinds that it does not know.
    let kind = gguf.metadata.get("tokenizer.ggml.pre").and_then(|kind| kind.to_string().ok());
    let (split, then_as_gpt2) = match kind.map(String::as_str) {
        Some("smollm") => (json!({"type": "Digits", "individual_digits": true}), true),
        Some("llama-bpe") => (
            json!({"type": "Split", "pattern": {"Regex": LLAMA3_WORDS}, "behavior": "Isolated", "invert": false}),
            false,
        ),
        _ => return Ok(tokenizer),
    };
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": then_as_gpt2});
    let steps = json!({"type": "Sequence", "pretokenizers": [split, bytes]});
    let steps: PreTokenizerWrapper = serde_json::from_str(&steps.to_string()).map_err(setup)?;
    tokenizer.with_pre_tokenizer(Some(steps));
    Ok(tokenizer)
}
