//! The pattern in a rule such as `Bash(git status:*)` or `Bash(echo *)`.

use super::word::{Word, as_typed};

/// The pieces of text that a pattern's stars lie between.
pub(super) struct Pattern(Vec<String>);

fn single_spaced(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

impl Pattern {
    pub(super) fn new(pattern: &str) -> Self {
        let pattern = single_spaced(
            &pattern.strip_suffix(":*").map_or(pattern.into(), |start| format!("{start} *")),
        );
        let (mut pieces, mut piece, mut chars) =
            (Vec::new(), String::new(), pattern.chars().peekable());
        while let Some(c) = chars.next() {
            match chars.next_if(|next| c == '\\' && "*\\".contains(*next)) {
                None if c == '*' => pieces.push(std::mem::take(&mut piece)),
                escaped => piece.push(escaped.unwrap_or(c)),
            }
        }
        pieces.push(piece);
        Self(pieces)
    }

    /// The pattern that matches `text` alone. For no text, it is the command that does nothing.
    pub(super) fn literal(text: &str) -> String {
        if text.trim().is_empty() { ":" } else { text.trim() }
            .replace('\\', "\\\\")
            .replace('*', "\\*")
    }

    pub(super) fn matches(&self, command: &str) -> bool {
        let command = single_spaced(command);
        // `git status *` is also for `git status` alone.
        self.fits(&command) || self.fits(&format!("{command} "))
    }

    fn fits(&self, text: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0 == [text] };
        (text.strip_prefix(first.as_str()))
            .and_then(|rest| {
                middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1))
            })
            .is_some_and(|rest| rest.ends_with(last.as_str()))
    }
}

/// A pattern as a deny or ask rule reads it: in any letter case, and wherever the program lies.
pub(super) struct Restriction(Pattern);

impl Restriction {
    pub(super) fn new(pattern: &str) -> Self {
        Self(Pattern::new(&pattern.to_lowercase()))
    }

    pub(super) fn covers(&self, words: &[Word]) -> bool {
        [as_typed(words), plain(words)].iter().any(|text| self.0.matches(&text.to_lowercase()))
    }

    /// Whether the words could turn out to be a command that this covers.
    pub(super) fn may_cover(&self, words: &[Word]) -> bool {
        let pieces = &self.0.0;
        if let Some(known) = words.iter().position(|word| word.value.is_none()) {
            let start = plain(&words[..known]).to_lowercase() + " ";
            if known == 0
                || pieces[0].starts_with(&start)
                || (pieces.len() > 1 && start.starts_with(&pieces[0]))
            {
                return true;
            }
        }
        // Options may come before a subcommand, as in `git -C . push`.
        let words = &words[..words.len().min(32)];
        words.get(1).is_some_and(|word| word.text().starts_with('-'))
            && (2..words.len()).any(|at| self.covers(&[&words[..1], &words[at..]].concat()))
    }
}

fn plain(words: &[Word]) -> String {
    let program = words.first().map(|name| name.program().unwrap_or(name.text()));
    program.into_iter().chain(words.iter().skip(1).map(Word::text)).collect::<Vec<_>>().join(" ")
}
