//! Shortening and cleaning of text that came from a model or a tool.

use std::borrow::Cow;

/// The start of `text`, at most `max_bytes` long and made of whole characters.
pub fn head(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The [`head`] of `text` for quoting, with dots after it where more follows.
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() > max_bytes {
        format!("{}...", head(text, max_bytes)).into()
    } else {
        text.into()
    }
}

/// The end of `text`, at most `max_bytes` long and made of whole characters.
pub fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// At most `max_bytes` of `text`: its start, a note of how much is left out, and its end.
///
/// Where the note itself does not fit, only the start is kept.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    shorten_with_hint(text, max_bytes, "")
}

pub(crate) fn shorten_with_hint<'a>(text: &'a str, max_bytes: usize, hint: &str) -> Cow<'a, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let note = |left_out: usize| format!("\n[... {left_out} bytes left out{hint} ...]\n");
    let Some(room) = max_bytes.checked_sub(note(text.len()).len()) else {
        return Cow::Borrowed(head(text, max_bytes));
    };
    let (start, end) = (head(text, room / 2), tail(text, room - room / 2));
    Cow::Owned(format!("{start}{}{end}", note(text.len() - start.len() - end.len())))
}

/// `text` with the user, password and secret query values of each URL in it replaced by `***`.
pub fn hide_url_credentials(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    for word in text.split_inclusive(char::is_whitespace) {
        let mut pieces = word.split("://");
        clean.extend(pieces.next());
        for url in pieces {
            clean.push_str("://");
            hide_in_url(url, &mut clean);
        }
    }
    Cow::Owned(clean)
}

// Not left to a URL parser: the URLs in error messages are often the ones that did not parse.
fn hide_in_url(mut url: &str, clean: &mut String) {
    let authority = &url[..url.find('/').unwrap_or(url.len())];
    let has_password =
        authority.split_once(':').is_some_and(|(_, rest)| rest.parse::<u16>().is_err());
    if let Some(at) = if has_password { url.rfind('@') } else { authority.rfind('@') } {
        clean.push_str("***");
        url = &url[at..];
    }
    for pair in url.split_inclusive(['?', '&', ';', '#']) {
        match pair.split_once('=') {
            Some((name, value)) if names_a_secret(name) => {
                let kept =
                    value.trim_end_matches(|c: char| c.is_whitespace() || "?&;#)\"'>,".contains(c));
                clean.extend([name, "=***", &value[kept.len()..]]);
            }
            _ => clean.push_str(pair),
        }
    }
}

/// Whether a header, parameter or flag of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "pass", "pwd", "sig", "auth", "credential", "cookie"]
        .iter()
        .any(|s| name.contains(s))
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = head(name, 128).to_lowercase();
    let scored = candidates.into_iter().map(|candidate| {
        (strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase()), candidate)
    });
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, c)| c)
}

/// Whether `typed` is one keystroke away from `name`.
pub fn is_slip_for(typed: &str, name: &str) -> bool {
    strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase()) == 1
}

/// Characters that move the cursor, start an escape sequence or reorder what is shown.
fn is_active(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with `spell` in the place of each character that would steer a terminal.
pub fn spell_out(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { shown.push_str(&spell(c)) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// `text` with each character that would steer a terminal spelt out, less carriage returns.
pub fn plain(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| if c == '\r' { String::new() } else { c.escape_unicode().to_string() })
}
