use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::Response;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use traitclaw_core::ModelError;
use traitclaw_core::internal::{Secrets, text};

use super::failure::Failure;
use super::transport::{Body, Reuse, Route, Transport};
use crate::ConnectOptions;
use crate::address::Address;
use crate::error::setup;
use crate::wire::Protocol;

const MAX_MESSAGE_BYTES: usize = 4096;
/// A connection that fails later than this was alive, and the provider may have begun its work.
const STALE_WITHIN: Duration = Duration::from_secs(1);
/// Keeps a deadline within what a clock can hold.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Where requests go and what goes with them, prepared once.
pub(crate) struct Endpoint {
    transport: Transport,
    origin: String,
    whole: Route,
    stream: Route,
    headers: HeaderMap,
    secrets: Secrets,

    pub(super) idle_timeout: Duration,
    pub(super) max_reply_bytes: usize,
}

impl Endpoint {
    pub(crate) fn new(
        protocol: &impl Protocol,
        address: &Address,
        options: &ConnectOptions,
    ) -> Result<Self, ModelError> {
        let mut headers = HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut secrets = Secrets::default();
        secrets.add(address.key.as_deref().unwrap_or_default());
        secrets.add(address.base.password().unwrap_or_default());
        address.base.query_pairs().for_each(|(name, value)| secrets.add_named(&name, &value));
        for (name, value) in address.headers().iter().chain(&options.headers) {
            secrets.add_named(name, value);
            let (name, value) = parse_header(name, value)?;
            headers.insert(name, value);
        }
        let origin = address.base.origin().ascii_serialization();
        let transport = match options.http_client.clone() {
            Some(client) => Transport::through(client?),
            None => {
                Transport::new(&origin, options.connect_timeout.min(MAX_TIMEOUT), &mut headers)?
            }
        };
        Ok(Self {
            transport,
            origin,
            whole: Route::new(address.url(&protocol.path(false)))?,
            stream: Route::new(address.url(&protocol.path(true)))?,
            headers,
            secrets,

            idle_timeout: options.idle_timeout.min(MAX_TIMEOUT),
            max_reply_bytes: options.max_reply_bytes,
        })
    }

    /// Sends a request, and at once a second time if it met a kept connection that had just been
    /// closed. llama.cpp closes one after each stream, without saying so.
    pub(super) async fn post(
        &self,
        body: Bytes,
        stream: bool,
    ) -> Result<Response<Body<'_>>, ModelError> {
        let (route, start) = (if stream { &self.stream } else { &self.whole }, Instant::now());
        let mut reuse = Reuse::Allowed;
        loop {
            match self.transport.post(route, &self.headers, &body, reuse).await {
                Err(Failure::Stale(_))
                    if reuse == Reuse::Allowed && start.elapsed() < STALE_WITHIN =>
                {
                    reuse = Reuse::Avoided
                }
                sent => return sent.map_err(|failure| failure.at(&self.origin)),
            }
        }
    }

    /// Takes out the secrets that a provider may echo, and only then shortens the message.
    pub(super) fn scrub(&self, mut error: ModelError) -> ModelError {
        let message = self.secrets.hide_in_message(&error.message);
        error.message = text::shorten(&message, MAX_MESSAGE_BYTES).into_owned();
        error.request_id = error.request_id.map(|id| self.secrets.hide(&id));
        error
    }
}

fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), ModelError> {
    let (Ok(name), Ok(mut value)) = (name.parse(), HeaderValue::from_str(value.trim())) else {
        return Err(setup(format!("the header {name:?} has a character that HTTP does not allow")));
    };
    value.set_sensitive(true);
    Ok((name, value))
}
