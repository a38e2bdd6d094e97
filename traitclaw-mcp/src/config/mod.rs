//! One server's settings, as a config file has them.

mod expand;
mod json;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub use json::read_servers;
use serde::{Deserialize, Deserializer, de};

use crate::Revision;

/// How to start or reach one server: the table `[mcp.NAME]` of a config file.
///
/// It has either a `command` or a `url`. When the server starts, `${NAME}` and `${NAME:-default}`
/// in its text are filled in from the environment.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServerConfig {
    /// The program to start.
    pub command: Option<String>,
    /// Its arguments.
    #[serde(deserialize_with = "texts")]
    pub args: Vec<String>,
    /// Its environment, beyond the few variables that it inherits.
    #[serde(deserialize_with = "named_texts")]
    pub env: BTreeMap<String, String>,
    /// The folder that it starts in.
    pub cwd: Option<PathBuf>,
    /// The address of a server that speaks streamable HTTP.
    pub url: Option<String>,
    /// Headers for every request.
    #[serde(deserialize_with = "named_texts")]
    pub headers: BTreeMap<String, String>,
    /// How to sign in, where the defaults will not do.
    pub oauth: Option<OAuthConfig>,
    /// Whether its hints about its tools are believed. Default: false.
    pub trusted: bool,
    /// Whether it is started. Default: true.
    pub enabled: bool,
    /// How long a call may take, written in seconds.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<Duration>,
    /// How long it may take to start, written in seconds.
    #[serde(deserialize_with = "seconds")]
    pub startup_timeout: Option<Duration>,
    /// The only tools to offer, by the server's own names.
    pub only: Option<Vec<String>>,
    /// The tools not to offer, by the server's own names.
    pub except: Vec<String>,
    /// Whether the model may list and read its resources. Default: true.
    pub resources: bool,
    /// The revision of the specification to ask for. Default: the newest that both sides know.
    pub revision: Option<Revision>,
    /// A transport that another client's file names, and that is not offered here.
    #[serde(skip)]
    unsupported: Option<String>,
}

/// The OAuth settings of a [`ServerConfig`].
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OAuthConfig {
    /// The id of a client that is already registered.
    pub client_id: Option<String>,
    /// Its secret, which needs `issuer`.
    pub client_secret: Option<String>,
    /// The only authorization server to sign in at.
    pub issuer: Option<String>,
    /// Whether the program signs in as itself, with no person.
    pub client_credentials: bool,
    /// The scopes to ask for.
    pub scopes: Vec<String>,
    /// The port in the client's registered redirect URI.
    pub callback_port: Option<u16>,
}

pub(crate) enum Transport<'a> {
    Stdio(&'a str),
    Http(&'a str),
}

impl ServerConfig {
    /// A server that is a child process.
    pub fn stdio(command: impl Into<String>, args: &[&str]) -> Self {
        let args = args.iter().map(|&arg| arg.into()).collect();
        Self { command: Some(command.into()), args, ..Self::default() }
    }

    /// A server that is reached over streamable HTTP.
    pub fn http(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    pub(crate) fn transport(&self) -> Result<Transport<'_>, String> {
        if let Some(kind) = &self.unsupported {
            return Err(format!(
                "the transport {kind:?} is not supported; use the server's streamable HTTP address, \
                 which often ends in /mcp, with the type \"http\""
            ));
        }
        let for_stdio = !self.args.is_empty() || !self.env.is_empty() || self.cwd.is_some();
        let for_http = !self.headers.is_empty() || self.oauth.is_some();
        match (self.command.as_deref().map(str::trim), self.url.as_deref().map(str::trim)) {
            (Some(command), None) if !for_http => Ok(Transport::Stdio(command)),
            (None, Some(url)) if !for_stdio => Ok(Transport::Http(url)),
            (Some(_), None) => Err("`headers` and `oauth` go with a `url`, not a `command`".into()),
            (None, Some(_)) => {
                Err("`args`, `env` and `cwd` go with a `command`, not a `url`".into())
            }
            (Some(_), Some(_)) => Err("it has both a `command` and a `url`; keep one".into()),
            (None, None) => Err("it needs a `command` or a `url`".into()),
        }
    }
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            oauth: None,
            trusted: false,
            enabled: true,
            timeout: None,
            startup_timeout: None,
            only: None,
            except: Vec::new(),
            resources: true,
            revision: None,
            unsupported: None,
        }
    }
}

// Keys are passed in arguments, URLs, variables and headers alike, so no value of those is shown.
impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerConfig")
            .field("command", &self.command)
            .field("env", &self.env.keys())
            .field("headers", &self.headers.keys())
            .field("trusted", &self.trusted)
            .field("enabled", &self.enabled)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for OAuthConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthConfig").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

/// Text, which people write without quotes when it is a port or a switch.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text in quotes, a whole number, true or false")]
enum Text {
    Quoted(String),
    Number(i64),
    Switch(bool),
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        match text {
            Text::Quoted(text) => text,
            Text::Number(number) => number.to_string(),
            Text::Switch(switch) => switch.to_string(),
        }
    }
}

fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let texts = Option::<Vec<Text>>::deserialize(from)?;
    Ok(texts.into_iter().flatten().map(Into::into).collect())
}

fn named_texts<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let texts = Option::<BTreeMap<String, Text>>::deserialize(from)?;
    Ok(texts.into_iter().flatten().map(|(name, text)| (name, text.into())).collect())
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    match Duration::try_from_secs_f64(f64::deserialize(from)?) {
        Ok(time) if !time.is_zero() => Ok(Some(time)),
        _ => Err(de::Error::custom("expected a number of seconds above 0")),
    }
}
