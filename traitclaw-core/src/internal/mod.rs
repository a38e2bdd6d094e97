//! What TraitClaw's own crates share. Not part of the API.

pub mod panic;
mod secrets;
pub mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use secrets::Secrets;

pub use crate::registry::{is_legal_tool_name, resolve_tool_name};

/// Locks past poison: a tool's panic is caught, and must not take later calls down with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
