//! Finding and replacing text, whatever line endings the file has.

use memchr::memmem;
use traitclaw_core::ToolError;

use super::MAX_WHOLE_BYTES;
use super::change::Change;
use crate::format::text::{TextFile, usual_ending, with_ending};
use crate::workspace::Place;

pub(super) struct Replacement {
    pub(super) old: String,
    pub(super) new: String,
    pub(super) all: bool,
}

#[derive(Debug, thiserror::Error)]
enum ReplaceError {
    #[error("`old_string` is empty. Give the text to replace, or use Write for a new file.")]
    Empty,
    #[error("`old_string` and `new_string` are the same, so there is nothing to change.")]
    Same,
    #[error("`old_string` was not found in the file. {0}")]
    Missing(String),
    #[error(
        "`old_string` is ambiguous: it occurs {count} times, first on lines {lines:?}. Add text \
         around it to make it unique, or set `replace_all`."
    )]
    Ambiguous { count: usize, lines: Vec<usize> },
    #[error(
        "The file is not UTF-8, so only ASCII text can be added to it without mixing encodings."
    )]
    NotUtf8,
    #[error("The file would grow past the limit of {MAX_WHOLE_BYTES} bytes.")]
    TooLarge,
}

impl Change for Replacement {
    fn apply(&self, place: &Place, old: Option<&TextFile>) -> Result<(Vec<u8>, String), ToolError> {
        let (text, count) = self.replace(old.map_or(&[], |file| &file.text))?;
        let plural = if count == 1 { "" } else { "s" };
        Ok((text, format!("Replaced {count} occurrence{plural} in {place}.")))
    }
}

impl Replacement {
    fn replace(&self, text: &[u8]) -> Result<(Vec<u8>, usize), ReplaceError> {
        if self.old.is_empty() {
            return Err(ReplaceError::Empty);
        }
        if self.old == self.new {
            return Err(ReplaceError::Same);
        }
        if !self.new.is_ascii()
            && text.utf8_chunks().all(|part| part.valid().is_ascii())
            && !text.is_ascii()
        {
            return Err(ReplaceError::NotUtf8);
        }
        // A call that spells out the line endings is taken at its word.
        let is_literal =
            self.old.contains('\r') && memmem::find(text, self.old.as_bytes()).is_some();
        let view = if is_literal { View::literal(text) } else { View::with_lf(text) };
        let [old, new] = [&self.old, &self.new].map(|typed| {
            let has_other_endings = !is_literal && self.old.contains('\r');
            if has_other_endings { typed.replace("\r\n", "\n") } else { typed.clone() }
        });
        let starts = self.find(&view.text, &old)?;
        if text.len() + starts.len().saturating_mul(new.len()) > MAX_WHOLE_BYTES as usize {
            return Err(ReplaceError::TooLarge);
        }
        // What both strings share stays as it is on disk, mixed line endings included.
        let before = shared_length(old.chars(), new.chars());
        let after = shared_length(old[before..].chars().rev(), new[before..].chars().rev());
        let inserted = &new[before..new.len() - after];
        let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
        for start in &starts {
            result.extend(&text[copied..view.on_disk(start + before)]);
            result.extend(with_ending(inserted, view.ending_near(start + before)).bytes());
            copied = view.on_disk(start + old.len() - after);
        }
        result.extend(&text[copied..]);
        Ok((result, starts.len()))
    }

    fn find(&self, text: &[u8], old: &str) -> Result<Vec<usize>, ReplaceError> {
        let mut starts: Vec<_> = memmem::find_iter(text, old).collect();
        match starts[..] {
            [] => return Err(ReplaceError::Missing(hint(text, old))),
            _ if self.all => return Ok(starts),
            // A second occurrence may overlap the first.
            [only] => starts
                .extend(memmem::find(&text[only + 1..], old.as_bytes()).map(|at| only + 1 + at)),
            _ => {}
        }
        if starts.len() == 1 {
            return Ok(starts);
        }
        let line = |&start: &usize| 1 + memchr::memchr_iter(b'\n', &text[..start]).count();
        Err(ReplaceError::Ambiguous {
            count: starts.len(),
            lines: starts.iter().take(5).map(line).collect(),
        })
    }
}

fn shared_length(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

fn hint(text: &[u8], old: &str) -> String {
    if str::from_utf8(text).is_err() && !old.is_ascii() {
        return "The file is not UTF-8, so match only its ASCII text.".into();
    }
    let first = old.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or(old);
    match text.split(|byte| *byte == b'\n').position(|line| line.trim_ascii() == first.as_bytes()) {
        Some(index) => format!(
            "Its first line is like line {}, so check the indentation and the lines after it.",
            index + 1
        ),
        None => "Copy it exactly from what Read shows, without the line numbers.".into(),
    }
}

/// The text as a model sees it.
struct View {
    text: Vec<u8>,
    /// Where `text` has a `\n` that stands for `\r\n`.
    crlf_at: Vec<usize>,
    /// Where `text` has any `\n`.
    ends_at: Vec<usize>,
    /// What the other `\n`s stand for.
    plain_ending: &'static str,
}

impl View {
    fn literal(text: &[u8]) -> Self {
        Self { text: text.into(), crlf_at: Vec::new(), ends_at: Vec::new(), plain_ending: "\n" }
    }

    fn with_lf(on_disk: &[u8]) -> Self {
        if usual_ending(on_disk) == "\r" {
            let text =
                on_disk.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
            return Self { text, plain_ending: "\r", ..Self::literal(&[]) };
        }
        let (mut view, mut copied) = (Self::literal(&[]), 0);
        for at in memmem::find_iter(on_disk, "\r\n") {
            view.text.extend(&on_disk[copied..at]);
            view.crlf_at.push(view.text.len());
            copied = at + 1;
        }
        view.text.extend(&on_disk[copied..]);
        if !view.crlf_at.is_empty() {
            view.ends_at = memchr::memchr_iter(b'\n', &view.text).collect();
        }
        view
    }

    fn on_disk(&self, at: usize) -> usize {
        at + self.crlf_at.partition_point(|&crlf| crlf < at)
    }

    /// The ending of the line that holds `at`, or of the line before it where it has none.
    fn ending_near(&self, at: usize) -> &'static str {
        let end =
            self.ends_at.get(self.ends_at.partition_point(|&end| end < at)).or(self.ends_at.last());
        if end.is_some_and(|end| self.crlf_at.binary_search(end).is_ok()) {
            "\r\n"
        } else {
            self.plain_ending
        }
    }
}
