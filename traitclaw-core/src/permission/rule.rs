use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::internal::is_legal_tool_name;
use crate::is_same_tool_name;

/// A tool's name with an optional pattern: `Bash`, `Bash(git status:*)`, `Read(src/**)`.
///
/// A name that ends in `*` stands for every tool that starts so: `files__*` is all the tools of the
/// MCP server `files`. `mcp__files` means the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub struct Rule {
    /// The tool.
    pub tool: String,
    /// Which of its calls; all of them if unset.
    pub pattern: Option<String>,
}

/// A text that is not a [`Rule`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a rule; write a tool's name, the start of names as in `files__*`, or a name and a pattern as in `Bash(git status:*)`"
)]
pub struct RuleError(String);

impl Rule {
    /// Whether this is a rule about the tool `name`. Case, underscores and aliases are forgiven.
    pub fn is_about(&self, name: &str) -> bool {
        let lowered = Self { tool: self.tool.to_ascii_lowercase(), pattern: None };
        is_same_tool_name(&self.tool, name) || lowered.spells(&name.to_ascii_lowercase())
    }

    /// The same with nothing forgiven: a rule for someone's own `exec` must not open `Bash`.
    pub(super) fn spells(&self, name: &str) -> bool {
        let fits =
            |text: &str| text.strip_suffix('*').map_or(text == name, |s| name.starts_with(s));
        let is_of_server = |server| name.strip_prefix(server).is_some_and(|r| r.starts_with("__"));
        fits(&self.tool)
            || self.tool.strip_prefix("mcp__").is_some_and(|rest| {
                if rest.contains("__") { fits(rest) } else { is_of_server(rest) }
            })
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let error = || RuleError(text.into());
        let (tool, pattern) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or_else(error)?.trim())),
            None => (text, None),
        };
        let tool = tool.trim();
        let is_sound = match tool.strip_suffix('*') {
            Some(start) => pattern.is_none() && (start.is_empty() || is_legal_tool_name(start)),
            None => pattern != Some("") && is_legal_tool_name(tool),
        };
        is_sound
            .then(|| Self { tool: tool.into(), pattern: pattern.map(Into::into) })
            .ok_or_else(error)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{}({pattern})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
