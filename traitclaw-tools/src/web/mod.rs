//! The tools that reach the web.

mod address;
mod backend;
mod client;
mod consent;
mod domain;
mod fetch;
mod search;

pub use backend::SearchBackend;
pub(crate) use client::Web;
pub(crate) use fetch::WebFetch;
pub(crate) use search::WebSearch;
