use std::fmt;
use std::path::PathBuf;

use crate::BuildError;

/// A line of a config file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file, unless the text came from a string.
    pub file: Option<PathBuf>,
    /// The line, counted from 1, where it is known.
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{}", file.display())?,
            None => f.write_str("the config")?,
        }
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))
    }
}

/// Why a config could not be read or used.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A file could not be read or written.
    #[error("cannot use {}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The system's error.
        error: std::io::Error,
    },
    /// The file's name does not say its format.
    #[error("{} is not a config file by its name; end it in .toml or .toon", .0.display())]
    UnknownFormat(PathBuf),
    /// A folder has the file in both formats.
    #[error("{} has both traitclaw.toml and traitclaw.toon; keep one", .0.display())]
    TwoFiles(PathBuf),
    /// A folder has no file to trust.
    #[error("{} has no traitclaw.toml or traitclaw.toon to trust", .0.display())]
    NoFile(PathBuf),
    /// The text is wrong.
    #[error("{place}: {message}")]
    Invalid {
        /// Where.
        place: Place,
        /// What is wrong, and what was probably meant.
        message: String,
    },
    /// No agent has the name.
    #[error("no agent is named `{name}`; {hint}")]
    UnknownAgent {
        /// The name that was asked for.
        name: String,
        /// What was probably meant.
        hint: String,
    },
    /// An agent's model is neither a key of `[models]` nor `provider:name`.
    #[error("the agent `{agent}` has the unknown model `{model}`; {hint}")]
    UnknownModel {
        /// The agent.
        agent: String,
        /// What it names as its model.
        model: String,
        /// What was probably meant.
        hint: String,
    },
    /// The variable that should hold a key is not set.
    #[error(
        "the model `{0}` takes its key from the variable that its `api_key_env` names, which is not set"
    )]
    MissingKey(String),
    /// The search back end's key is not set.
    #[error("the config's `search` needs a key: set {0}")]
    MissingSearchKey(&'static str),
    /// There is nowhere to keep data.
    #[error("this user has no data folder; set TRAITCLAW_HOME")]
    NoHome,
    /// An MCP server could not be started.
    #[error(transparent)]
    Mcp(#[from] traitclaw_mcp::McpError),
    /// The agent could not be built.
    #[error(transparent)]
    Build(#[from] BuildError),
}

impl ConfigError {
    pub(super) fn file(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |error| Self::File { path: path.into(), error }
    }
}

/// Reads as the message, since `main` prints its error with `Debug`.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What to say when `name` is none of `known`.
pub(super) fn hint<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match (
        traitclaw_core::internal::text::closest(name, known.clone()),
        known.collect::<Vec<_>>().join(", "),
    ) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, all) if all.is_empty() => "the config has none".into(),
        (None, all) => format!("choose from: {all}"),
    }
}
