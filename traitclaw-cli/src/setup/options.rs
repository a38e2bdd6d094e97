//! The flags that make an agent, and what a session keeps of them.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use traitclaw::config::Config;
use traitclaw::internal::text::hide_url_credentials;
use traitclaw::{Permission, Rule};

use crate::error::Error;

/// What makes the agent. A session keeps these, so that it goes on as it began.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SetupOptions {
    /// The model [default: TRAITCLAW_MODEL, the config's, else the embedded one]
    #[arg(long, global = true, value_name = "PROVIDER:NAME")]
    model: Option<String>,
    /// The provider's address
    #[arg(long, global = true, value_name = "URL")]
    base_url: Option<String>,
    /// The agent's tools: names with commas between, `all` or `none`
    #[arg(long, global = true, value_delimiter = ',', value_name = "NAMES")]
    tools: Option<Vec<String>>,
    /// The folder to work in [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// What runs without approval [default: workspace-write]
    #[arg(long, global = true, ignore_case = true, value_parser = modes())]
    mode: Option<Permission>,
    /// Run matching calls without approval, as in 'Bash(git status:*)'
    #[arg(long, global = true, value_name = "RULE")]
    allow: Vec<Rule>,
    /// Never run matching calls, as in 'Read(secrets/**)'
    #[arg(long, global = true, value_name = "RULE")]
    deny: Vec<Rule>,
    /// Stop, resumably, after this many model requests [default: 100]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// How often a failed request is sent again [default: 3]
    #[arg(long, global = true, value_name = "N")]
    max_retries: Option<u32>,
    /// Ask the provider for whole replies
    #[arg(long, global = true)]
    pub(super) no_stream: bool,
    /// A config file that you trust, laid over the others: .toml, .toon or mcpServers .json
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) config: Vec<PathBuf>,
    /// An agent from the config
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) agent: Option<String>,
    /// Whether `base_url` has lost its credentials by being stored.
    #[arg(skip)]
    pub(super) base_url_is_masked: bool,
    /// The mode that the config and the agent gave last time.
    #[arg(skip)]
    configured_mode: Option<Permission>,
}

fn modes() -> impl TypedValueParser<Value = Permission> {
    PossibleValuesParser::new(["read-only", "workspace-write", "full-access"])
        .try_map(|mode| serde_json::from_value(mode.to_lowercase().into()))
}

/// What `--tools` asks for.
#[derive(PartialEq)]
pub(crate) enum Tools {
    /// Those that suit the model.
    Usual,
    All,
    Only(Vec<String>),
}

impl SetupOptions {
    pub(crate) fn workspace(&self) -> Result<PathBuf, Error> {
        let folder = self.workspace.as_deref().unwrap_or(Path::new("."));
        folder
            .canonicalize()
            .map_err(|error| Error::Usage(format!("cannot work in {}: {error}", folder.display())))
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.allow.iter().chain(&self.deny)
    }

    pub(crate) fn tools(&self) -> Tools {
        let Some(names) = &self.tools else { return Tools::Usual };
        let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        match &names.collect::<Vec<_>>()[..] {
            [word] if word.eq_ignore_ascii_case("all") => Tools::All,
            [word] if word.eq_ignore_ascii_case("none") => Tools::Only(Vec::new()),
            names => Tools::Only(names.iter().map(|&name| name.into()).collect()),
        }
    }

    /// These options, with those of `earlier` wherever they say nothing.
    pub(crate) fn over(self, earlier: SetupOptions) -> Self {
        let mut server = Config::default();
        earlier.choose_model_in(&mut server);
        self.choose_model_in(&mut server);
        let keeps_address = self.base_url.is_none() && server.base_url.is_some();
        let both = |mut earlier: Vec<_>, new: Vec<_>| {
            earlier.retain(|rule| !new.contains(rule));
            [earlier, new].concat()
        };
        Self {
            model: server.model,
            base_url: server.base_url,
            base_url_is_masked: earlier.base_url_is_masked && keeps_address,
            configured_mode: earlier.configured_mode.filter(|_| self.mode.is_none()),
            tools: self.tools.or(earlier.tools),
            workspace: self.workspace.or(earlier.workspace),
            mode: self.mode.or(earlier.mode),
            allow: both(earlier.allow, self.allow),
            deny: both(earlier.deny, self.deny),
            max_turns: self.max_turns.or(earlier.max_turns),
            max_retries: self.max_retries.or(earlier.max_retries),
            no_stream: self.no_stream || earlier.no_stream,
            config: if self.config.is_empty() { earlier.config } else { self.config },
            agent: self.agent.or(earlier.agent),
        }
    }

    pub(super) fn with_model(&self, model: &str) -> Self {
        Self { model: Some(model.into()), ..Self::default() }.over(self.clone())
    }

    pub(super) fn choose_model_in(&self, config: &mut Config) {
        self.model.iter().for_each(|model| config.set_model(model));
        config.base_url = self.base_url.clone().or(config.base_url.take());
    }

    /// Fixes what they leave open, so that a session means the same from any folder and environment.
    pub(super) fn settle(&mut self, config: &Config, workspace: &Path) -> Result<(), Error> {
        let from_environment =
            std::env::var("TRAITCLAW_MODEL").ok().filter(|model| !model.trim().is_empty());
        let embedded = cfg!(feature = "local").then(|| "local".into());
        self.model = self.model.take().or(from_environment).or(config.model.clone()).or(embedded);

        // A session keeps its mode, unless the config or the agent has been tightened since.
        let configured = config.permissions.mode.unwrap_or_default();
        let is_tightened = self.configured_mode.replace(configured) > Some(configured);
        let ceiling = if is_tightened { configured } else { Permission::FullAccess };
        self.mode = Some(self.mode.unwrap_or(configured).min(ceiling));

        self.workspace = Some(workspace.into());
        self.config = self.config.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Lays all but the model over `config`.
    pub(super) fn lay_over(&self, mut config: Config) -> Config {
        config.max_turns = self.max_turns.or(config.max_turns);
        config.max_retries = self.max_retries.or(config.max_retries);
        config.permissions.mode = self.mode.or(config.permissions.mode);
        config.permissions.allow.extend_from_slice(&self.allow);
        config.permissions.deny.extend_from_slice(&self.deny);
        match self.tools() {
            Tools::Only(names) => config.only(names),
            Tools::Usual | Tools::All => config,
        }
    }

    /// The options as they may be stored.
    pub(crate) fn without_secrets(&self) -> Self {
        let base_url = self.base_url.as_deref().map(|url| hide_url_credentials(url).into_owned());
        Self { base_url_is_masked: base_url != self.base_url, base_url, ..self.clone() }
    }
}
