//! Spans by OpenTelemetry's GenAI conventions. The gate makes the one for a tool.

use tracing::field::{Empty, debug};
use tracing::{Span, info_span};
use traitclaw_core::{Finish, ModelInfo, Reply, Run, Settings, Stop, Usage};

use super::Driver;
use crate::Cause;
use crate::error::Halt;

pub(super) fn agent(driver: &Driver) -> Span {
    let agent = &driver.request.agent;
    let name = agent.0.options.name.as_deref();
    info_span!(
        "invoke_agent",
        otel.name = name.map_or("invoke_agent".into(), |name| format!("invoke_agent {name}")),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = name,
        gen_ai.provider.name = provider(agent.model()),
        gen_ai.request.model = agent.model().name,
        gen_ai.conversation.id = %driver.run.id(),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
    )
}

pub(super) fn end_agent(span: &Span, run: &Run, stop: Stop) {
    record_usage(span, &run.usage());
    if stop != Stop::Finished && !stop.is_waiting() {
        record_error(span, &stop);
    }
}

pub(super) fn chat(driver: &Driver, settings: Option<&Settings>) -> Span {
    let model = driver.request.agent.model();
    info_span!(
        "chat",
        otel.name = format_args!("chat {}", model.name),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider(model),
        gen_ai.conversation.id = %driver.run.id(),
        gen_ai.request.model = model.name,
        gen_ai.request.temperature = settings.and_then(|settings| settings.temperature),
        gen_ai.request.top_p = settings.and_then(|settings| settings.top_p),
        gen_ai.request.max_tokens = settings.and_then(|settings| settings.max_output_tokens).map(i64::from),
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.system_instructions = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        "error.type" = Empty,
    )
}

pub(super) fn end_chat(span: &Span, reply: Result<&Reply, &Halt>) {
    match reply {
        _ if span.is_disabled() => {}
        Ok(reply) => record_usage(
            // An array as JSON, since `tracing` has none.
            span.record("gen_ai.response.finish_reasons", debug([finish_reason(reply)])),
            &reply.usage,
        ),
        Err(halt) => match halt.cause.as_deref() {
            Some(Cause::Model(error)) => record_error(span, &error.kind),
            _ => record_error(span, &halt.stop),
        },
    }
}

pub(super) fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish {
        Finish::CutOff => "length",
        Finish::Refused => "content_filter",
        Finish::Paused => "paused",
        _ if reply.calls().next().is_some() => "tool_call",
        _ => "stop",
    }
}

/// The provider's name in the conventions, where they have another for it.
fn provider(model: &ModelInfo) -> &str {
    match &*model.provider {
        "openai-chat" => "openai",
        "azure" | "azure-responses" => "azure.ai.openai",
        "gemini" => "gcp.gemini",
        "mistral" => "mistral_ai",
        "xai" => "x_ai",
        other => other,
    }
}

fn record_usage(span: &Span, usage: &Usage) {
    // Signed, since OpenTelemetry has no unsigned integers and would get these as text.
    span.record("gen_ai.usage.input_tokens", usage.input_tokens.cast_signed());
    span.record("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens.cast_signed());
    span.record("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens.cast_signed());
    span.record("gen_ai.usage.output_tokens", usage.output_tokens.cast_signed());
}

fn record_error(span: &Span, kind: &dyn std::fmt::Debug) {
    span.record("otel.status_code", "ERROR").record("error.type", debug(kind));
}
