//! The MCP client and server: against each other, against mocks with faults, and against the
//! official servers, client and conformance suite.

mod approval;
mod config;
mod conformance;
mod content;
mod http;
mod listing;
mod naming;
mod oauth;
mod official;
#[cfg(target_os = "linux")]
mod processes;
mod queue;
mod serving;
mod support;
