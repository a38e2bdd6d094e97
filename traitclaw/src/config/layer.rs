//! How settings from several places combine.

use traitclaw_core::is_same_tool_name;
use traitclaw_providers::ModelSpec;

use super::error::hint;
use super::format::named;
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
            let same = self.tools.keys().find(|lower| is_same_tool_name(lower, &name)).cloned();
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
        let Some(agent) = named(&self.agents, name).map(|(_, agent)| agent.clone()) else {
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
    #[doc(hidden)]
    pub fn lists_tools(&self) -> bool {
        !self.tool_lists.is_empty()
    }

    /// Chooses the model. An address that was set for another provider is dropped, so that it is
    /// not sent this one's key.
    pub fn set_model(&mut self, model: impl Into<String>) {
        let model = model.into();
        // A name from `[models]` stands for a server of its own, even if it is a provider's too.
        let server = |model: &str| match named(&self.models, model) {
            Some((name, _)) => Err(name),
            None => Ok(ModelSpec::new(model).provider().to_owned()),
        };
        if self.model.as_deref().is_some_and(|old| server(old) != server(&model)) {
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
}
