//! The agent's behaviour, through its public interface.

mod approvals;
mod calls;
mod context;
mod contract;
#[cfg(all(unix, feature = "sqlite"))]
mod durability;
mod hooks;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
mod missing_values;
#[cfg(feature = "tools")]
mod orchestration;
mod panics;
mod prompts;
mod registries;
mod requests;
mod rules;
mod run_properties;
mod sessions;
mod spans;
mod streaming;
mod subagents;
mod support;
mod tool_search;
mod typed;
