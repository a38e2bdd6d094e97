//! The tools that look through a tree.

mod glob;
mod grep;
mod listing;
mod query;
mod walk;

pub(crate) use glob::Glob;
pub(crate) use grep::Grep;
