//! HTTP with caps on time and size.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, RequestBuilder, Response, redirect};
use tokio::sync::OnceCell;
use traitclaw_core::{ToolContext, ToolError};

use super::address::PublicOnly;
use crate::Workspace;
use crate::blocking::blocking;
use crate::workspace::Options;

pub(super) const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 10 << 20;
const USER_AGENT: &str = concat!("TraitClaw/", env!("CARGO_PKG_VERSION"));

/// What the web tools share. The clients are made at first use, as that reads the trust store.
#[derive(Clone)]
pub(crate) struct Web {
    pub(super) options: Arc<Options>,
    clients: Arc<[OnceCell<Client>; 2]>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum HttpError {
    #[error("The response is larger than the limit of {MAX_BODY_BYTES} bytes.")]
    TooLarge,
    #[error("The server did not finish within {MAX_TIME:?}.")]
    TooSlow,
    #[error("The request failed: {0}")]
    Failed(String),
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TooSlow;
        }
        let error: &dyn Error = &error.without_url();
        let cause = std::iter::successors(Some(error), |&error| error.source()).last();
        Self::Failed(cause.unwrap_or(error).to_string())
    }
}

impl Web {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        Self { options: workspace.options.clone(), clients: Arc::default() }
    }

    /// The client for addresses that a model chose. It uses no proxy, which would resolve names
    /// out of the guard's sight.
    pub(super) async fn guarded(&self, cx: &ToolContext) -> Result<&Client, ToolError> {
        let mut builder = Client::builder().no_proxy();
        if !self.options.private_addresses {
            builder = builder.dns_resolver(Arc::new(PublicOnly));
        }
        self.clients[0].get_or_try_init(|| build(builder, cx)).await
    }

    /// The client for addresses that the program chose.
    pub(super) async fn trusting(&self, cx: &ToolContext) -> Result<&Client, ToolError> {
        self.clients[1].get_or_try_init(|| build(Client::builder(), cx)).await
    }
}

/// No client follows redirects: each hop has to be judged, and a key must not travel along.
async fn build(builder: ClientBuilder, cx: &ToolContext) -> Result<Client, ToolError> {
    let builder =
        builder.user_agent(USER_AGENT).redirect(redirect::Policy::none()).timeout(MAX_TIME);
    blocking(cx, |_| Ok(builder.build()?)).await
}

pub(super) async fn send(request: RequestBuilder) -> Result<Response, HttpError> {
    Ok(request.send().await?)
}

pub(super) async fn body(mut response: Response) -> Result<Vec<u8>, HttpError> {
    if response.content_length().is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(HttpError::TooLarge);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(HttpError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
