use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use traitclaw_core::ToolAccess;

use super::connection::Connection;
use super::server::McpServer;
use super::target::{Address, Program, Target};
use crate::{ElicitationHandler, McpError, OAuth, Revision};

/// Sets up a connection. Made by [`McpServer::command`] or [`McpServer::url`].
#[must_use = "nothing happens until `connect`"]
pub struct McpServerBuilder<T> {
    transport: T,
    pub(crate) options: Options,
}

/// Sets up a server that is a child process.
pub type StdioBuilder = McpServerBuilder<Program>;
/// Sets up a server that is reached over streamable HTTP.
pub type HttpBuilder = McpServerBuilder<Address>;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) name: String,
    pub(crate) trusted: bool,
    /// Why each call needs approval, if it does. It follows the server's name.
    pub(crate) ask: Option<&'static str>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) startup_timeout: Duration,
    pub(crate) revision: Option<Revision>,
    pub(crate) tools: Vec<ToolAccess>,
    pub(crate) resources: bool,
    pub(crate) elicitation: Option<Arc<dyn ElicitationHandler>>,
}

impl Options {
    pub(crate) fn named(name: String) -> Self {
        Self {
            name,
            trusted: false,
            ask: None,
            timeout: None,
            startup_timeout: Duration::from_secs(60),
            revision: None,
            tools: Vec::new(),
            resources: true,
            elicitation: None,
        }
    }
}

impl<T> McpServerBuilder<T> {
    /// Names the server in errors, and in its tools' names when a registry has several servers.
    /// Default: the command's file name, or the URL's host.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.options.name = name.into();
        self
    }

    /// Believes the server when it says that a tool is read-only or idempotent.
    pub fn trusted(mut self) -> Self {
        self.options.trusted = true;
        self
    }

    /// Every call needs approval, unless a rule allows it.
    pub fn ask_first(mut self) -> Self {
        self.options.ask = Some("needs approval for each call");
        self
    }

    /// How long a call may take. Default: the agent's timeout for tools.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }

    /// How long the handshake may take, and a listing. Default: 60 seconds.
    pub fn startup_timeout(mut self, timeout: Duration) -> Self {
        self.options.startup_timeout = timeout;
        self
    }

    /// Asks for this revision. Default: the newest that both sides know.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.options.revision = Some(revision);
        self
    }

    /// Narrows which tools are offered, by the server's own exact names for them.
    pub fn tools(mut self, tools: ToolAccess) -> Self {
        self.options.tools.push(tools);
        self
    }

    /// Keeps the server's resources from the model.
    pub fn without_resources(mut self) -> Self {
        self.options.resources = false;
        self
    }

    /// Who answers when the server asks the user something. Without one, it is told that it cannot.
    pub fn on_elicitation(mut self, handler: impl ElicitationHandler) -> Self {
        self.options.elicitation = Some(Arc::new(handler));
        self
    }
}

impl StdioBuilder {
    pub(super) fn new(command: &OsStr) -> Self {
        let name = Path::new(command).file_stem().unwrap_or(command).to_string_lossy().into();
        let transport = Program { command: command.into(), ..Program::default() };
        Self { transport, options: Options::named(name) }
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.transport.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets an environment variable. The server inherits only a few, such as `PATH` and `HOME`.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.transport.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Sets the folder that the server starts in.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.transport.cwd = Some(folder.into());
        self
    }

    /// Starts the server and shakes hands with it.
    pub async fn connect(self) -> Result<McpServer, McpError> {
        Connection::open(Target::Program(self.transport), self.options).await.map(McpServer)
    }
}

impl HttpBuilder {
    pub(super) fn new(url: String) -> Self {
        let parsed = reqwest::Url::parse(&url).ok();
        let name = parsed.as_ref().and_then(|url| url.host_str()).unwrap_or("http").into();
        Self { transport: Address { url, ..Address::default() }, options: Options::named(name) }
    }

    /// Sends a header with every request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.transport.headers.push((name.into(), value.into()));
        self
    }

    /// Sends `Authorization: Bearer TOKEN` with every request.
    pub fn bearer(self, token: impl AsRef<str>) -> Self {
        self.header("authorization", format!("Bearer {}", token.as_ref().trim()))
    }

    /// Signs in with OAuth when the server asks for it.
    pub fn oauth(mut self, oauth: OAuth) -> Self {
        self.transport.oauth = Some(oauth);
        self
    }

    /// Shakes hands with the server.
    pub async fn connect(self) -> Result<McpServer, McpError> {
        Connection::open(Target::Address(Box::new(self.transport)), self.options)
            .await
            .map(McpServer)
    }
}

impl<T> fmt::Debug for McpServerBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServerBuilder").field("name", &self.options.name).finish_non_exhaustive()
    }
}
