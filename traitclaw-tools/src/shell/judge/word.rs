//! One word of a command, as the shell will read it.

use tree_sitter::Node;

#[derive(Debug, Clone)]
pub(super) struct Word {
    pub(super) typed: String,
    /// Without quotes and escapes, unless it is known only when the command runs.
    pub(super) value: Option<String>,
}

impl Word {
    pub(super) fn of(node: Node, source: &str) -> Self {
        Self { typed: source[node.byte_range()].into(), value: value(node, source) }
    }

    pub(super) fn split(text: &str) -> Vec<Self> {
        text.split_whitespace().map(|w| Self { typed: w.into(), value: Some(w.into()) }).collect()
    }

    /// Stands for any number of any words.
    pub(super) fn unknown() -> Self {
        Self { typed: "...".into(), value: None }
    }

    pub(super) fn text(&self) -> &str {
        self.value.as_deref().unwrap_or(&self.typed)
    }

    /// The program that this word would run, less its folder.
    pub(super) fn program(&self) -> Option<&str> {
        self.value.as_deref()?.rsplit('/').next()
    }
}

pub(super) fn as_typed(words: &[Word]) -> String {
    words.iter().map(|word| word.typed.as_str()).collect::<Vec<_>>().join(" ")
}

fn value(node: Node, source: &str) -> Option<String> {
    let (text, mut cursor) = (&source[node.byte_range()], node.walk());
    let inside_quotes = || text.get(1..text.len().checked_sub(1)?);
    match node.kind() {
        "command_name" => value(node.named_child(0)?, source),
        "concatenation" if text.contains('{') && (text.contains(',') || text.contains("..")) => {
            None
        }
        "concatenation" => node.children(&mut cursor).map(|part| value(part, source)).collect(),
        "raw_string" => inside_quotes().map(Into::into),
        "string"
            if node.named_children(&mut cursor).all(|part| part.kind() == "string_content") =>
        {
            Some(unescape(inside_quotes()?, |c| "$`\"\\\n".contains(c)))
        }
        "word" if !has_unescaped(text, &["*", "?", "["]) => Some(unescape(text, |_| true)),
        "number" if node.child_count() == 0 => Some(text.into()),
        _ => None,
    }
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && is_escapable(*next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// Whether one of `marks` is in `text` with no backslash to escape it.
pub(super) fn has_unescaped(text: &str, marks: &[&str]) -> bool {
    let mut is_escaped = false;
    text.char_indices().any(|(at, c)| {
        let is_found = !is_escaped && marks.iter().any(|mark| text[at..].starts_with(mark));
        is_escaped = !is_escaped && c == '\\';
        is_found
    })
}
