//! Decoding whose errors name the field. Only a failure pays: the path is read from its position.

use serde::de::DeserializeOwned;

use crate::ArgumentError;
use crate::text::head;

/// Decodes JSON text. An error starts with the path of the bad value, as a [`Schema`]'s does.
///
/// ```
/// let error = traitclaw_core::schema::decode::<Vec<std::net::IpAddr>>(r#"["::1", "home"]"#);
/// assert_eq!(error.unwrap_err().to_string(), "[1]: invalid IP address syntax");
/// ```
///
/// [`Schema`]: super::Schema
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, ArgumentError> {
    serde_json::from_str(text).map_err(|error| {
        locate(&error, text, |start| serde_json::from_str::<T>(start).is_err_and(|e| e.is_data()))
    })
}

fn locate(error: &serde_json::Error, text: &str, fails: impl Fn(&str) -> bool) -> ArgumentError {
    let message = error.to_string();
    if !error.is_data() {
        return ArgumentError::new(message);
    }
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let mut read = head(text, lines.map(str::len).sum::<usize>() + error.column()).trim_end();
    // Serde may have gone past the mark after the bad value. If so, it fails without that mark too.
    while let Some(shorter) = read.strip_suffix([',', ']', '}']).filter(|shorter| fails(shorter)) {
        read = shorter.trim_end();
    }
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = message.trim_end_matches(&position);
    ArgumentError::new(match path_at_end(read) {
        path if path.is_empty() => message.into(),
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
