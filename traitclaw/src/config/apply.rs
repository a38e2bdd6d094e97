//! From a [`Config`] to an agent.

use std::path::Path;

use traitclaw_providers::{ModelSpec, provider_names};
use traitclaw_tools::SearchBackend;

use super::error::hint;
use super::{Config, ConfigError, ModelConfig, SearchConfig, format};
use crate::{Agent, AgentBuilder, SubAgent};

impl Agent {
    /// The agent that a [config file](Config::load) describes, with its MCP servers started.
    pub async fn from_config(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Ok(Config::load(path)?.builder().await?.build()?)
    }
}

impl Config {
    /// Starts the MCP servers that are needed, and gives a builder with these settings, to add your
    /// own tools to.
    ///
    /// Its built-in tools are those that an agent's list names, or that have `enabled = true`.
    pub async fn builder(&self) -> Result<AgentBuilder, ConfigError> {
        let (config, servers) = self.with_every_server().await?;
        Ok(config.apply(Agent::builder())?.registry(servers))
    }

    /// The tools that [`builder`](Self::builder) would give, as a registry for any agent or server.
    pub async fn registry(&self) -> Result<impl traitclaw_core::ToolRegistry + use<>, ConfigError> {
        let (config, servers) = self.with_every_server().await?;
        Ok(config.apply_tools(Agent::builder())?.registry(servers).toolbox()?)
    }

    /// Gives `builder` every setting but the [MCP servers](Self::start_servers).
    pub fn apply(&self, builder: AgentBuilder) -> Result<AgentBuilder, ConfigError> {
        self.check_agents_models()?;
        let mut builder = self.apply_sub_agents(self.apply_model(self.apply_tools(builder)?)?);
        builder = builder.instructions(self.instructions.as_deref().unwrap_or_default());
        builder.options.limits.max_turns =
            self.max_turns.unwrap_or(builder.options.limits.max_turns);
        builder.mode = self.permissions.mode.unwrap_or(builder.mode);
        builder.allow.extend(self.permissions.allow.iter().map(ToString::to_string));
        builder.ask.extend(self.permissions.ask.iter().map(ToString::to_string));
        builder.deny.extend(self.permissions.deny.iter().map(ToString::to_string));
        Ok(builder)
    }

    /// The `provider:name` of the model, with a name from `[models]` looked up.
    #[doc(hidden)]
    pub fn model_spec(&self) -> Option<&str> {
        self.named_model().map(|(_, named)| &*named.model).or(self.model.as_deref())
    }

    fn named_model(&self) -> Option<(&String, &ModelConfig)> {
        format::named(&self.models, self.model.as_ref()?)
    }

    fn apply_model(&self, mut builder: AgentBuilder) -> Result<AgentBuilder, ConfigError> {
        if let Some(spec) = self.model_spec() {
            builder = builder.model(spec);
        }
        if let Some(retries) = self.max_retries {
            builder.connection = builder.connection.max_retries(retries);
        }
        let named = self.named_model();
        if let Some(url) =
            self.base_url.as_ref().or(named.and_then(|(_, named)| named.base_url.as_ref()))
        {
            builder = builder.base_url(url);
        }
        let Some((name, named)) = named else { return Ok(builder) };
        if let Some(variable) = &named.api_key_env {
            let key = std::env::var(variable).map_err(|_| ConfigError::MissingKey(name.clone()))?;
            builder.connection = builder.connection.api_key(key);
        }
        if let Some(tokens) = named.context_window {
            builder.connection = builder.connection.context_window(tokens);
        }
        Ok(builder.settings(|settings| {
            settings.max_output_tokens = named.max_output_tokens.or(settings.max_output_tokens);
            settings.temperature = named.temperature.or(settings.temperature);
            settings.reasoning = named.reasoning.or(settings.reasoning);
        }))
    }

    /// They are connected to only at first use, which is too late to learn of a misspelling.
    fn check_agents_models(&self) -> Result<(), ConfigError> {
        for (agent, settings) in &self.agents {
            let Some(model) = &settings.model else { continue };
            let spec = ModelSpec::new(model);
            let is_provider = provider_names().any(|name| name == spec.provider());
            if !(is_provider || spec.is_local() || format::named(&self.models, model).is_some()) {
                let providers = provider_names().map(|name| -> &str { name });
                let hint =
                    hint(spec.provider(), self.models.keys().map(String::as_str).chain(providers));
                let (agent, model) = (agent.clone(), model.clone());
                return Err(ConfigError::UnknownModel { agent, model, hint });
            }
        }
        Ok(())
    }

    /// Each named agent is a type for `Task`, and each model that the file names is one to choose.
    fn apply_sub_agents(&self, mut builder: AgentBuilder) -> AgentBuilder {
        let of_agents = self.agents.values().filter_map(|agent| agent.model.as_ref());
        for name in self.models.keys().chain(of_agents) {
            let mut config = Config {
                model: self.model.clone(),
                // The address at the top is for the provider of the model at the top.
                base_url: self.base_url.clone().filter(|_| self.model.is_some()),
                max_retries: self.max_retries,
                models: self.models.clone(),
                ..Config::default()
            };
            config.set_model(name);
            builder = builder.lazy_model(name.clone(), move || {
                let build = || Ok::<_, ConfigError>(config.apply_model(Agent::builder())?.build()?);
                build().map_err(|error| error.to_string())
            });
        }
        for (name, agent) in self.agents.clone() {
            builder = builder.sub_agent(SubAgent {
                description: agent.description.unwrap_or_else(|| "an agent from the config".into()),
                instructions: agent.instructions.unwrap_or_default(),
                model: agent.model,
                tools: agent.tools,
                mode: agent.mode,
                max_turns: agent.max_turns,
                // A file cannot make a type that is known as read-only into one that writes.
                read_only: ["explore", "plan"].iter().any(|usual| name.eq_ignore_ascii_case(usual)),
                name,
            });
        }
        builder
    }

    fn apply_tools(&self, mut builder: AgentBuilder) -> Result<AgentBuilder, ConfigError> {
        if let Some(search) = &self.search {
            let key = |variable| {
                std::env::var(variable).map_err(|_| ConfigError::MissingSearchKey(variable))
            };
            let backend = match search {
                SearchConfig::Brave => SearchBackend::brave(&key("BRAVE_API_KEY")?),
                SearchConfig::Tavily => SearchBackend::tavily(&key("TAVILY_API_KEY")?),
                SearchConfig::Searxng(url) => SearchBackend::searxng(url),
            };
            builder.workspace = Some(builder.chosen_workspace()?.search_backend(backend));
        }
        builder = self.skills.iter().fold(builder, AgentBuilder::skills);
        for (name, server) in &self.lsp {
            builder = builder.language_server(name, server.clone());
        }
        for (name, tool) in &self.tools {
            if let Some(enabled) = tool.enabled {
                builder = builder.tool_enabled(name, enabled);
            }
            if let Some(timeout) = tool.timeout {
                builder = builder.tool_timeout(name, timeout);
            }
        }
        builder
            .places
            .extend(self.places.iter().map(|(name, place)| (name.clone(), place.to_string())));
        Ok(self.tool_lists.iter().fold(builder, AgentBuilder::only))
    }
}
