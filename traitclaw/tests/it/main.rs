//! The agent's behaviour, through its public interface.

mod approvals;
mod calls;
mod context;
mod contract;
mod hooks;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
mod registries;
mod requests;
mod run_properties;
mod sessions;
mod streaming;
mod subagents;
mod support;
mod tool_search;
mod typed;
