use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A tool's name with an optional pattern: `Bash`, `Bash(git status:*)`, `Read(src/**)`.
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
    "{0:?} is not a rule; write a tool's name, or a name and a pattern as in `Bash(git status:*)`"
)]
pub struct RuleError(String);

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let error = || RuleError(text.into());
        let (tool, pattern) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or_else(error)?.trim())),
            None => (text, None),
        };
        if !crate::is_legal_tool_name(tool.trim()) || pattern == Some("") {
            return Err(error());
        }
        Ok(Self { tool: tool.trim().into(), pattern: pattern.map(Into::into) })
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
