use std::sync::Arc;

use serde_json::Value;
use traitclaw_core::internal::text;
use traitclaw_core::{Model, ModelError};

use crate::address::Address;
use crate::error::setup;
use crate::http::{Endpoint, HttpModel};
use crate::presets::{PRESETS, Preset, Wire};
use crate::wire::anthropic::Anthropic;
use crate::wire::chat::Chat;
use crate::wire::gemini::Gemini;
use crate::wire::responses::Responses;
use crate::wire::{Protocol, Target};
use crate::{ConnectOptions, Limited, ModelSpec, Retry, catalog};

/// Fields that hold the conversation or decide how the reply is read.
const RESERVED_FIELDS: &[&str] = &[
    "model",
    "messages",
    "input",
    "contents",
    "system",
    "instructions",
    "systemInstruction",
    "stream",
];

/// The model that `spec` names, as in `anthropic:claude-sonnet-4-6`, wrapped in [`Retry`].
///
/// Nothing is sent yet. It fails for an unknown provider, a bad address or a missing key.
pub fn connect(spec: &str, options: ConnectOptions) -> Result<Arc<dyn Model>, ModelError> {
    let spec = ModelSpec::new(spec);
    let (provider, name) = (spec.provider(), spec.name());
    if spec.is_local() {
        return local(name, options);
    }
    let preset = preset(provider)?;
    if name.is_empty() {
        return Err(setup(format!("name the model too, as in `{provider}:NAME`")));
    }
    let address = Address::find(preset, &options)?;
    let target = target(preset, name, &address, &options)?;
    match preset.wire {
        Wire::Chat => over_http(Chat(target), &address, &options),
        Wire::Responses => over_http(Responses(target), &address, &options),
        Wire::Anthropic => over_http(Anthropic::new(target), &address, &options),
        Wire::Gemini => over_http(Gemini::new(target), &address, &options),
    }
}

/// The providers that [`connect`] knows.
pub fn provider_names() -> impl Iterator<Item = &'static str> + Clone {
    PRESETS.iter().map(|preset| preset.name).chain(cfg!(feature = "local").then_some("local"))
}

/// The environment variables that providers' keys are read from.
pub fn key_variables() -> impl Iterator<Item = &'static str> + Clone {
    PRESETS.iter().flat_map(|preset| preset.key_variables).copied()
}

fn preset(provider: &str) -> Result<&'static Preset, ModelError> {
    PRESETS.iter().find(|preset| preset.name == provider).ok_or_else(|| {
        let hint = match text::closest(provider, provider_names()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("the providers are {}", Vec::from_iter(provider_names()).join(", ")),
        };
        setup(format!("{provider:?} is not a provider, as in `provider:name`; {hint}"))
    })
}

fn target(
    preset: &Preset,
    name: &str,
    address: &Address,
    options: &ConnectOptions,
) -> Result<Target, ModelError> {
    let mut info = catalog::info(preset, name, address.is_usual);
    info.context_window = options.context_window.or(info.context_window);
    if let Some(native) = options.native_output {
        (info.native_output, info.native_output_with_tools) = (native, native);
    }
    let can_search = matches!(preset.wire, Wire::Anthropic | Wire::Responses);
    info.native_tool_search =
        can_search && options.native_tool_search.unwrap_or(info.native_tool_search);

    let mut extra_fields = options.body_fields.clone();
    if let Some(field) = RESERVED_FIELDS.iter().find(|field| extra_fields.contains_key(**field)) {
        return Err(setup(format!("the body field `{field}` is the agent's to write")));
    }
    let extra_tools = match extra_fields.remove("tools") {
        Some(Value::Array(tools)) => tools,
        Some(_) => return Err(setup("the body field `tools` must be an array")),
        None => Vec::new(),
    };
    let mut quirks = preset.quirks;
    let is_openai = address.is_usual || catalog::is_openai_reasoner(name);
    quirks.max_completion_tokens |= preset.name == "openai-chat" && is_openai;
    Ok(Target {
        info,
        origin: address.origin(),
        quirks,
        strict_tools: options.strict_tools,
        prompt_caching: options.prompt_caching,
        extra_fields,
        extra_tools,
    })
}

fn over_http(
    protocol: impl Protocol,
    address: &Address,
    options: &ConnectOptions,
) -> Result<Arc<dyn Model>, ModelError> {
    let endpoint = Endpoint::new(&protocol, address, options)?;
    let (model, retries) = (HttpModel::new(protocol, endpoint), options.max_retries);
    // The limit is inside, so that each try counts and a wait between tries holds no slot.
    Ok(match options.limit.clone() {
        Some(limit) => Arc::new(Retry::new(Limited::new(model, limit)).max_retries(retries)),
        None => Arc::new(Retry::new(model).max_retries(retries)),
    })
}

#[cfg(not(feature = "local"))]
fn local(_name: &str, _options: ConnectOptions) -> Result<Arc<dyn Model>, ModelError> {
    Err(setup("the embedded model is not compiled in: turn on the feature `local`"))
}

#[cfg(feature = "local")]
fn local(name: &str, options: ConnectOptions) -> Result<Arc<dyn Model>, ModelError> {
    let mut model = crate::local::LocalModel::new(name);
    if let Some(report) = options.on_progress {
        model = model.on_progress(move |progress| report(progress));
    }
    if let Some(tokens) = options.context_window {
        model = model.context_window(tokens);
    }
    Ok(Arc::new(model))
}
