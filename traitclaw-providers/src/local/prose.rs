//! Turns the bytes that the model writes into the parts of a reply.

use traitclaw_core::{Part, PartKind, ToolCall};

use super::dialect::Dialect;

pub(super) const THINK: &str = "<think>";
const END_THINK: &str = "</think>";

/// A piece of a reply, as it is streamed.
#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

/// What the text so far has come to.
#[derive(Debug, PartialEq)]
pub(super) enum Sign {
    GoOn,
    StopSequence,
    /// A call has begun with these bytes.
    Call(Vec<u8>),
}

pub(super) struct Prose<'a> {
    stop_sequences: &'a [String],
    /// How a call begins, if one may.
    calls: Option<Dialect>,
    thinking: bool,
    /// Bytes that may yet turn out to be a tag, a stop sequence or part of a character.
    held: Vec<u8>,
    parts: Vec<Part>,
    emit: &'a dyn Fn(Piece),
}

impl<'a> Prose<'a> {
    pub(super) fn new(
        stop_sequences: &'a [String],
        calls: Option<Dialect>,
        thinking: bool,
        emit: &'a dyn Fn(Piece),
    ) -> Self {
        Self { stop_sequences, calls, thinking, held: Vec::new(), parts: Vec::new(), emit }
    }

    pub(super) fn is_thinking(&self) -> bool {
        self.thinking
    }

    pub(super) fn push(&mut self, bytes: &[u8]) -> Sign {
        self.held.extend(bytes);
        loop {
            let watched = self.watched();
            let found = watched.iter().filter_map(|text| {
                Some((memchr::memmem::find(&self.held, text.as_bytes())?, *text))
            });
            let Some((at, text)) = found.min() else {
                self.release(self.settled(&watched));
                return Sign::GoOn;
            };
            if self.stop_sequences.iter().any(|stop| stop == text) && !self.thinking {
                self.held.truncate(at);
                return Sign::StopSequence;
            }
            let rest = self.held.split_off(at);
            self.release(self.held.trim_ascii_end().len());
            self.held.clear();
            if text != THINK && text != END_THINK {
                return Sign::Call(rest);
            }
            self.thinking = text == THINK;
            self.held.extend(&rest[text.len()..]);
        }
    }

    /// Adds bytes that are text whatever they look like.
    pub(super) fn push_verbatim(&mut self, bytes: &[u8]) {
        self.held.extend(bytes);
        self.release(whole_characters(&self.held));
    }

    pub(super) fn push_call(&mut self, call: ToolCall) {
        (self.emit)(Piece::Call(call.clone()));
        self.parts.push(call.into());
    }

    pub(super) fn finish(mut self) -> Vec<Part> {
        self.release(self.held.trim_ascii_end().len());
        self.parts
    }

    fn watched(&self) -> Vec<&'a str> {
        if self.thinking {
            return vec![END_THINK];
        }
        let no_text_yet = !self.parts.iter().any(|part| matches!(part.kind, PartKind::Text(_)));
        // A bare call is plain JSON, which later in a reply is more likely part of an answer.
        let opener = self.calls.filter(|dialect| no_text_yet || *dialect != Dialect::Bare);
        (self.stop_sequences.iter().map(String::as_str).filter(|stop| !stop.is_empty()))
            .chain(opener.map(Dialect::opener))
            .chain(self.parts.is_empty().then_some(THINK))
            .collect()
    }

    /// How many of the held bytes are surely text. White space waits to see what follows it.
    fn settled(&self, watched: &[&str]) -> usize {
        let may_begin =
            |at: &usize| watched.iter().any(|w| w.as_bytes().starts_with(&self.held[*at..]));
        let end = (0..self.held.len()).find(may_begin).unwrap_or(self.held.len());
        whole_characters(self.held[..end].trim_ascii_end())
    }

    fn release(&mut self, length: usize) {
        let bytes: Vec<u8> = self.held.drain(..length).collect();
        let text = String::from_utf8_lossy(&bytes);
        let added = match (self.parts.last_mut().map(|part| &mut part.kind), self.thinking) {
            (Some(PartKind::Text(all)), false) | (Some(PartKind::Reasoning(all)), true) => {
                all.push_str(&text);
                &text
            }
            _ if text.trim_start().is_empty() => return,
            (_, thinking) => {
                let kind = if thinking { PartKind::Reasoning } else { PartKind::Text };
                self.parts.push(kind(text.trim_start().into()).into());
                text.trim_start()
            }
        };
        if !added.is_empty() {
            (self.emit)(if self.thinking { Piece::Reasoning } else { Piece::Text }(added.into()));
        }
    }
}

/// The length of `bytes` without a character that is still missing its end.
fn whole_characters(bytes: &[u8]) -> usize {
    let last = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let unfinished = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
    bytes.len() - if unfinished { last.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Reads `text` in pieces of every size, which must all come to the same.
    fn read(text: &str, stops: &[&str], dialect: Dialect) -> (Vec<Part>, bool) {
        let stops: Vec<String> = stops.iter().map(|stop| stop.to_string()).collect();
        let mut outcomes = (1..=7).map(|size| {
            let streamed = RefCell::new(String::new());
            let emit = |piece| {
                if let Piece::Text(text) = piece {
                    streamed.borrow_mut().push_str(&text);
                }
            };
            let mut prose = Prose::new(&stops, Some(dialect), false, &emit);
            let mut signs = text.as_bytes().chunks(size).map(|bytes| prose.push(bytes));
            let called = matches!(signs.find(|sign| *sign != Sign::GoOn), Some(Sign::Call(_)));
            let parts = prose.finish();
            assert_eq!(Part::join_text(&parts), streamed.take());
            (parts, called)
        });
        let first = outcomes.next().unwrap();
        outcomes.for_each(|outcome| assert_eq!(outcome, first));
        first
    }

    #[test]
    fn characters_and_near_misses_stay_whole() {
        let text = "né 猫 a <tool b EN d";
        assert_eq!(read(text, &["END"], Dialect::Listed), (vec![Part::text(text)], false));
    }

    #[test]
    fn a_stop_sequence_is_left_out() {
        assert_eq!(read("one END two", &["", "END"], Dialect::Listed).0, [Part::text("one")]);
    }

    #[test]
    fn reasoning_then_text_then_a_call() {
        let text = "<think>\nno <tool_call> yet\n</think>\n\nLet me see.\n<tool_call>\n{";
        let reasoning = PartKind::Reasoning("no <tool_call> yet".into()).into();
        let parts = vec![reasoning, Part::text("Let me see.")];
        assert_eq!(read(text, &[], Dialect::Tagged), (parts, true));
    }

    #[test]
    fn a_bare_call_must_start_the_reply() {
        assert_eq!(read(r#"{"name": "a""#, &[], Dialect::Bare), (vec![], true));
        assert!(!read(r#"For example, {"name": "a"}"#, &[], Dialect::Bare).1);
    }
}
