//! Text that a terminal can only show.

use std::borrow::Cow;

pub(crate) use traitclaw::internal::text::plain;
use traitclaw::internal::text::spell_out;

/// The same JSON, with the active characters that it allows in strings written as escapes.
pub(super) fn plain_json(json: &str) -> Cow<'_, str> {
    spell_out(json, |c| if c == '\r' { String::new() } else { format!("\\u{:04x}", u32::from(c)) })
}

/// The start of `text`, plain, on one line of at most `columns`.
pub(crate) fn one_line(text: &str, columns: usize) -> String {
    let start = traitclaw::internal::text::head(text, columns.saturating_mul(8));
    let words: Vec<_> = start.split_whitespace().collect();
    console::truncate_str(&plain(&words.join(" ")), columns, "…").into()
}
