use std::io;

use traitclaw::config::ConfigError;
use traitclaw::mcp::McpError;
use traitclaw::session::StoreError;
use traitclaw::{BuildError, ModelErrorKind, Stop};

use crate::terminal;

/// The command's exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Finished = 0,
    Failed = 1,
    WrongUsage = 2,
    Resumable = 3,
}

impl From<Stop> for Exit {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Finished => Self::Finished,
            stop if stop.is_failure() => Self::Failed,
            _ => Self::Resumable,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Build(BuildError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Mcp(#[from] McpError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        match error {
            // Without its cure, which is for a program.
            BuildError::RuleTool { rule, error } => {
                Self::Usage(format!("in the rule `{rule}`, {error}"))
            }
            error => Self::Build(error),
        }
    }
}

impl Error {
    pub(crate) fn exit(&self) -> Exit {
        match self {
            Self::Build(BuildError::Model(error))
                if error.kind == ModelErrorKind::Authentication =>
            {
                Exit::Failed
            }
            Self::Config(ConfigError::Mcp(McpError::File { .. } | McpError::Config { .. })) => {
                Exit::WrongUsage
            }
            Self::Config(
                ConfigError::Mcp(_) | ConfigError::MissingKey(_) | ConfigError::MissingSearchKey(_),
            ) => Exit::Failed,
            Self::Usage(_) | Self::Config(_) | Self::Build(_) => Exit::WrongUsage,
            Self::Store(_) | Self::Mcp(_) | Self::Io(_) | Self::Json(_) => Exit::Failed,
        }
    }

    pub(crate) fn show(&self) {
        // A reader that has seen enough, such as `head`, is nothing to report.
        if !matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe) {
            terminal::error(&self.to_string());
        }
    }
}
