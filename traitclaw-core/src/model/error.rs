use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Why a model gave no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelError {
    /// The kind of cause.
    pub kind: ModelErrorKind,
    /// The provider's own words, or ours where it gave none. Never holds a key.
    pub message: String,
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// The provider's id for the request.
    pub request_id: Option<String>,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
}

/// The kinds of [`ModelError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The key is missing, wrong, or not allowed to do this.
    Authentication,
    /// Too many requests for now.
    RateLimit,
    /// The account's credit or quota is used up.
    Quota,
    /// The provider is overloaded or failed on its side.
    Overloaded,
    /// The request does not fit the model's context window.
    ContextTooLong,
    /// The provider's filter refused the request.
    Refusal,
    /// The provider found the request malformed.
    BadRequest,
    /// The model cannot honour a tool, setting or kind of content.
    Unsupported,
    /// The connection failed, timed out or broke off.
    Connection,
    /// The reply could not be read, or is over a size limit.
    BadReply,
    /// The model could not be set up: a wrong name, address or file.
    Setup,
}

impl ModelError {
    /// An error of this kind with this message.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, request_id: None, retry_after: None }
    }

    /// Whether the same request may work if it is sent again.
    pub fn is_transient(&self) -> bool {
        use ModelErrorKind::{Connection, Overloaded, RateLimit};
        matches!(self.kind, RateLimit | Overloaded | Connection)
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self.kind {
            ModelErrorKind::Authentication => "the provider did not accept the key",
            ModelErrorKind::RateLimit => "the provider's rate limit was reached",
            ModelErrorKind::Quota => "the account's quota is used up",
            ModelErrorKind::Overloaded => "the provider is overloaded or failing",
            ModelErrorKind::ContextTooLong => "the request is too long for the model",
            ModelErrorKind::Refusal => "the provider refused the content",
            ModelErrorKind::BadRequest => "the provider rejected the request",
            ModelErrorKind::Unsupported => "the model cannot do what was asked",
            ModelErrorKind::Connection => "the connection to the provider failed",
            ModelErrorKind::BadReply => "the provider's reply could not be read",
            ModelErrorKind::Setup => "the model could not be set up",
        };
        write!(f, "{cause}: {}", self.message)?;
        match (self.status, &self.request_id) {
            (Some(status), Some(id)) => write!(f, " (HTTP {status}, request {id})"),
            (Some(status), None) => write!(f, " (HTTP {status})"),
            (None, Some(id)) => write!(f, " (request {id})"),
            (None, None) => Ok(()),
        }
    }
}

impl std::error::Error for ModelError {}
