//! The client: an [`McpServer`] is one connection, an [`McpToolRegistry`] the tools of any number.

mod builder;
mod connection;
mod content;
mod elicitation;
mod link;
mod listing;
mod names;
mod oauth;
mod output;
mod process;
mod prompt;
mod registry;
mod request;
mod resource_tools;
mod server;
mod servers;
mod tap;
mod tool;

pub use builder::{HttpBuilder, McpServerBuilder, Revision, StdioBuilder};
pub use elicitation::{Elicitation, ElicitationHandler, ElicitationKind};
pub use oauth::{IdentityProvider, OAuth};
pub use prompt::{PromptArgument, PromptInfo};
pub use registry::McpToolRegistry;
pub use server::{McpServer, ResourceInfo};
pub use servers::McpServers;
