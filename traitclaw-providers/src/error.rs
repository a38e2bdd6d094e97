//! The errors that are ours, not a provider's.

use std::error::Error;
use std::fmt::Display;

use traitclaw_core::{ModelError, ModelErrorKind};

pub(crate) fn setup(message: impl Display) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message.to_string())
}

pub(crate) fn unsupported(message: impl Display) -> ModelError {
    ModelError::new(ModelErrorKind::Unsupported, message.to_string())
}

/// The error with its sources, since an HTTP library's own words name no cause.
pub(crate) fn causes(error: &dyn Error) -> String {
    let sources = std::iter::successors(error.source(), |&error| error.source());
    sources.fold(error.to_string(), |all, source| format!("{all}: {source}"))
}
