//! An agent's permission rules, checked against its tools.

use std::collections::BTreeSet;

use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::internal::text::is_slip_for;
use traitclaw_core::{Permissions, ReadResult, RegistryError, Rule, ToolSet};

use crate::toolbox::Toolbox;
use crate::{AgentBuilder, BuildError};

/// The tools that a run adds by itself.
const ADDED_BY_RUN: [&str; 3] = [ReadResult::NAME, crate::tool_search::TOOL, crate::typed::TOOL];

impl AgentBuilder {
    /// Names tools that the agent lacks at `build`, so that rules and sub-agents may name them: those that a
    /// request or a changing registry will bring, or that a tool of yours delegates to.
    pub fn later_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.later_tools.extend(names.into_iter().map(Into::into));
        self
    }

    pub(super) fn permissions(&self, toolbox: &Toolbox) -> Result<Permissions, BuildError> {
        // Before any filter: a rule for a tool that is left out is idle, and no mistake.
        let sets = toolbox.sets();
        let own = sets.iter().flat_map(ToolSet::all_names);
        let later = self.options.later_tools.iter().map(String::as_str);
        let known: BTreeSet<&str> = own.chain(later).collect();
        let rules = |texts: &[String]| -> Result<Vec<Rule>, BuildError> {
            texts.iter().map(|text| self.rule(text, &known)).collect()
        };
        let mut permissions = Permissions::default();
        permissions.mode = self.mode;
        permissions.allow = rules(&self.allow)?;
        permissions.ask = rules(&self.ask)?;
        permissions.deny = rules(&self.deny)?;
        match permissions.deny.iter().chain(&permissions.ask).find(|rule| self.is_served(rule)) {
            Some(rule) => Err(BuildError::RuleOnServerTool(rule.to_string())),
            None => Ok(permissions),
        }
    }

    fn rule(&self, text: &str, known: &BTreeSet<&str>) -> Result<Rule, BuildError> {
        let mut rule: Rule = text.parse()?;
        let error = match resolve_tool_name(&rule.tool, known.iter().copied()) {
            Ok(exact) if rule.pattern.is_none() => {
                rule.tool = exact.into();
                return Ok(rule);
            }
            Ok(_) => return Ok(rule),
            // As `files__*`.
            Err(RegistryError::Unknown { .. }) if known.iter().any(|name| rule.is_about(name)) => {
                return Ok(rule);
            }
            Err(error @ RegistryError::Unknown { .. }) => error,
            Err(error) => return Err(self.placed(error)),
        };
        // A config file's rules serve agents with other tools too, so there only a slip is an error.
        if self.places.iter().any(|(written, _)| *written == rule.tool) {
            let is_slip = known.iter().any(|name| is_slip_for(&rule.tool, name));
            return if is_slip { Err(self.placed(error)) } else { Ok(rule) };
        }
        let built_ins = self.clone().all_built_ins()?;
        let mut others = built_ins.all_names().chain(ADDED_BY_RUN);
        if others.any(|name| rule.is_about(name)) {
            return Ok(rule);
        }
        Err(BuildError::RuleTool { rule: rule.to_string(), error: Box::new(error) })
    }

    /// Whether the provider runs the tool that `rule` names.
    fn is_served(&self, rule: &Rule) -> bool {
        let settings = &self.options.settings;
        (settings.web_fetch.is_some() && rule.is_about("WebFetch"))
            || (settings.web_search.is_some() && rule.is_about("WebSearch"))
    }
}
