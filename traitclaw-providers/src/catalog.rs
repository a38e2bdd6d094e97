//! What a model's name tells of it. A name that is not known gets the choice that always works.

use traitclaw_core::ModelInfo;

use crate::presets::{Preset, Wire};

/// A model's generation, such as `(4, 5)`.
pub(crate) type Version = (u32, u32);

/// Context windows by the start of a name. The first that fits counts.
const WINDOWS: &[(&str, u32)] = &[
    ("claude-", 200_000),
    ("gemini-1.5", 1_048_576),
    ("gemini-2", 1_048_576),
    ("gemini-3", 1_048_576),
    ("gpt-4.1", 1_047_576),
    ("gpt-4o", 128_000),
    ("gpt-4-turbo", 128_000),
    // Of the 400,000, this much may be input.
    ("gpt-5", 272_000),
    ("o1-mini", 128_000),
    ("o1", 200_000),
    ("o3", 200_000),
    ("o4", 200_000),
];

/// The version in a name of this family: `(4, 5)` for `claude-haiku-4-5-20251001`.
pub(crate) fn version(name: &str, family: &str) -> Option<Version> {
    let (_, rest) = name.split_once(family)?;
    let number = |word: &str| word.trim_end_matches('o').parse().ok().filter(|n| *n < 100);
    let mut words = rest.split(['-', '.', '@']).skip_while(|word| number(word).is_none());
    Some((number(words.next()?)?, words.next().and_then(number).unwrap_or(0)))
}

/// Whether it is one of OpenAI's models that reason.
pub(crate) fn is_openai_reasoner(name: &str) -> bool {
    let is_o_series = matches!(name.as_bytes(), [b'o', b'1'..=b'9', ..]);
    is_o_series || version(name, "gpt-") >= Some((5, 0)) && !name.contains("gpt-oss")
}

/// `is_usual` says that the provider itself serves the model. Servers that mimic one often stop
/// calling tools when given an output schema.
pub(crate) fn info(preset: &Preset, name: &str, is_usual: bool) -> ModelInfo {
    let mut info = ModelInfo::new(preset.name, name);
    let bare = name.rsplit('/').next().unwrap_or(name);
    let is_special = ["-image", "-tts", "-chat", "-audio"].iter().any(|kind| bare.contains(kind));
    let window = WINDOWS.iter().find(|(start, _)| bare.starts_with(start) && !is_special);
    info.context_window = window.map(|(_, tokens)| *tokens);

    let gpt = version(name, "gpt-").filter(|_| !name.contains("gpt-oss"));
    let (output, with_tools, search) = match preset.wire {
        Wire::Anthropic => {
            let claude = version(name, "claude-");
            let is_old = claude.is_some_and(|version| version < (4, 0));
            let is_claude = is_usual || name.contains("claude");
            (claude >= Some((4, 5)), true, is_claude && !is_old)
        }
        Wire::Gemini => (name.contains("gemini"), version(name, "gemini-") >= Some((3, 0)), false),
        Wire::Chat | Wire::Responses => {
            let is_new = gpt >= Some((4, 1)) || name.contains("gpt-4o") || is_openai_reasoner(name);
            // At another address, `openai-chat` may be any server.
            let is_known = preset.url_variable != "OPENAI_BASE_URL";
            let search = preset.wire == Wire::Responses && gpt >= Some((5, 4));
            (is_new || is_known, is_new && !is_known, search && !name.contains("nano"))
        }
    };
    info.native_output = preset.native_output && output;
    info.native_output_with_tools = info.native_output && with_tools && is_usual;
    info.strict_output_only = preset.wire == Wire::Anthropic;
    info.native_tool_search = search;
    info
}
