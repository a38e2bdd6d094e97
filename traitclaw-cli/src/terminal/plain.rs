//! Text that a terminal can only show.

use std::borrow::Cow;

/// Characters that move the cursor, start an escape sequence or reorder what is shown.
fn is_active(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { shown.push_str(&spell(c)) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// `text` with each active character spelt out. A carriage return is left out.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    replace(text, |c| if c == '\r' { String::new() } else { c.escape_unicode().to_string() })
}

/// The same JSON, with the active characters that it allows in strings written as escapes.
pub(super) fn plain_json(json: &str) -> Cow<'_, str> {
    replace(json, |c| if c == '\r' { String::new() } else { format!("\\u{:04x}", u32::from(c)) })
}

/// The start of `text`, plain, on one line of at most `columns`.
pub(crate) fn one_line(text: &str, columns: usize) -> String {
    let start = traitclaw::internal::text::head(text, columns.saturating_mul(8));
    let words: Vec<_> = start.split_whitespace().collect();
    console::truncate_str(&plain(&words.join(" ")), columns, "…").into()
}
