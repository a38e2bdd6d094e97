//! Models for TraitClaw: the providers' wire protocols, and an embedded model.

#[cfg(feature = "local")]
pub mod local;
