use serde::Deserialize;
use traitclaw_core::Usage;

use crate::wire::json::Raw;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Counts<'a> {
    prompt_tokens: Raw<'a>,
    completion_tokens: Raw<'a>,
    total_tokens: Raw<'a>,
    cached_tokens: Raw<'a>,
    prompt_cache_hit_tokens: Raw<'a>,
    prompt_tokens_details: Option<Details<'a>>,
    completion_tokens_details: Option<Details<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Details<'a> {
    cached_tokens: Raw<'a>,
    cache_write_tokens: Raw<'a>,
    reasoning_tokens: Raw<'a>,
}

impl Counts<'_> {
    /// None where the server sent an object with no counts in it.
    pub(super) fn usage(&self) -> Option<Usage> {
        let input = self.prompt_tokens.number()?;
        let number = |raw: Raw<'_>| raw.number().unwrap_or(0);
        // Gemini and xAI leave reasoning out of the completion, but not out of the total.
        let beyond_input = number(self.total_tokens).saturating_sub(input);
        let completion = number(self.completion_tokens);
        let prompt = self.prompt_tokens_details.unwrap_or_default();
        let cached = [prompt.cached_tokens, self.cached_tokens, self.prompt_cache_hit_tokens];
        let reasoning = self.completion_tokens_details.unwrap_or_default().reasoning_tokens;
        let mut usage = Usage::new(input, completion.max(beyond_input));
        usage.cached_tokens = cached.into_iter().find_map(Raw::number).unwrap_or(0);
        usage.cache_write_tokens = number(prompt.cache_write_tokens);
        usage.reasoning_tokens = number(reasoning).max(beyond_input.saturating_sub(completion));
        Some(usage)
    }
}
