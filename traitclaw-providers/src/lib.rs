//! Models for TraitClaw: the providers' wire protocols, and an embedded model.
//!
//! [`connect`] gives the model that a `provider:name` string names. [`Retry`] and the other
//! wrappers take any model and are models themselves.

mod address;
mod catalog;
mod connect;
mod error;
mod fingerprint;
mod http;
#[cfg(feature = "local")]
pub mod local;
mod options;
mod presets;
mod spec;
mod wire;
mod wrap;

pub use connect::{connect, key_variables, provider_names};
pub use options::ConnectOptions;
pub use reqwest;
pub use spec::ModelSpec;
pub use wrap::*;
