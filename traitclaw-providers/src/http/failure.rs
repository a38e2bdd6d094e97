use std::error::Error;

use traitclaw_core::{ModelError, ModelErrorKind};

use crate::error::causes;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// Why a request got no response.
pub(super) enum Failure {
    /// No connection was made.
    Unreachable(BoxError),
    /// A connection ended before the response began.
    Closed(BoxError),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        match error.is_connect() || error.is_timeout() {
            true => Self::Unreachable(error.without_url().into()),
            false => Self::Closed(error.without_url().into()),
        }
    }
}

impl Failure {
    pub(super) fn at(&self, origin: &str) -> ModelError {
        let message = match self {
            Self::Unreachable(error) => format!("cannot reach {origin}: {}", causes(&**error)),
            Self::Closed(error) => format!("{origin} did not answer: {}", causes(&**error)),
        };
        ModelError::new(ModelErrorKind::Connection, message)
    }
}

pub(super) fn broke_off(error: impl Error) -> ModelError {
    ModelError::new(ModelErrorKind::Connection, causes(&error))
}
