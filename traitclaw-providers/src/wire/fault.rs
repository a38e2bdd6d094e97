//! What a provider's error means. The protocols share one shape, near enough.

use std::time::Duration;

use serde_json::Value;
use traitclaw_core::{ModelError, ModelErrorKind};

/// Words in an error's code, type or message that tell its kind better than its status does.
const SIGNS: &[(ModelErrorKind, &[&str])] = &[
    (
        ModelErrorKind::ContextTooLong,
        &[
            "context_length_exceeded",
            "exceed_context_size",
            "too_many_prompt_tokens",
            "maximum context length",
            "maximum prompt length",
            "maximum model length",
            "exceeds the context window",
            "exceed context limit",
            "prompt is too long",
            "prompt too long",
            "input is too long",
            "exceeds the maximum number of tokens",
            "reduce the length of the messages",
            // Over a whole minute's allowance, which waiting does not cure.
            "request too large",
        ],
    ),
    // llama.cpp answers these with status 500.
    (ModelErrorKind::BadRequest, &["requires --jinja", "cannot use both"]),
    (
        ModelErrorKind::Quota,
        &["insufficient_quota", "billing_error", "credit balance", "insufficient balance"],
    ),
    (
        ModelErrorKind::Authentication,
        &["api key not valid", "api key expired", "incorrect api key"],
    ),
    (
        ModelErrorKind::Refusal,
        &["content_filter", "content_policy", "invalid_prompt", "was flagged"],
    ),
];

/// The status that an error's code or type stands for, where it comes inside a reply.
const STATUSES: &[(&str, u64)] = &[
    ("authentication", 401),
    ("permission", 403),
    ("rate_limit", 429),
    ("not_found", 404),
    ("too_large", 413),
    ("invalid", 400),
];

/// An error that came with status 200.
pub(crate) fn in_reply(body: &str) -> ModelError {
    read(None, body)
}

pub(crate) fn read(status: Option<u16>, body: &str) -> ModelError {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let root = parsed.get(0).unwrap_or(&parsed);
    let error = root.get("error").filter(|error| !error.is_null()).unwrap_or(root);
    let words = [&error["message"], error, &root["detail"]].into_iter().find_map(Value::as_str);
    let mut message = words.unwrap_or(body).trim().to_owned();
    if let Some(upstream) = error["metadata"]["raw"].as_str() {
        message = format!("{message}: {upstream}");
    }
    if message.is_empty() {
        message = "no reason was given".into();
    }

    let code = format!("{} {}", error["code"], error["type"]);
    let implied = [&error["code"], &error["status_code"]].into_iter().find_map(Value::as_u64);
    let named = || STATUSES.iter().find(|(name, _)| code.contains(name)).map(|(_, s)| *s);
    let number = status.map(u64::from).or(implied).or_else(named).unwrap_or(500);
    let kind = kind(number, &format!("{code} {message}").to_lowercase(), &error["details"]);

    let mut fault = ModelError::new(kind, message);
    fault.status = status;
    fault.request_id = root["request_id"].as_str().map(Into::into);
    fault.retry_after = (error["details"].as_array().into_iter().flatten())
        .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
    fault
}

fn kind(status: u64, words: &str, details: &Value) -> ModelErrorKind {
    let sign = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| words.contains(sign)));
    match (sign, status) {
        (Some((kind, _)), ..=500) => *kind,
        (_, 401 | 403) => ModelErrorKind::Authentication,
        (_, 402) => ModelErrorKind::Quota,
        (_, 413) => ModelErrorKind::ContextTooLong,
        // Gemini words a limit for the day like one for the minute.
        (_, 429) if details.to_string().contains("PerDay") => ModelErrorKind::Quota,
        (_, 429) => ModelErrorKind::RateLimit,
        (_, 408) => ModelErrorKind::Connection,
        (_, 409 | 500 | 502..) => ModelErrorKind::Overloaded,
        _ => ModelErrorKind::BadRequest,
    }
}

pub(crate) fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse().ok()?).ok()
}
