use serde::{Deserialize, Serialize};

/// Options of a model request. What is unset is left to the provider.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Randomness of sampling; 0 is the least.
    pub temperature: Option<f64>,
    /// Sample only from the tokens that make up this share of the probability.
    pub top_p: Option<f64>,
    /// Most tokens in one reply, reasoning included.
    pub max_output_tokens: Option<u32>,
    /// Texts that end a reply.
    pub stop_sequences: Vec<String>,
    /// Makes sampling repeatable, where the provider can.
    pub seed: Option<u64>,
    /// How hard the model reasons.
    pub reasoning: Option<Effort>,
}

/// How hard a model reasons before it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effort {
    /// Not at all.
    None,
    /// A little.
    Low,
    /// The usual amount.
    Medium,
    /// A lot.
    High,
}

/// Whether the model must call a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must answer in text.
    None,
    /// It must call some tool. An agent asks this of the first turn only, so that the run can end.
    Required,
    /// It must call this tool. An agent asks this of the first turn only.
    Tool(String),
}
