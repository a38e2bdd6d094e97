use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::{Access, Gate, Permission, Rule, Subject, ToolDefinition, ToolSet};

/// An agent's mode and rules. Deny beats ask, ask beats allow, and allow beats the mode.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Permissions {
    /// What runs without approval.
    pub mode: Permission,
    /// Calls that run without approval whatever the mode.
    pub allow: Vec<Rule>,
    /// Calls that always need approval.
    pub ask: Vec<Rule>,
    /// Calls that never run.
    pub deny: Vec<Rule>,
}

/// What the permissions say about one call, from the mildest to the strictest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Allow,
    Ask(String),
    Deny(String),
}

impl Permissions {
    /// `tools` less those that a deny rule with no pattern names, of which no call could run.
    pub fn offered(&self, tools: ToolSet) -> ToolSet {
        if self.bans().next().is_none() {
            return tools;
        }
        // Kept with the set, so that runs under the same rules share one encoding of their tools.
        #[derive(Clone)]
        struct Offered(ToolSet);
        let mut key = DefaultHasher::new();
        self.bans().for_each(|rule| rule.tool.hash(&mut key));
        let offered = || Offered(tools.filter(|tool| self.why_banned(tool.name()).is_none()));
        tools.memo().get_or_insert_with(key.finish(), offered).0
    }

    /// Why no call of the tool `name` runs, if none does.
    pub(crate) fn why_banned(&self, name: &str) -> Option<String> {
        self.bans().find(|rule| rule.is_about(name)).map(denial)
    }

    fn bans(&self) -> impl Iterator<Item = &Rule> {
        self.deny.iter().filter(|rule| rule.pattern.is_none())
    }

    pub(crate) fn judge(&self, tool: &ToolDefinition, access: &Access) -> Verdict {
        let touches = |rule: &&Rule| restricts(rule, tool, access);
        if let Some(rule) = self.deny.iter().find(touches) {
            return Verdict::Deny(denial(rule));
        }
        if let Some(rule) = self.ask.iter().find(touches) {
            return Verdict::Ask(format!("the rule `{rule}` asks for approval"));
        }
        let needed = access.permission.unwrap_or(tool.policy.permission);
        if allows(&self.allow, tool, access) {
            Verdict::Allow
        } else if let Some(reason) = &access.ask {
            Verdict::Ask(reason.clone())
        } else if tool.policy.approval {
            Verdict::Ask(format!("`{}` always needs approval", tool.name))
        } else if needed > self.mode {
            let lack = format!("`{}` needs {needed}, and the mode is {}", tool.name, self.mode);
            Verdict::Ask(match &access.because {
                Some(because) => format!("{because}, so {lack}"),
                None => lack,
            })
        } else {
            Verdict::Allow
        }
    }
}

impl Gate {
    /// What this gate and those above it [offer](Permissions::offered) of `tools`.
    pub fn offered(&self, tools: ToolSet) -> ToolSet {
        self.lineage().fold(tools, |tools, gate| gate.permissions.offered(tools))
    }

    /// Whether the modes and rules of this gate, and of those above it, allow `access` unasked.
    ///
    /// For a tool that finds out halfway what else it would touch, as at a redirect.
    pub fn permits(&self, tool: &ToolDefinition, access: &Access) -> bool {
        self.verdict(tool, access) == Verdict::Allow
    }

    /// The lowest mode of this gate and those above it; read-only while any of their conversations
    /// is [held so](crate::Conversation::READ_ONLY).
    pub fn mode(&self) -> Permission {
        let lowest = self.lineage().map(|gate| gate.permissions.mode).min();
        lowest.filter(|_| self.why_read_only().is_none()).unwrap_or(Permission::ReadOnly)
    }

    /// The strictest verdict of this gate and those above it.
    pub(crate) fn verdict(&self, tool: &ToolDefinition, access: &Access) -> Verdict {
        if access.permission.unwrap_or(tool.policy.permission) > Permission::ReadOnly
            && let Some(reason) = self.why_read_only()
        {
            return Verdict::Deny(reason);
        }
        let verdicts = self.lineage().map(|gate| gate.permissions.judge(tool, access));
        verdicts.max().unwrap_or(Verdict::Allow)
    }

    fn why_read_only(&self) -> Option<String> {
        self.lineage().find_map(|gate| gate.conversation.why_read_only())
    }
}

fn denial(rule: &Rule) -> String {
    format!("the rule `{rule}` denies it")
}

/// Whether `rules` name the whole tool, or cover everything that the call touches.
pub(crate) fn allows(rules: &[Rule], tool: &ToolDefinition, access: &Access) -> bool {
    let whole_tool = rules.iter().any(|rule| rule.pattern.is_none() && rule.spells(&tool.name));
    let is_allowed = |subject: &dyn Subject| {
        (whole_tool && !subject.needs_naming())
            || rules.iter().any(|Rule { tool, pattern }| {
                pattern.as_ref().is_some_and(|pattern| subject.is_allowed_by(tool, pattern))
            })
    };
    (whole_tool || !access.subjects.is_empty())
        && access.subjects.iter().all(|subject| is_allowed(&**subject))
}

/// The rules that allow calls like this one.
pub(crate) fn rules_for(tool: &ToolDefinition, access: &Access) -> Vec<Rule> {
    let rule = |pattern| Rule { tool: tool.name.to_string(), pattern };
    if access.subjects.is_empty() {
        return vec![rule(None)];
    }
    access.subjects.iter().map(|subject| rule(Some(subject.pattern()))).collect()
}

/// Whether a deny or ask rule covers the call. With nothing to match a pattern against, it may.
fn restricts(rule: &Rule, tool: &ToolDefinition, access: &Access) -> bool {
    match &rule.pattern {
        Some(pattern) if !access.subjects.is_empty() => {
            access.subjects.iter().any(|subject| subject.is_covered_by(&rule.tool, pattern))
        }
        _ => rule.is_about(&tool.name),
    }
}
