//! The built-in tools, called through the gate.

mod calculator;
mod edit;
mod harness;
mod notebook;
mod paths;
mod pdf;
mod read;
mod search;
mod server;
mod web_fetch;
mod web_search;
