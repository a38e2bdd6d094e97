//! Decoding whose errors name the field. Only a failure pays: the path is read from its position.

use serde::de::DeserializeOwned;

use super::{SchemaSource, Setbacks};
use crate::text::head;
use crate::{ArgumentError, Memo};

/// Decodes JSON text that fits the schema of `T`, without losing any of it to an untagged enum.
/// An error starts with the path of the bad value, as a [`Schema`](super::Schema)'s does.
pub(crate) fn decode<T: DeserializeOwned>(
    text: &str,
    schema: SchemaSource,
    kept: &Memo,
) -> Result<T, ArgumentError> {
    let value = serde_json::from_str(text).map_err(|error| {
        locate(&error, text, |start| serde_json::from_str::<T>(start).is_err_and(|e| e.is_data()))
    })?;
    let setbacks = Setbacks::default();
    setbacks.listen::<T>(text, true);
    if setbacks.may_have_chosen() {
        schema.parsed(kept)?.check_variants(text, &setbacks, false)?;
    }
    Ok(value)
}

/// An error's words alone.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

fn locate(error: &serde_json::Error, text: &str, fails: impl Fn(&str) -> bool) -> ArgumentError {
    if !error.is_data() {
        return ArgumentError::new(error.to_string());
    }
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let mut read = head(text, lines.map(str::len).sum::<usize>() + error.column()).trim_end();
    // Serde may have gone past the mark after the bad value. If so, it fails without that mark too.
    while let Some(shorter) = read.strip_suffix([',', ']', '}']).filter(|shorter| fails(shorter)) {
        read = shorter.trim_end();
    }
    let message = without_position(error);
    ArgumentError::new(match path_at_end(read) {
        path if path.is_empty() => message,
        path => format!("{}: {message}", path.strip_prefix('.').unwrap_or(&path)),
    })
}

enum Step<'t> {
    Key(Option<&'t str>),
    Index(usize),
}

/// The path of the value in or after which the start of a JSON text breaks off.
fn path_at_end(text: &str) -> String {
    let (mut steps, mut string, mut bytes) = (Vec::new(), None, text.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (byte, string, steps.last_mut()) {
            (b'"', None, _) => string = Some(at + 1),
            (b'"', Some(start), step) => {
                if let Some(Step::Key(key @ None)) = step {
                    *key = Some(&text[start..at]);
                }
                string = None;
            }
            (b'\\', ..) => _ = bytes.next(),
            (_, Some(_), _) => {}
            (b'{', ..) => steps.push(Step::Key(None)),
            (b'[', ..) => steps.push(Step::Index(0)),
            (b'}' | b']', ..) => _ = steps.pop(),
            (b',', _, Some(Step::Key(key))) => *key = None,
            (b',', _, Some(Step::Index(index))) => *index += 1,
            _ => {}
        }
    }
    let steps = steps.iter().filter_map(|step| match step {
        Step::Key(key) => key.map(|key| format!(".{}", head(key, 80))),
        Step::Index(index) => Some(format!("[{index}]")),
    });
    steps.collect()
}
