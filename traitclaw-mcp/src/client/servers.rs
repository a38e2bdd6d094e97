use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use traitclaw_core::ToolAccess;

use super::builder::Options;
use super::registry::Naming;
use crate::config::{Transport, read_servers};
use crate::{ElicitationHandler, McpError, McpServer, McpToolRegistry, OAuth, ServerConfig};

const ISSUER_NEEDED: &str = "a client secret needs `issuer` beside it, so that it is sent nowhere \
    else: the URL of the authorization server that gave it out, such as \"https://login.example\"";

type ShowSignIn = Arc<dyn Fn(&str, &str) + Send + Sync>;

/// A named set of servers, to be started side by side as one [`McpToolRegistry`].
///
/// Each tool is named `server__tool`, and their order does not depend on who answers first.
#[derive(Default)]
#[must_use = "nothing happens until `start`"]
pub struct McpServers {
    configs: BTreeMap<String, ServerConfig>,
    taken: Vec<String>,
    ask_untrusted: bool,
    elicitation: Option<Arc<dyn ElicitationHandler>>,
    sign_in: Option<(PathBuf, ShowSignIn)>,
}

impl McpServers {
    /// The servers with these names and settings. Of two with one name, the later counts.
    pub fn new(configs: impl IntoIterator<Item = (impl Into<String>, ServerConfig)>) -> Self {
        let configs = configs.into_iter().map(|(name, config)| (name.into(), config)).collect();
        Self { configs, ..Self::default() }
    }

    /// The servers in an `mcpServers` JSON file: see [`read_servers`].
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, McpError> {
        read_servers(path).map(Self::new)
    }

    /// Keeps the tools' names clear of these, which belong to the agent's other tools.
    pub fn avoid_names(mut self, taken: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.taken.extend(taken.into_iter().map(Into::into));
        self
    }

    /// Whether a call to a server that is not `trusted` needs approval, unless a rule allows it.
    pub fn ask_before_untrusted(self, ask_untrusted: bool) -> Self {
        Self { ask_untrusted, ..self }
    }

    /// Who answers when a server asks the user something.
    pub fn on_elicitation(self, handler: impl ElicitationHandler) -> Self {
        Self { elicitation: Some(Arc::new(handler)), ..self }
    }

    /// Lets a person sign in to the servers that ask for OAuth. `show` gets the server's name and
    /// the page to open in a browser. Tokens are kept in `folder` for the next time.
    pub fn sign_in(
        self,
        folder: impl Into<PathBuf>,
        show: impl Fn(&str, &str) + Send + Sync + 'static,
    ) -> Self {
        Self { sign_in: Some((folder.into(), Arc::new(show))), ..self }
    }

    /// Starts every enabled server. If one fails, the others are stopped.
    pub async fn start(self) -> Result<McpToolRegistry, McpError> {
        let (registry, failures) = self.start_available().await;
        let Some(failure) = failures.into_iter().next() else { return Ok(registry) };
        registry.close().await;
        Err(failure)
    }

    /// Starts every enabled server, and goes on without those that fail.
    pub async fn start_available(self) -> (McpToolRegistry, Vec<McpError>) {
        let enabled = self.configs.iter().filter(|(_, config)| config.enabled);
        let starting: Vec<_> = enabled.map(|(name, config)| self.start_one(name, config)).collect();
        let (mut servers, mut failures) = (Vec::new(), Vec::new());
        for outcome in join_all(starting).await {
            match outcome {
                Ok(server) => servers.push(server),
                Err(failure) => failures.push(failure),
            }
        }
        (McpToolRegistry::new(servers, Naming::ByServer, self.taken), failures)
    }

    async fn start_one(&self, name: &str, config: &ServerConfig) -> Result<McpServer, McpError> {
        let wrong = |reason| McpError::Config { server: name.into(), reason };
        let config = config.expanded(|name| std::env::var(name).ok()).map_err(wrong)?;
        let options = self.options(name, &config);
        let server = match config.transport().map_err(wrong)? {
            Transport::Stdio(command) => {
                let mut builder = McpServer::command(command).args(&config.args);
                builder =
                    config.env.iter().fold(builder, |all, (name, value)| all.env(name, value));
                builder = config.cwd.iter().fold(builder, |builder, folder| builder.cwd(folder));
                builder.options = options;
                builder.connect().await?
            }
            Transport::Http(url) => {
                let mut builder = McpServer::url(url);
                for (name, value) in &config.headers {
                    builder = builder.header(name, value);
                }
                if let Some(oauth) = self.oauth(name, &config).map_err(wrong)? {
                    builder = builder.oauth(oauth);
                }
                builder.options = options;
                builder.connect().await?
            }
        };
        server.0.relist().await?;
        Ok(server)
    }

    fn options(&self, name: &str, config: &ServerConfig) -> Options {
        let defaults = Options::named(name.into());
        let only = config.only.clone().map(ToolAccess::Only);
        Options {
            trusted: config.trusted,
            ask: (self.ask_untrusted && !config.trusted).then_some(
                "is not marked as trusted: its entry in the config lacks `trusted = true`",
            ),
            timeout: config.timeout,
            startup_timeout: config.startup_timeout.unwrap_or(defaults.startup_timeout),
            revision: config.revision,
            tools: only.into_iter().chain([ToolAccess::except(&config.except)]).collect(),
            resources: config.resources,
            elicitation: self.elicitation.clone(),
            ..defaults
        }
    }

    fn oauth(&self, name: &str, config: &ServerConfig) -> Result<Option<OAuth>, String> {
        let settings = config.oauth.clone().unwrap_or_default();
        let has_token = config.headers.keys().any(|key| key.eq_ignore_ascii_case("authorization"));
        let secret = match (settings.client_secret, &settings.issuer) {
            (Some(_), None) => return Err(ISSUER_NEEDED.into()),
            (secret, issuer) => secret.zip(issuer.as_ref()),
        };
        let oauth = match (&self.sign_in, settings.client_id, secret) {
            (_, Some(id), Some((secret, issuer))) if settings.client_credentials => {
                OAuth::client_credentials(id, secret, issuer)
            }
            _ if settings.client_credentials => {
                return Err("`client_credentials` needs `client_id` and `client_secret`".into());
            }
            (Some((folder, show)), id, secret) if !has_token => {
                let (name, show) = (name.to_owned(), show.clone());
                let port = settings.callback_port.unwrap_or_default();
                let oauth = OAuth::browser_on_port(port, move |page| show(&name, page));
                let oauth = id.into_iter().fold(oauth.keep_tokens_in(folder), OAuth::client_id);
                secret
                    .into_iter()
                    .fold(oauth, |oauth, (secret, at)| oauth.client_secret(secret, at))
            }
            _ => return Ok(None),
        };
        Ok(Some(settings.issuer.into_iter().fold(oauth.scopes(settings.scopes), OAuth::issuer)))
    }
}

impl fmt::Debug for McpServers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServers").field(&self.configs.keys()).finish()
    }
}
