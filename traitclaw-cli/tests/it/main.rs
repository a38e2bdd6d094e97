//! The real command, in fresh folders, against a provider on loopback.

mod chat;
mod config;
mod mcp;
mod orchestration;
mod reference;
mod run;
mod sessions;
mod support;
mod tools;
