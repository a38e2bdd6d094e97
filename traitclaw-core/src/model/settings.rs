use serde::{Deserialize, Serialize};

use crate::{ToolSearchTool, WebFetchTool, WebSearchTool};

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
    /// Makes sampling repeatable. A model that has no seed refuses it.
    pub seed: Option<u64>,
    /// How hard the model reasons.
    pub reasoning: Option<Effort>,
    /// The shape of the answer, for a model with [`native_output`](crate::ModelInfo::native_output).
    pub output_schema: Option<OutputSchema>,
    /// Lets the provider fetch web pages.
    pub web_fetch: Option<WebFetchTool>,
    /// Lets the provider search the web.
    pub web_search: Option<WebSearchTool>,
    /// Defers tools, for a model with [`native_tool_search`](crate::ModelInfo::native_tool_search).
    pub tool_search: Option<ToolSearchTool>,
}

/// The JSON Schema that an answer must fit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputSchema {
    /// 1 to 64 letters, digits, `_` or `-`.
    pub name: String,
    /// The schema as JSON text, with an object at its root. The model puts it in its own dialect.
    pub schema: String,
}

impl OutputSchema {
    /// A schema from its name and its JSON text.
    pub fn new(name: impl Into<String>, schema: impl Into<String>) -> Self {
        Self { name: name.into(), schema: schema.into() }
    }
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
