//! Text made at compile time. A schema is written twice: once to count its bytes, then for real.

use super::{MakeSchema, Notes, Shape};

/// What a first pass over a shape finds.
#[derive(Clone, Copy)]
pub struct Survey {
    /// The length of its schema in bytes.
    pub len: usize,
    /// A field's name, and what is wrong with it.
    mistake: Option<(&'static str, &'static str)>,
    /// The schema says something that decoding alone does not enforce.
    pub(crate) needs_validation: bool,
    /// Part of it has a constraint from an attribute.
    pub(super) constrained: bool,
    /// It has a struct or enum below the root, which serde would take in a second form.
    pub(crate) nested: bool,
    /// Part of it is known only at run time.
    pub(crate) foreign: bool,
    /// It has an untagged enum.
    pub(crate) untagged: bool,
    /// For some field, `null` may differ from leaving it out.
    pub(crate) null_matters: bool,
    /// It does not describe what the type serializes to.
    pub(crate) input_only: bool,
}

impl Survey {
    /// Surveys a shape.
    pub const fn of(shape: &Shape) -> Self {
        let mut out = Writer::new(&mut [], &[]);
        out.root(shape);
        out.survey
    }

    /// The words for a mistake that the macro could not see, padded with spaces. The caller panics
    /// with them, so that the error is at the user's type and has no backtrace.
    pub const fn mistake(&self) -> Option<[u8; 1024]> {
        let Some((field, problem)) = self.mistake else { return None };
        let mut words = [b' '; 1024];
        let mut out = Writer::new(&mut words, &[]);
        out.push(field);
        out.byte(b' ');
        out.push(problem);
        Some(words)
    }
}

/// The schema of `shape`. `N` is the length that its [`Survey`] found.
pub const fn render<const N: usize>(shape: &Shape) -> [u8; N] {
    let mut bytes = [0; N];
    Writer::new(&mut bytes, &[]).root(shape);
    bytes
}

/// What was rendered, as a string.
pub const fn text(bytes: &[u8]) -> &str {
    match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => panic!("a schema is made of whole strings"),
    }
}

/// A place in a schema that only schemars can fill.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub(super) make: MakeSchema,
    pub(super) notes: Notes,
    pub(super) nullable: bool,
    pub(super) flattened: bool,
}

/// Whom a schema is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    Model,
    /// The check of which variants serde took: see `Schema::check_variants`.
    Decoder,
}

pub(super) struct Writer<'a> {
    pub(super) view: View,
    /// Empty when only counting.
    bytes: &'a mut [u8],
    counting: bool,
    /// The schemas for the first gaps.
    fills: &'a [String],
    pub(super) unfilled: Option<Gap>,
    pub(super) survey: Survey,
    /// The name of the property last begun.
    pub(super) property: &'static str,
    /// Whether the object or list being written has a member yet.
    started: bool,
}

impl<'a> Writer<'a> {
    pub(super) const fn new(bytes: &'a mut [u8], fills: &'a [String]) -> Self {
        let survey = Survey {
            len: 0,
            mistake: None,
            needs_validation: false,
            constrained: false,
            nested: false,
            foreign: false,
            untagged: false,
            null_matters: false,
            input_only: false,
        };
        Self {
            view: View::Model,
            counting: bytes.is_empty(),
            bytes,
            fills,
            unfilled: None,
            survey,
            property: "this tool",
            started: false,
        }
    }

    pub(super) const fn refuse(&mut self, field: &'static str, problem: &'static str) {
        self.survey.mistake = Some((field, problem));
    }

    pub(super) const fn push(&mut self, text: &str) {
        let text = text.as_bytes();
        if !self.counting {
            let (_, free) = self.bytes.split_at_mut(self.survey.len);
            free.split_at_mut(text.len()).0.copy_from_slice(text);
        }
        self.survey.len += text.len();
    }

    pub(super) const fn byte(&mut self, byte: u8) {
        if !self.counting {
            self.bytes[self.survey.len] = byte;
        }
        self.survey.len += 1;
    }

    pub(super) const fn escaped(&mut self, text: &str) {
        let mut rest = text.trim_ascii().as_bytes();
        while let [byte, tail @ ..] = rest {
            match *byte {
                b'"' => self.push(r#"\""#),
                b'\\' => self.push(r"\\"),
                b'\n' => self.push(r"\n"),
                b'\r' => {}
                ..b' ' => self.byte(b' '),
                byte => self.byte(byte),
            }
            rest = tail;
        }
    }

    /// Writes the comma that comes before every member but the first.
    pub(super) const fn next(&mut self) {
        if self.started {
            self.byte(b',');
        }
        self.started = true;
    }

    pub(super) const fn member(&mut self, text: &str) {
        self.next();
        self.push(text);
    }

    pub(super) const fn open(&mut self, bracket: u8) {
        self.byte(bracket);
        self.started = false;
    }

    pub(super) const fn close(&mut self, bracket: u8) {
        self.byte(bracket);
        self.started = true;
    }

    /// Takes back the closing brace of the schema that began at `start`, to add a keyword.
    pub(super) const fn reopen(&mut self, start: usize) {
        self.survey.len -= 1;
        self.started = self.survey.len > start + 1;
    }

    /// Writes the schema for a gap, if there is one yet.
    pub(super) const fn fill(&mut self, gap: Gap) -> bool {
        self.survey.foreign = true;
        self.survey.needs_validation = true;
        if let [fill, rest @ ..] = self.fills {
            self.fills = rest;
            self.push(fill.as_str());
            self.started = true;
            return true;
        }
        if self.unfilled.is_none() {
            self.unfilled = Some(gap);
        }
        false
    }
}
