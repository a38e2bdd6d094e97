//! JSON Schemas at run time: rewritten for a provider by a [`Dialect`], and enforced on what the
//! model sends back by a [`Schema`].
//!
//! # Other names for a field or a variant
//!
//! The keyword `x-aliases` lists names that are accepted but never shown to a model, as with
//! `#[serde(alias)]`. On a property's schema it is an array of other names for that property.
//! Beside `enum` or `const`, `x-value-aliases` is an array of other accepted values.

mod check;
mod decode;
mod dialect;
mod document;
mod flattened;
mod json;
mod keywords;
mod number;
mod problem;
mod repair;
mod scalar;
mod setbacks;
mod source;
mod stray;
mod union;
mod variants;

pub(crate) use decode::{decode, without_position};
pub use dialect::{Budget, Cost, Dialect, Note, NoteKind, Rewritten, SchemaError};
pub use document::{InvalidSchema, Schema};
pub use json::to_text;
pub(crate) use json::{check_limits, to_portable_text};
pub(crate) use setbacks::Setbacks;
pub(crate) use source::SchemaSource;
