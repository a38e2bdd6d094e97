use std::fmt;

use indexmap::IndexSet;
use serde::Serialize;

/// One thing that a dialect did to a schema.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// How much it matters.
    pub kind: NoteKind,
    /// The field, as in `stops[].city`; empty for the whole schema.
    pub path: String,
    /// What was done, and why.
    pub message: String,
}

/// How much a [`Note`] matters, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// The same thing is said in another way.
    Rewritten,
    /// The dialect cannot say it. The model reads it in a description, and calls are checked for it.
    Described,
    /// The schema is sent without strict mode or, to Gemini, as JSON Schema.
    Fallback,
    /// Calls are not checked for it.
    Unenforced,
}

impl Note {
    pub(super) fn new(kind: NoteKind, path: &str, message: impl Into<String>) -> Self {
        Self { kind, path: path.into(), message: message.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.escape_debug())?;
        }
        f.write_str(&self.message)
    }
}

#[derive(Clone, Default)]
pub(super) struct Notes(IndexSet<Note>);

impl Notes {
    pub(super) fn push(&mut self, note: Note) {
        self.0.insert(note);
    }

    pub(super) fn add(&mut self, kind: NoteKind, path: &str, message: impl Into<String>) {
        self.push(Note::new(kind, path, message));
    }

    pub(super) fn into_vec(self) -> Vec<Note> {
        self.0.into_iter().collect()
    }
}

/// The path of a schema that stands under `keyword` in the one at `path`.
pub(super) fn path_of(path: &str, keyword: &str, name: Option<&str>) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    match (keyword, name) {
        ("properties" | "$defs", Some(name)) => format!("{path}{dot}{name}"),
        ("additionalProperties" | "patternProperties", _) => format!("{path}{dot}*"),
        ("items" | "prefixItems", _) => format!("{path}[]"),
        _ => path.into(),
    }
}
