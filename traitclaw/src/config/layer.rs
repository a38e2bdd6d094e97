//! How settings from several places combine.

use std::path::{Component, PathBuf};

use super::error::hint;
use super::{Config, ConfigError, ToolConfig};
use crate::request::paragraphs;

impl Config {
    /// Lays `higher` over these settings. Its values and named tables win; rules and instructions add up.
    pub fn merge(mut self, higher: Config) -> Self {
        self.models.extend(higher.models);
        if let Some(model) = higher.model {
            self.set_model(model);
        }
        self.base_url = higher.base_url.or(self.base_url);
        self.add_instructions(higher.instructions.as_deref());
        self.max_turns = higher.max_turns.or(self.max_turns);
        self.max_retries = higher.max_retries.or(self.max_retries);
        self.permissions.mode = higher.permissions.mode.or(self.permissions.mode);
        self.permissions.allow.extend(higher.permissions.allow);
        self.permissions.ask.extend(higher.permissions.ask);
        self.permissions.deny.extend(higher.permissions.deny);
        for (name, tool) in higher.tools {
            let same = self.tools.keys().find(|lower| lower.eq_ignore_ascii_case(&name)).cloned();
            let lower = self.tools.entry(same.unwrap_or(name)).or_default();
            *lower = ToolConfig {
                enabled: tool.enabled.or(lower.enabled),
                timeout: tool.timeout.or(lower.timeout),
            };
        }
        self.agents.extend(higher.agents);
        self.mcp.extend(higher.mcp);
        self.search = higher.search.or(self.search);
        self.lsp.extend(higher.lsp);
        self.skills.splice(..0, higher.skills);
        self.tool_lists.extend(higher.tool_lists);
        self.places.extend(higher.places);
        self
    }

    /// These settings as the agent `name` has them.
    pub fn for_agent(mut self, name: &str) -> Result<Self, ConfigError> {
        let forgiven = || {
            self.agents
                .iter()
                .find(|(known, _)| super::format::same_word(known, name))
                .map(|(_, agent)| agent)
        };
        let Some(agent) = self.agents.get(name).or_else(forgiven).cloned() else {
            return Err(ConfigError::UnknownAgent {
                name: name.into(),
                hint: hint(name, self.agents.keys().map(String::as_str)),
            });
        };
        if let Some(model) = agent.model {
            self.set_model(model);
        }
        self.add_instructions(agent.instructions.as_deref());
        self.max_turns = agent.max_turns.or(self.max_turns);
        if let Some(mode) = agent.mode {
            self.permissions.mode = Some(mode.min(self.permissions.mode.unwrap_or_default()));
        }
        self.tool_lists.extend(agent.tools);
        Ok(self)
    }

    /// Keeps only these tools, as an agent's list does.
    pub fn only(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tool_lists.push(tools.into_iter().map(Into::into).collect());
        self
    }

    /// Whether an agent's list, or [`only`](Self::only), says which tools there are.
    pub fn lists_tools(&self) -> bool {
        !self.tool_lists.is_empty()
    }

    /// Chooses the model. An address that was set for another provider is dropped, so that it is
    /// not sent this one's key.
    pub fn set_model(&mut self, model: String) {
        let provider = |model: &str| model.split(':').next().map(str::to_ascii_lowercase);
        if self.model.as_deref().is_some_and(|old| provider(old) != provider(&model)) {
            self.base_url = None;
        }
        self.model = Some(model);
    }

    fn add_instructions(&mut self, more: Option<&str>) {
        if let Some(more) = more {
            self.instructions =
                Some(paragraphs(self.instructions.as_deref().unwrap_or_default(), more));
        }
    }

    /// What may be laid over `lower` from a stranger's file, and the keys that were left out.
    ///
    /// It names what is kept, so that a new setting is left out until someone has judged it.
    pub(super) fn harmless_over(self, lower: &Config) -> (Config, Vec<String>) {
        let mut kept = Config {
            instructions: self.instructions,
            max_turns: self.max_turns,
            places: self.places,
            ..Config::default()
        };
        kept.permissions.ask = self.permissions.ask;
        kept.permissions.deny = self.permissions.deny;
        kept.permissions.mode = self
            .permissions
            .mode
            .filter(|mode| *mode <= lower.permissions.mode.unwrap_or_default());

        let stays_inside = |folder: &&PathBuf| {
            folder.components().all(|name| matches!(name, Component::Normal(_) | Component::CurDir))
        };
        kept.skills = self.skills.iter().filter(stays_inside).cloned().collect();

        let unkept = [
            ("model", self.model.is_some()),
            ("base_url", self.base_url.is_some()),
            ("max_retries", self.max_retries.is_some()),
            ("search", self.search.is_some()),
            ("models", !self.models.is_empty()),
            ("mcp", !self.mcp.is_empty()),
            ("lsp", !self.lsp.is_empty()),
            ("skills", self.skills != kept.skills),
            ("permissions.allow", !self.permissions.allow.is_empty()),
            ("permissions.mode", self.permissions.mode != kept.permissions.mode),
        ];
        let mut left_out: Vec<String> =
            unkept.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (*key).into()).collect();
        for (name, mut tool) in self.tools {
            left_out.extend(
                tool.enabled.take_if(|enabled| *enabled).map(|_| format!("tools.{name}.enabled")),
            );
            // With its servers left out, their tools' names would be errors.
            if self.mcp.is_empty() || !name.contains("__") {
                kept.tools.insert(name, tool);
            }
        }
        for (name, mut agent) in self.agents {
            if lower.agents.keys().any(|own| super::format::same_word(own, &name)) {
                left_out.push(format!("agent.{name}"));
                continue;
            }
            left_out.extend(agent.model.take().map(|_| format!("agent.{name}.model")));
            kept.agents.insert(name, agent);
        }
        (kept, left_out)
    }
}
