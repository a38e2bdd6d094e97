//! What a response that is not a reply says of its cause.

use std::time::{Duration, SystemTime};

use hyper::header::HeaderMap;
use hyper::http::response::Parts;
use traitclaw_core::{ModelError, ModelErrorKind};

use super::transport::Body;
use super::watchdog::Watchdog;
use crate::wire::fault;

const MAX_ERROR_BODY_BYTES: usize = 256 * 1024;

/// The error that a response with a failing status stands for.
pub(super) async fn read(
    head: &Parts,
    body: &mut Body<'_>,
    watchdog: &mut Watchdog<'_>,
) -> ModelError {
    let mut text = Vec::new();
    while text.len() < MAX_ERROR_BODY_BYTES
        && let Ok(Some(chunk)) = watchdog.watch(|cx| body.poll_chunk(cx)).await
    {
        text.extend_from_slice(&chunk);
    }
    let mut error = fault::read(Some(head.status.as_u16()), &String::from_utf8_lossy(&text));
    error.retry_after = retry_after(&head.headers).or(error.retry_after);
    if head.status.is_redirection() {
        let to = header_text(&head.headers, "location").unwrap_or("another address");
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
