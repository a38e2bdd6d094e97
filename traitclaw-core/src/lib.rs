//! The vocabulary of TraitClaw: tools, registries, messages, [`Model`], permissions, the [`Gate`]
//! that every tool call passes, and [`Run`], the agent loop as a state machine.
//!
//! This crate opens no socket and no file. Depend on it to write tools or models; depend on
//! `traitclaw` to run an agent.

// Lets the derives name this crate the same way inside and outside it.
extern crate self as traitclaw_core;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod approval;
mod content;
mod conversation;
mod event;
mod gate;
mod hook;
mod limits;
mod memo;
mod message;
mod model;
mod permission;
mod registry;
mod run;
pub mod schema;
mod shape;
pub mod text;
mod tool;
mod usage;
mod values;

pub use approval::*;
pub use async_trait::async_trait;
pub use content::*;
pub use conversation::*;
pub use event::*;
pub use gate::*;
pub use hook::*;
pub use limits::*;
pub use memo::*;
pub use message::*;
pub use model::*;
pub use permission::*;
pub use registry::*;
pub use run::*;
pub use shape::{Answer, Param};
pub use tokio_util::sync::CancellationToken;
pub use tool::*;
pub use traitclaw_macros::{Param, Tool, tool_fn};
pub use usage::*;
pub use values::*;
pub use {schemars, serde, serde_json};

/// Locks past poison: a tool's panic is caught, and must not take later calls down with it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
