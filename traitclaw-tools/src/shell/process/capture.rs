//! A command's output, held in bounded memory.

use std::fmt;

use traitclaw_core::internal::text;

/// The start and the end of some text, and a count of what lay between.
#[derive(Debug)]
pub(crate) struct Capture {
    head: String,
    left_out: usize,
    tail: String,
    half: usize,
}

impl Capture {
    /// Keeps about `limit` bytes.
    pub(crate) fn new(limit: usize) -> Self {
        Self { head: String::new(), left_out: 0, tail: String::new(), half: limit / 2 }
    }

    pub(crate) fn push(&mut self, mut more: &str) {
        if self.tail.is_empty() && self.left_out == 0 {
            let fits = text::head(more, self.half - self.head.len());
            self.head.push_str(fits);
            more = &more[fits.len()..];
        }
        self.tail.push_str(more);
        // Trimming only at twice the size keeps the copying linear.
        if self.tail.len() > self.half.saturating_mul(2) {
            let excess = self.tail.len() - self.kept_tail().len();
            self.tail.drain(..excess);
            self.left_out += excess;
        }
    }

    /// Adds text that came after this.
    pub(crate) fn append(&mut self, later: &Self) {
        self.push(&later.head);
        if later.left_out > 0 {
            self.left_out += self.tail.len() + later.left_out;
            self.tail.clear();
        }
        self.push(&later.tail);
    }

    /// Hands over what is held, and starts afresh.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.half * 2))
    }

    fn kept_tail(&self) -> &str {
        text::tail(&self.tail, self.half)
    }
}

impl fmt::Display for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, tail) = (&self.head, self.kept_tail());
        match self.left_out + self.tail.len() - tail.len() {
            0 => write!(f, "{head}{tail}"),
            left_out => write!(f, "{head}\n[... {left_out} bytes left out ...]\n{tail}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f22_every_byte_is_kept_or_counted_however_the_text_arrives() {
        let piece = "aé雪🙂";
        for limit in 0..120 {
            for pieces_per_take in [1, 3, 20, 60] {
                let (mut all, mut unread) = (Capture::new(limit), Capture::new(limit));
                for n in 1..=60 {
                    unread.push(piece);
                    if n % pieces_per_take == 0 {
                        all.append(&unread.take());
                    }
                }
                let (shown, whole) = (all.to_string(), piece.repeat(60));
                let (head, rest) = shown.split_once("\n[... ").unwrap();
                let (count, tail) = rest.split_once(" bytes left out ...]\n").unwrap();
                assert!(whole.starts_with(head) && whole.ends_with(tail));
                assert!(head.len() + tail.len() <= limit);
                assert_eq!(head.len() + count.parse::<usize>().unwrap() + tail.len(), whole.len());
            }
        }
    }
}
