//! The client: an [`McpServer`] is one connection, an [`McpToolRegistry`] the tools of any number.

mod builder;
mod connection;
mod content;
mod elicitation;
mod http;
mod link;
mod listing;
mod names;
mod oauth;
mod output;
mod process;
mod prompt;
mod registry;
mod request;
mod resource;
mod resource_tools;
mod revision;
mod server;
mod servers;
mod staleness;
mod tap;
mod target;
mod tool;

pub use builder::{HttpBuilder, McpServerBuilder, StdioBuilder};
pub use elicitation::{Elicitation, ElicitationHandler, ElicitationKind};
pub use oauth::{IdentityProvider, OAuth};
pub use prompt::{PromptArgument, PromptInfo};
pub use registry::McpToolRegistry;
pub use resource::ResourceInfo;
pub use revision::Revision;
pub use server::McpServer;
pub use servers::McpServers;
