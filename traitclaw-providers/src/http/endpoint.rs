use std::net::IpAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, Response, Url, redirect};
use traitclaw_core::internal::text;
use traitclaw_core::{ModelError, ModelErrorKind};

use super::watchdog::{Watchdog, failed};
use crate::ConnectOptions;
use crate::address::Address;
use crate::secrets::Secrets;
use crate::wire::{Protocol, fault};

const MAX_ERROR_BODY_BYTES: usize = 256 * 1024;
const MAX_MESSAGE_BYTES: usize = 4096;
/// A connection that fails later than this was alive, and the provider may have begun its work.
const STALE_WITHIN: Duration = Duration::from_secs(1);
/// Keeps a deadline within what a clock can hold.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Where requests go and what goes with them, prepared once.
pub(crate) struct Endpoint {
    client: Client,
    whole_url: Url,
    stream_url: Url,
    headers: HeaderMap,
    secrets: Secrets,
    /// Whether a connection may have been kept from an earlier request.
    has_answered: AtomicBool,
    pub(super) idle_timeout: Duration,
    pub(super) max_reply_bytes: usize,
}

impl Endpoint {
    pub(crate) fn new(
        protocol: &impl Protocol,
        address: &Address,
        options: &ConnectOptions,
    ) -> Result<Self, ModelError> {
        let client = match &options.http_client {
            Some(client) => client.clone(),
            None => client(&address.base, options).map_err(|error| failed(&error))?,
        };
        // Building a request moves a user and password from the URL into a header.
        let prepare = |stream| {
            client.post(address.url(&protocol.path(stream))).build().map_err(|e| failed(&e))
        };
        let (whole, stream) = (prepare(false)?, prepare(true)?);

        let mut headers = whole.headers().clone();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut secrets = Secrets::default();
        secrets.add(address.key.as_deref().unwrap_or_default());
        secrets.add(address.base.password().unwrap_or_default());
        secrets.add_named("auth", header_text(&headers, "authorization").unwrap_or_default());
        address.base.query_pairs().for_each(|(name, value)| secrets.add_named(&name, &value));
        for (name, value) in address.headers().iter().chain(&options.headers) {
            secrets.add_named(name, value);
            let (name, value) = parse_header(name, value)?;
            headers.insert(name, value);
        }
        Ok(Self {
            whole_url: whole.url().clone(),
            stream_url: stream.url().clone(),
            client,
            headers,
            secrets,
            has_answered: AtomicBool::new(false),
            idle_timeout: options.idle_timeout.min(MAX_TIMEOUT),
            max_reply_bytes: options.max_reply_bytes,
        })
    }

    /// Sends a request, and at once a second time if it met a kept connection that had just been
    /// closed. llama.cpp closes one after each stream, without saying so.
    pub(super) async fn post(&self, body: Bytes, stream: bool) -> reqwest::Result<Response> {
        let start = Instant::now();
        loop {
            match self.client.execute(self.request(body.clone(), stream)).await {
                Ok(response) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    return Ok(response);
                }
                Err(error) => {
                    let was_closed = !error.is_connect()
                        && !error.is_timeout()
                        && start.elapsed() < STALE_WITHIN;
                    if !(was_closed && self.has_answered.swap(false, Ordering::Relaxed)) {
                        return Err(error);
                    }
                }
            }
        }
    }

    fn request(&self, body: Bytes, stream: bool) -> Request {
        let url = if stream { &self.stream_url } else { &self.whole_url };
        let mut request = Request::new(Method::POST, url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());
        request
    }

    /// Takes out the secrets that a provider may echo, and only then shortens the message.
    pub(super) fn scrub(&self, mut error: ModelError) -> ModelError {
        let message = self.secrets.hide(&error.message);
        let message = text::shorten(&message, MAX_MESSAGE_BYTES);
        error.message = text::hide_url_credentials(&message).into_owned();
        error.request_id = error.request_id.map(|id| self.secrets.hide(&id));
        error
    }
}

fn client(base: &Url, options: &ConnectOptions) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("traitclaw/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(options.connect_timeout.min(MAX_TIMEOUT))
        // A redirect would take the key and the prompt to an address that nobody configured.
        .redirect(redirect::Policy::none())
        // Retries are ours, and reqwest's would copy every request to have one at hand.
        .retry(reqwest::retry::never());
    if is_loopback(base) {
        builder = builder.no_proxy();
        if base.scheme() == "http" {
            // Loading the system's roots is most of the cost of starting.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), ModelError> {
    let (Ok(name), Ok(mut value)) = (name.parse(), HeaderValue::from_str(value.trim())) else {
        let message = format!("the header {name:?} has a character that HTTP does not allow");
        return Err(ModelError::new(ModelErrorKind::Setup, message));
    };
    value.set_sensitive(true);
    Ok((name, value))
}

/// The error that a response with a failing status stands for.
pub(super) async fn refusal(response: &mut Response, watchdog: &mut Watchdog<'_>) -> ModelError {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BODY_BYTES
        && let Ok(Some(chunk)) = watchdog.watch(pin!(response.chunk())).await
    {
        body.extend_from_slice(&chunk);
    }
    let (status, headers) = (response.status(), response.headers());
    let mut error = fault::read(Some(status.as_u16()), &String::from_utf8_lossy(&body));
    error.retry_after = retry_after(headers).or(error.retry_after);
    if status.is_redirection() {
        let to = header_text(headers, "location").unwrap_or("another address");
        error.kind = ModelErrorKind::Setup;
        error.message =
            format!("the server redirects to {to}; if you trust it, use it as the base URL");
    }
    error
}

pub(super) fn with_request_id(mut error: ModelError, headers: &HeaderMap) -> ModelError {
    let names = ["x-request-id", "request-id", "apim-request-id", "x-amzn-requestid"];
    let id = names.into_iter().find_map(|name| header_text(headers, name));
    error.request_id = error.request_id.or(id.map(Into::into));
    error
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(thousandfold) = header_text(headers, "retry-after-ms").and_then(fault::seconds) {
        return Some(thousandfold / 1000);
    }
    let value = header_text(headers, "retry-after")?;
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    fault::seconds(value).or_else(until)
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
