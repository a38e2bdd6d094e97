//! From the text of either format to one tree.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use toon_format::ToonError;

use super::ConfigError;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The formats of a config file, which hold the same data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `traitclaw.toml`
    Toml,
    /// `traitclaw.toon`
    Toon,
}

/// A mistake in the syntax, with its line.
type SyntaxError = (Option<usize>, String);

pub(super) fn read(path: &Path) -> Result<String, ConfigError> {
    let read = || {
        let mut text = String::new();
        let file = std::fs::File::open(path)?;
        encoding_rs_io::DecodeReaderBytes::new(file)
            .take(MAX_FILE_BYTES + 1)
            .read_to_string(&mut text)?;
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other("it is over 1 MiB, the limit for a config file"));
        }
        Ok(text)
    };
    read().map_err(ConfigError::file(path))
}

impl Format {
    pub(super) fn of(path: &Path) -> Result<Self, ConfigError> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "toml" => Ok(Self::Toml),
            Some(extension) if extension == "toon" => Ok(Self::Toon),
            _ => Err(ConfigError::UnknownFormat(path.into())),
        }
    }

    pub(super) fn parse(self, text: &str) -> Result<Value, SyntaxError> {
        let parsed = match self {
            // Only the message: the crate's `Display` quotes the line, which may hold a secret.
            Self::Toml => toml::from_str(text).map_err(|error| {
                (error.span().map(|span| line_at(text, span.start)), error.message().into())
            }),
            Self::Toon => parse_toon(text),
        };
        parsed.map_err(|(line, message)| {
            let cause =
                line.and_then(|line| self.likely_cause(text.lines().nth(line.checked_sub(1)?)?));
            (line, cause.map(|cause| format!("{message} ({cause})")).unwrap_or(message))
        })
    }

    /// What a parser's message does not say of a line that looks right.
    fn likely_cause(self, line: &str) -> Option<&'static str> {
        Some(match line {
            _ if line.contains('\r') => "its lines end in CR alone; save it with LF or CRLF",
            _ if line.contains('\u{a0}') => "the line has a no-break space; type a plain one",
            _ if line.contains(['“', '”', '‘', '’']) => {
                "the line has curly quotes; type straight ones"
            }
            _ if line.starts_with("```") => "the line is a Markdown fence; remove it",
            _ if self == Self::Toon && line.contains(" #") => {
                "in TOON no comment can follow a value"
            }
            _ => return None,
        })
    }
}

fn parse_toon(text: &str) -> Result<Value, SyntaxError> {
    if let Some(at) = text.lines().position(looks_like_toml) {
        let cure = "this is TOML syntax in a TOON file; rename the file to .toml, or write `key: value` with tables as indented blocks";
        return Err((Some(at + 1), cure.into()));
    }
    toon_format::decode_default(text).map_err(|error| match error {
        ToonError::ParseError { line, message, .. } => (Some(line), message),
        error => (None, error.to_string()),
    })
}

fn looks_like_toml(line: &str) -> bool {
    let is_key = |key: &str| {
        !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-.\"".contains(c))
    };
    let line = line.split('#').next().unwrap_or_default().trim();
    let header = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    header.or(line.split_once('=').map(|(key, _)| key.trim_end())).is_some_and(is_key)
}

fn line_at(text: &str, offset: usize) -> usize {
    traitclaw_core::internal::text::head(text, offset).matches('\n').count() + 1
}

/// A word with its letter case, and `-` for `_`, taken out of account.
pub(super) fn plain_word(word: &str) -> String {
    word.trim().replace('-', "_").to_ascii_lowercase()
}

/// The entry `name`, or else one that is only written another way.
pub(super) fn named<'a, T>(
    table: &'a BTreeMap<String, T>,
    name: &str,
) -> Option<(&'a String, &'a T)> {
    table.get_key_value(name).or_else(|| table.iter().find(|(key, _)| same_word(key, name)))
}

pub(super) fn same_word(a: &str, b: &str) -> bool {
    plain_word(a) == plain_word(b)
}
