//! The Model Context Protocol for TraitClaw, in both directions.
//!
//! [`McpServer`] connects to someone's server and [`McpToolRegistry`] gives its tools to an agent:
//!
//! ```no_run
//! # async fn connect() -> Result<(), traitclaw_mcp::McpError> {
//! let server = traitclaw_mcp::McpServer::stdio("npx", &["-y", "some-server", "."]).await?;
//! let tools = traitclaw_mcp::McpToolRegistry::from_server(server).await?;
//! # Ok(()) }
//! ```
//!
//! [`McpServers`] starts many from their settings. [`ToolServer`] serves your own tools and agents.

mod answer;
mod client;
mod config;
mod error;
mod server;

pub use answer::ElicitationAnswer;
pub use client::{
    Elicitation, ElicitationHandler, ElicitationKind, HttpBuilder, IdentityProvider, McpServer,
    McpServerBuilder, McpServers, McpToolRegistry, OAuth, PromptArgument, PromptInfo, ResourceInfo,
    Revision, StdioBuilder,
};
pub use config::{OAuthConfig, ServerConfig, read_servers};
pub use error::McpError;
#[cfg(feature = "oauth-jwt")]
pub use rmcp::transport::JwtSigningAlgorithm;
pub use server::{BoundServer, Caller, CallerError, Capability, HttpServer, ToolServer};
