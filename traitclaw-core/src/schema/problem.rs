//! How a bad value is explained to the model.

use std::fmt;

use super::Schema;
use super::json::Json;
use super::keywords::{choices, property, type_names};
use crate::text::{head, shorten};

/// More than this many lines would bury the first, which is usually the cause of the rest.
const MAX_PROBLEMS: usize = 20;

/// Where a value is, as in `stops[2].city`.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Key(parent, _) | Self::Index(parent, _) => parent.depth() + 1,
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("(the whole input)"),
            Self::Key(Self::Root, key) => head(key, 80).escape_debug().fmt(f),
            Self::Key(parent, key) => write!(f, "{parent}.{}", head(key, 80).escape_debug()),
            Self::Index(Self::Root, index) => write!(f, "[{index}]"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Collects what is wrong, or only whether anything is.
pub(super) struct Problems {
    lines: Vec<String>,
    wanted: usize,
    count: usize,
}

impl Problems {
    pub(super) fn explained() -> Self {
        Self { lines: Vec::new(), wanted: MAX_PROBLEMS, count: 0 }
    }

    pub(super) fn unexplained() -> Self {
        Self { lines: Vec::new(), wanted: 0, count: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn wants_reasons(&self) -> bool {
        self.wanted > 0
    }

    /// Whether looking further would change nothing.
    pub(super) fn is_full(&self) -> bool {
        self.count > self.wanted
    }

    pub(super) fn add(&mut self, path: &Path<'_>, message: impl FnOnce() -> String) {
        self.count += 1;
        if self.count <= self.wanted {
            self.lines.push(format!("{path}: {}", shorten(&message(), 1000)));
        }
    }

    pub(super) fn expected(&mut self, path: &Path<'_>, got: &Json, what: impl FnOnce() -> String) {
        self.add(path, || format!("expected {}, got {}", what(), preview(got)));
    }

    pub(super) fn into_message(self) -> String {
        let more = if self.is_full() { "\n(and more)" } else { "" };
        self.lines.join("\n") + more
    }
}

fn preview(value: &Json) -> String {
    let text = value.to_string();
    crate::text::excerpt(&text, 120).into()
}

pub(super) fn join(parts: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

/// The required properties of an object's schema, each with its value where that is fixed.
pub(super) fn required_fields(node: &Json) -> Vec<String> {
    let names = node.list("required").iter().filter_map(Json::as_str);
    names
        .map(|name| match property(node, name).and_then(|(_, property)| choices(property)) {
            Some([tag]) => format!("{name} = {tag}"),
            _ => name.to_owned(),
        })
        .collect()
}

/// What `node` takes, in a few words.
pub(super) fn describe(schema: &Schema, node: &Json) -> String {
    let (mut pending, mut phrases, mut steps) = (vec![node], Vec::new(), 0..500);
    while let (Some(node), Some(_)) = (pending.pop(), steps.next()) {
        let mut branches = ["anyOf", "oneOf"].iter().flat_map(|key| node.list(key)).peekable();
        let fields = required_fields(node);
        if let Some(choices) = choices(node) {
            phrases.extend(choices.iter().map(Json::to_string));
        } else if branches.peek().is_some() {
            pending.extend(branches.rev());
        } else if !fields.is_empty() {
            phrases.push(format!("an object with {{{}}}", fields.join(", ")));
        } else if let Some(types) = node.get("type") {
            phrases.extend(type_names(types).map(with_article));
        } else {
            pending.extend(schema.target(node).or(node.list("allOf").first()));
        }
    }
    phrases.dedup();
    if phrases.is_empty() { "a value".into() } else { phrases.join(" or ") }
}

fn with_article(type_name: &str) -> String {
    match type_name {
        "null" => "null".into(),
        "integer" | "array" | "object" => format!("an {type_name}"),
        _ => format!("a {type_name}"),
    }
}
