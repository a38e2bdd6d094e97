//! The tools that look through a tree.

mod glob;
mod grep;
mod listing;
mod query;
mod walk;

pub(crate) use glob::Glob;
pub(crate) use grep::Grep;

/// An optional argument, unless it is blank. Models fill in blanks for what they mean to leave out.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}
