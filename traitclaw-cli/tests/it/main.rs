//! The real command, in fresh folders, against a provider on loopback.

mod chat;
mod config;
mod mcp;
mod run;
mod sessions;
mod support;
mod tools;
