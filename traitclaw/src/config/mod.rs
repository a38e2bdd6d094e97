//! One file, `traitclaw.toml` or `traitclaw.toon`, that sets up the command and the library.
//!
//! ```
//! use traitclaw::config::{Config, Format};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let text = "model = 'ollama:qwen3'\n[agent.math-helper]\ntools = ['calculator']";
//! let agent = Config::parse(text, Format::Toml)?.for_agent("math-helper")?.builder().await?.build()?;
//! assert_eq!(agent.tools().await.names().collect::<Vec<_>>(), ["calculator"]);
//! # Ok(()) }
//! ```

mod apply;
mod decode;
mod discover;
mod error;
mod format;
mod layer;
mod lines;
mod paths;
mod servers;
mod trust;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use discover::Home;
pub use error::{ConfigError, Place};
pub use format::Format;
use serde::{Deserialize, Deserializer};
use traitclaw_core::{Effort, Permission, Rule};
use traitclaw_mcp::ServerConfig;
use traitclaw_tools::LanguageServer;
pub use trust::Untrusted;

/// The settings of one file, or of several laid [over](Self::merge) each other.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// `provider:name`, or a key of [`models`](Self::models).
    pub model: Option<String>,
    /// The address of that model's provider.
    pub base_url: Option<String>,
    /// The system prompt.
    pub instructions: Option<String>,
    /// Most model requests of a run.
    pub max_turns: Option<u32>,
    /// How often a failed request is sent again.
    pub max_retries: Option<u32>,
    /// The mode and rules.
    pub permissions: PermissionsConfig,
    /// Models with settings of their own, by a name of your choice.
    pub models: BTreeMap<String, ModelConfig>,
    /// Named agents.
    #[serde(rename = "agent")]
    pub agents: BTreeMap<String, AgentConfig>,
    /// Changes to single tools.
    pub tools: BTreeMap<String, ToolConfig>,
    /// Where `WebSearch` sends its queries.
    pub search: Option<SearchConfig>,
    /// MCP servers.
    pub mcp: BTreeMap<String, ServerConfig>,
    /// Folders of skills. [`load`](Self::load) makes them relative to the file.
    pub skills: Vec<PathBuf>,
    /// Language servers.
    pub lsp: BTreeMap<String, LanguageServer>,
    /// Lists that each narrow the tools, from [`for_agent`](Self::for_agent) and [`only`](Self::only).
    #[serde(skip)]
    tool_lists: Vec<Vec<String>>,
    /// Where each tool's name was written, for the error if there is no such tool.
    #[serde(skip)]
    places: Vec<(String, Place)>,
    /// The outermost folder, from the workspace up, whose file was trusted or named when it was
    /// [discovered](Home::discover).
    #[doc(hidden)]
    #[serde(skip)]
    pub trusted_top: Option<PathBuf>,
}

/// The table `[permissions]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PermissionsConfig {
    /// What runs without approval.
    pub mode: Option<Permission>,
    /// Calls that run without approval whatever the mode.
    pub allow: Vec<Rule>,
    /// Calls that always need approval.
    pub ask: Vec<Rule>,
    /// Calls that never run.
    pub deny: Vec<Rule>,
}

/// A table `[models.NAME]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelConfig {
    /// `provider:name`.
    pub model: String,
    /// The provider's address.
    pub base_url: Option<String>,
    /// The environment variable that holds the key, in place of the provider's usual one.
    pub api_key_env: Option<String>,
    /// Most tokens of a request and its reply.
    pub context_window: Option<u32>,
    /// Most tokens in one reply.
    pub max_output_tokens: Option<u32>,
    /// Randomness of sampling.
    pub temperature: Option<f64>,
    /// How hard the model reasons.
    pub reasoning: Option<Effort>,
}

/// A table `[agent.NAME]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AgentConfig {
    /// What it is good for, for an agent that may delegate to it.
    pub description: Option<String>,
    /// Added to the file's system prompt.
    pub instructions: Option<String>,
    /// Its model, in place of the file's.
    pub model: Option<String>,
    /// The only tools that it can call.
    pub tools: Option<Vec<String>>,
    /// A mode below the file's.
    pub mode: Option<Permission>,
    /// Most model requests of a run.
    pub max_turns: Option<u32>,
}

/// The key `search`: a name, or `{ searxng = "URL" }`.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchConfig {
    /// Brave, with the key in `BRAVE_API_KEY`.
    Brave,
    /// Tavily, with the key in `TAVILY_API_KEY`.
    Tavily,
    /// The SearXNG server at this address.
    Searxng(String),
}

/// A table `[tools.NAME]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolConfig {
    /// Whether the tool is offered and can be called.
    pub enabled: Option<bool>,
    /// How long a call may take, written in seconds.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<Duration>,
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let time = Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
        .ok()
        .filter(|time| !time.is_zero());
    time.map(Some)
        .ok_or_else(|| serde::de::Error::custom("expected a number of seconds above zero"))
}

impl Config {
    /// Reads a file that you trust: `.toml`, `.toon`, or the `mcpServers` `.json` of other clients.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Ok(Self {
                mcp: traitclaw_mcp::read_servers(path)?.into_iter().collect(),
                ..Self::default()
            });
        }
        let mut config = decode::decode(&format::read(path)?, Format::of(path)?, Some(path))?;
        config.find_skills_beside(&std::path::absolute(path).map_err(ConfigError::file(path))?);
        Ok(config)
    }

    /// Reads the text of a file.
    pub fn parse(text: &str, format: Format) -> Result<Self, ConfigError> {
        decode::decode(text, format, None)
    }
}
