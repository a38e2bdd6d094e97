//! The real command, in fresh folders, against a provider on loopback.

mod chat;
mod config;
mod mcp;
mod orchestration;
mod project;
mod reference;
mod run;
mod servers;
mod sessions;
mod support;
mod tools;
