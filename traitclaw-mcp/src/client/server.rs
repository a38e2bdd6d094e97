use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use traitclaw_core::internal::lock;

use super::connection::Connection;
use crate::{HttpBuilder, McpError, Revision, StdioBuilder};

/// A connection to someone's MCP server. A clone is a handle.
///
/// A server that dies is started again at its next use. Its process, and all that it started, end
/// with [`close`](Self::close), with the last handle, or with this program.
#[derive(Clone)]
pub struct McpServer(pub(super) Arc<Connection>);

impl McpServer {
    /// Starts a server as a child process. [`command`](Self::command) has more options.
    pub async fn stdio(command: impl AsRef<OsStr>, args: &[&str]) -> Result<Self, McpError> {
        Self::command(command).args(args).connect().await
    }

    /// Connects to a server over streamable HTTP. [`url`](Self::url) has more options.
    pub async fn http(url: impl Into<String>) -> Result<Self, McpError> {
        Self::url(url).connect().await
    }

    /// Sets up a server that is a child process.
    pub fn command(command: impl AsRef<OsStr>) -> StdioBuilder {
        StdioBuilder::new(command.as_ref())
    }

    /// Sets up a server that is reached over streamable HTTP.
    pub fn url(url: impl Into<String>) -> HttpBuilder {
        HttpBuilder::new(url.into())
    }

    /// The name that it was given here.
    pub fn name(&self) -> &str {
        &self.0.options.name
    }

    /// The revision of the specification that was agreed on, if it is one that this crate knows.
    pub fn revision(&self) -> Option<Revision> {
        Revision::from_wire(&lock(&self.0.info).as_ref()?.protocol_version)
    }

    /// What the server says of how to use it. It reaches the model only if you pass it on.
    pub fn instructions(&self) -> Option<String> {
        lock(&self.0.info).as_ref()?.instructions.clone()
    }

    /// Ends the connection for every handle, and waits until the server's processes are gone.
    pub async fn close(&self) {
        self.0.close().await;
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServer").field(&self.name()).finish()
    }
}
