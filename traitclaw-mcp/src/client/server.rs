use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use rmcp::model::{ReadResourceRequest, ReadResourceRequestParams, ServerResult};
use serde::Serialize;
use traitclaw_core::{Content, ToolContext};

use super::connection::Connection;
use super::content;
use super::listing::{RESOURCES, TEMPLATES};
use super::request::Repeat;
use crate::{HttpBuilder, McpError, StdioBuilder, lock};

/// A connection to someone's MCP server. A clone is a handle.
///
/// A server that dies is started again at its next use. Its process, and all that it started, end
/// with [`close`](Self::close), with the last handle, or with this program.
#[derive(Clone)]
pub struct McpServer(pub(super) Arc<Connection>);

/// A resource that a server offers.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceInfo {
    /// What to pass to [`McpServer::read_resource`].
    pub uri: String,
    /// Its name.
    pub name: String,
    /// What it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Its media type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// Whether the URI has `{parts}` to fill in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_template: bool,
}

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

    /// The revision of the specification that was agreed on, such as `2025-11-25`.
    pub fn revision(&self) -> String {
        lock(&self.0.info)
            .as_ref()
            .map(|info| info.protocol_version.to_string())
            .unwrap_or_default()
    }

    /// What the server says of how to use it. It reaches the model only if you pass it on.
    pub fn instructions(&self) -> Option<String> {
        lock(&self.0.info).as_ref()?.instructions.clone()
    }

    /// Its resources, then its templates for more.
    pub async fn resources(&self) -> Result<Vec<ResourceInfo>, McpError> {
        if self.0.link().await?.capabilities().resources.is_none() {
            return Ok(Vec::new());
        }
        let mut resources = self.0.list(&RESOURCES).await?;
        match self.0.list(&TEMPLATES).await {
            // Many servers that have no templates do not know the request.
            Err(McpError::Request { .. }) => {}
            templates => resources.extend(templates?),
        }
        Ok(resources)
    }

    /// What a resource holds.
    pub async fn read_resource(&self, uri: &str) -> Result<Vec<Content>, McpError> {
        self.read(uri, None).await
    }

    pub(super) async fn read(
        &self,
        uri: &str,
        cx: Option<&ToolContext>,
    ) -> Result<Vec<Content>, McpError> {
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
        match self.0.request(request.into(), Repeat::Harmless, cx).await? {
            ServerResult::ReadResourceResult(read) => {
                Ok(read.contents.into_iter().map(content::from_resource).collect())
            }
            _ => Err(self.0.unexpected()),
        }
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
