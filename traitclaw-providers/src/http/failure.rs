use std::error::Error;

use traitclaw_core::{ModelError, ModelErrorKind};

use crate::error::causes;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// Why a request got no response.
pub(super) enum Failure {
    /// No connection was made.
    Unreachable(BoxError),
    /// A connection that was kept from an earlier request ended before the response began.
    Stale(BoxError),
    /// The request was sent, and no response came of it.
    Unanswered(BoxError),
}

impl Failure {
    pub(super) fn at(&self, origin: &str) -> ModelError {
        let message = match self {
            Self::Unreachable(error) => format!("cannot reach {origin}: {}", causes(&**error)),
            Self::Stale(error) | Self::Unanswered(error) => {
                format!("{origin} did not answer: {}", causes(&**error))
            }
        };
        ModelError::new(ModelErrorKind::Connection, message)
    }
}

pub(super) fn broke_off(error: impl Error) -> ModelError {
    ModelError::new(ModelErrorKind::Connection, causes(&error))
}
