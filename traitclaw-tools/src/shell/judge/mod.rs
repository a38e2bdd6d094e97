//! Shows the gate every command inside a command line.

mod grammar;
mod pattern;
mod script;
mod word;

use pattern::{Pattern, Restriction};
use script::{Script, Step};
use traitclaw_core::{Access, Subject, ToolContext, is_same_tool_name};
use word::{Word, as_typed};

use super::launch::{Isolation, MAX_COMMAND_BYTES};
use crate::{Clearance, Workspace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shell {
    Bash,
    PowerShell,
}

impl Shell {
    fn is(self, tool: &str) -> bool {
        is_same_tool_name(tool, if self == Self::Bash { "Bash" } else { "PowerShell" })
    }

    /// One shell is no way around what is denied to the other.
    fn is_any(tool: &str) -> bool {
        Self::Bash.is(tool) || Self::PowerShell.is(tool)
    }

    /// What running `line` touches and needs.
    pub(super) fn access(
        self,
        line: &str,
        isolation: &Isolation,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Access {
        let mut access = isolation.access(workspace, cx);
        if line.len() > MAX_COMMAND_BYTES {
            // It is refused when it runs.
            return access;
        }
        let script = if self == Self::Bash { Script::bash(line) } else { Script::powershell(line) };
        let doubt = (script
            .is_unclear
            .then(|| "the command could not be parsed with certainty".into()))
        .or_else(|| doubtful_rule(&script, cx))
        .or_else(|| (!isolation.is_sandboxed()).then(|| guarded_path(&script, workspace, cx))?);
        let needs_naming = doubt.is_some();
        if needs_naming || script.steps.iter().all(|step| step.words.is_empty()) {
            access.subjects.push(Box::new(WholeLine {
                shell: self,
                line: line.into(),
                needs_naming,
            }));
        }
        access.ask = doubt.or(access.ask);
        for step in script.steps {
            access.subjects.push(Box::new(Part { shell: self, step }));
        }
        access
    }
}

fn doubtful_rule(script: &Script, cx: &ToolContext) -> Option<String> {
    let permissions = cx.gate().lineage().map(|gate| &gate.permissions);
    let rule = permissions.flat_map(|p| p.deny.iter().chain(&p.ask)).find(|rule| {
        let pattern = rule.pattern.as_deref().filter(|_| Shell::is_any(&rule.tool));
        pattern.map(Restriction::new).is_some_and(|restriction| {
            script.steps.iter().flat_map(|step| &step.readings).any(|w| restriction.may_cover(w))
        })
    })?;
    Some(format!("the command may run something that the rule `{rule}` covers"))
}

/// With no sandbox, all that we can see is the paths that a command spells out.
fn guarded_path(script: &Script, workspace: &Workspace, cx: &ToolContext) -> Option<String> {
    let rules = workspace.path_rules(cx);
    let mut words = script.steps.iter().flat_map(|step| &step.words).map(Word::text);
    let named = words.find(|word| rules.write(word.as_ref()) != Clearance::Open)?;
    Some(format!("the command names the guarded path {named:?}, and runs outside the sandbox"))
}

/// One step of a command line.
struct Part {
    shell: Shell,
    step: Step,
}

impl Subject for Part {
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool {
        let restriction = Restriction::new(pattern);
        Shell::is_any(tool) && self.step.readings.iter().any(|words| restriction.covers(words))
    }

    // A step with no words is allowed or not with its whole line.
    fn is_allowed_by(&self, tool: &str, pattern: &str) -> bool {
        let words = &self.step.words;
        self.shell.is(tool) && (words.is_empty() || Pattern::new(pattern).matches(&as_typed(words)))
    }

    fn pattern(&self) -> String {
        Pattern::literal(&as_typed(&self.step.words))
    }
}

/// A line that we cannot vouch for step by step. Only a rule that spells it out allows it.
struct WholeLine {
    shell: Shell,
    line: String,
    needs_naming: bool,
}

impl Subject for WholeLine {
    fn is_covered_by(&self, _: &str, _: &str) -> bool {
        false
    }

    fn is_allowed_by(&self, tool: &str, pattern: &str) -> bool {
        self.shell.is(tool) && pattern == self.pattern()
    }

    fn needs_naming(&self) -> bool {
        self.needs_naming
    }

    fn pattern(&self) -> String {
        Pattern::literal(&self.line)
    }
}
