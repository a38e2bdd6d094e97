//! Most events of a stream are the one before them with other text. Comparing bytes tells so
//! several times faster than parsing does.

use super::json::Raw;

/// A longer wrapping is not worth copying.
const MAX_WRAPPING_BYTES: usize = 1024;
/// Responses numbers its events, which tells us nothing.
const COUNTER: &str = r#""sequence_number":"#;

/// What lay around the text in the last event, if that event did nothing but add its text.
#[derive(Default)]
pub(crate) struct Stencil {
    wrapping: String,
    /// Where in the wrapping the text goes.
    hole: Option<usize>,
    /// Where before that the counter's digits go.
    counter: Option<usize>,
}

impl Stencil {
    /// Remembers `event`, of which `text` is a part.
    pub(crate) fn cut(&mut self, event: &str, text: Raw<'_>) {
        self.cut_around(event, text, |_| None);
    }

    /// The same, for events that are numbered.
    pub(crate) fn cut_counted(&mut self, event: &str, text: Raw<'_>) {
        self.cut_around(event, text, |before| Some(before.find(COUNTER)? + COUNTER.len()));
    }

    fn cut_around(
        &mut self,
        event: &str,
        text: Raw<'_>,
        find_counter: impl Fn(&str) -> Option<usize>,
    ) {
        let around = || {
            let text = text.json().filter(|json| json.starts_with('"'))?;
            let start = text.as_ptr().addr().checked_sub(event.as_ptr().addr())?;
            let (before, rest) = unpadded(event)?.split_at_checked(start)?;
            let after = rest.get(text.len()..)?;
            (before.len() + after.len() <= MAX_WRAPPING_BYTES).then_some([before, after])
        };
        self.hole = around().map(|[before, after]| {
            self.counter = find_counter(before).filter(|at| after_number(&before[*at..]).is_some());
            let (start, rest) = before.split_at(self.counter.unwrap_or(before.len()));
            self.wrapping.clear();
            self.wrapping.extend([start, after_number(rest).unwrap_or(rest), after]);
            self.wrapping.len() - after.len()
        });
    }

    /// The text of `event`, if it is otherwise the last one. Any other event ends the stencil.
    pub(crate) fn fill<'e>(&mut self, event: &'e str) -> Option<Raw<'e>> {
        let hole = self.hole.take()?;
        let (before, after) = self.wrapping.split_at(hole);
        let (before, event) = match self.counter {
            Some(at) => (&before[at..], after_number(event.strip_prefix(&before[..at])?)?),
            None => (before, event),
        };
        let inside = unpadded(event)?.strip_prefix(before)?.strip_suffix(after)?;
        let text = serde_json::from_str(inside).ok().filter(|_| inside.starts_with('"'))?;
        self.hole = Some(hole);
        Some(text)
    }
}

fn after_number(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.len() < text.len()).then_some(rest)
}

/// An object without its last brace, or the filler that hides the length of its text from an
/// eavesdropper: spaces from Anthropic, a field from OpenAI.
fn unpadded(event: &str) -> Option<&str> {
    let fields = event.strip_suffix('}')?.trim_end_matches(' ');
    let without_filler = || {
        let start = fields.strip_suffix('"')?.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        start.strip_suffix(r#","obfuscation":""#)
    };
    Some(without_filler().unwrap_or(fields))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(first: &str) -> Stencil {
        let mut stencil = Stencil::default();
        stencil.cut(first, serde_json::from_str::<Raw<'_>>(first).unwrap().get("text"));
        stencil
    }

    #[test]
    fn other_text_and_other_filler_fit() {
        let mut stencil = after(r#"{"text":"a","end":null,"obfuscation":"x1"}"#);
        for (event, text) in [
            (r#"{"text":"\"é\n","end":null,"obfuscation":""}"#, "\"é\n"),
            (r#"{"text":"","end":null   }"#, ""),
        ] {
            assert_eq!(stencil.fill(event).map(Raw::text).as_deref(), Some(text));
        }
    }

    #[test]
    fn only_the_counter_may_count() {
        let first = r#"{"sequence_number":9,"index":0,"text":"a"}"#;
        for (event, text) in [
            (r#"{"sequence_number":10,"index":0,"text":"b"}"#, Some("b")),
            (r#"{"sequence_number":10,"index":1,"text":"b"}"#, None),
            (r#"{"sequence_number":,"index":0,"text":"b"}"#, None),
            (r#"{"sequence_number":10,"error":1,"index":0,"text":"b"}"#, None),
        ] {
            let mut stencil = Stencil::default();
            stencil.cut_counted(first, serde_json::from_str::<Raw<'_>>(first).unwrap().get("text"));
            assert_eq!(stencil.fill(event).map(Raw::word), text, "{event}");
        }
    }

    #[test]
    fn any_other_difference_is_left_to_the_parser() {
        let first = r#"{"text":"a","end":null}"#;
        for event in [
            r#"{"text":"a","end":"stop"}"#,
            r#"{"text":"a","error":"b","end":null}"#,
            r#"{"text":null,"end":null}"#,
            r#"{"text":["a"],"end":null}"#,
            r#"{"text":"\q","end":null}"#,
            r#"{"text":"a\","end":null}"#,
            r#"{"text":"a","end":null"#,
            r#"{"text":"a","end":null,"obfuscation":"x","error":"y"}"#,
        ] {
            let mut stencil = after(first);
            assert!(stencil.fill(event).is_none(), "{event}");
            assert!(stencil.fill(first).is_none(), "the stencil outlived {event}");
        }
    }
}
