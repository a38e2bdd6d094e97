//! The built-in tools, called through the gate.

mod calculator;
mod edit;
mod harness;
mod notebook;
mod paths;
mod pdf;
mod read;
#[cfg(unix)]
mod sandbox;
#[cfg(unix)]
mod sandboxed_git;
mod search;
mod server;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod warden;
mod web_fetch;
mod web_search;
