use crate::presets::PRESETS;

/// The provider that stands for the embedded model.
const LOCAL: &str = "local";

/// A `provider:name` string, taken apart. Spaces around either part make no difference, nor do
/// letter case and punctuation in a provider's name.
///
/// ```
/// use traitclaw_providers::ModelSpec;
///
/// let spec = ModelSpec::new(" OpenAI_Chat : qwen3:8b");
/// assert_eq!((spec.provider(), spec.name()), ("openai-chat", "qwen3:8b"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelSpec {
    provider: String,
    name: String,
}

impl ModelSpec {
    /// Reads any text. It is [`connect`](crate::connect) that refuses an unknown provider.
    pub fn new(text: &str) -> Self {
        let (provider, name) = text.split_once(':').unwrap_or((text, ""));
        let provider = provider.trim().to_ascii_lowercase();
        let letters = |name: &str| name.replace(['-', '_', '.'], "");
        let preset = PRESETS.iter().find(|preset| letters(preset.name) == letters(&provider));
        Self {
            provider: preset.map_or(provider, |preset| preset.name.into()),
            name: name.trim().into(),
        }
    }

    /// The provider, spelt as in [`provider_names`](crate::provider_names) if it is one of them.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The provider's name for the model; empty if none was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it asks for the embedded model.
    pub fn is_local(&self) -> bool {
        self.provider == LOCAL
    }
}
