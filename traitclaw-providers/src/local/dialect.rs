//! The ways in which models write tool calls.

use serde::Deserialize;
use serde_json::value::RawValue;

/// More calls than this in one reply are a small model repeating itself.
pub(super) const MAX_CALLS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Qwen's: each call in tags of its own. The chat template lists the tools.
    Tagged,
    /// Llama 3's: one call, as the whole reply. The chat template lists the tools.
    Bare,
    /// SmolLM2's: a list of calls in one pair of tags. We list the tools, so it also serves for
    /// any model whose template knows nothing of them.
    Listed,
}

#[derive(Deserialize)]
pub(super) struct WrittenCall {
    pub name: String,
    #[serde(alias = "parameters")]
    pub arguments: Box<RawValue>,
}

impl Dialect {
    pub(super) fn of(template: &str) -> Self {
        let has = |text| template.contains(text);
        if has("tools") && has("<tool_call>") && !has("<function=") {
            Self::Tagged
        } else if has("tools") && has("ipython") {
            Self::Bare
        } else {
            Self::Listed
        }
    }

    /// The text by which the model shows that it has begun a call.
    pub(super) fn opener(self) -> &'static str {
        match self {
            Self::Tagged | Self::Listed => "<tool_call",
            Self::Bare => "{\"name\"",
        }
    }

    pub(super) fn arguments_key(self) -> &'static str {
        if self == Self::Bare { "parameters" } else { "arguments" }
    }

    /// The grammar of a block of calls, in terms of the rule `call`.
    pub(super) fn block_rule(self) -> String {
        match self {
            Self::Tagged => r#""<tool_call>\n" call "\n</tool_call>""#.into(),
            Self::Bare => "call".into(),
            Self::Listed => {
                format!(r#""<tool_call>[" call (", " call){{0,{}}} "]</tool_call>""#, MAX_CALLS - 1)
            }
        }
    }

    /// Reads a block that fits [`block_rule`](Self::block_rule).
    pub(super) fn parse(self, block: &str) -> serde_json::Result<Vec<WrittenCall>> {
        let json = block.trim_start_matches("<tool_call>").trim_end_matches("</tool_call>");
        match self {
            Self::Listed => serde_json::from_str(json),
            Self::Tagged | Self::Bare => Ok(vec![serde_json::from_str(json)?]),
        }
    }
}
