//! Append-only text of any length, as a workflow holds it.

use serde::{Deserialize, Serialize};

/// Most text in one piece. Escaped, it may double, and Temporal refuses a payload over 2 MB.
pub(crate) const PIECE_BYTES: usize = 512 << 10;
/// Most text that a workflow hands to its next execution.
const CARRIED_BYTES: usize = 128 << 10;

/// A stretch of text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Piece {
    Text(String),
    /// Held by the shelf with this workflow id.
    Shelved {
        id: String,
        bytes: usize,
    },
}

impl Piece {
    fn len(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Shelved { bytes, .. } => *bytes,
        }
    }
}

/// Positions in it count bytes, so they stay the same when text moves to a shelf.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Log {
    pieces: Vec<Piece>,
    length: usize,
}

impl Log {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn append(&mut self, mut pieces: Vec<Piece>) {
        self.length += pieces.iter().map(Piece::len).sum::<usize>();
        self.pieces.append(&mut pieces);
    }

    /// Gives up its pieces, and keeps its length. Returns those from the one that holds the byte
    /// `from` on, and how far into that one the byte is.
    pub(crate) fn drain_from(&mut self, from: usize) -> (usize, Vec<Piece>) {
        let (mut start, mut first) = (self.length, self.pieces.len());
        while start > from && first > 0 {
            first -= 1;
            start -= self.pieces[first].len();
        }
        (from.saturating_sub(start), std::mem::take(&mut self.pieces).split_off(first))
    }

    /// The longest text and its place, if the log is too heavy to hand on. Neighbours are joined first.
    pub(crate) fn excess(&mut self) -> Option<(usize, String)> {
        self.pieces.dedup_by(|next, last| match (last, next) {
            (Piece::Text(last), Piece::Text(next)) if last.len() + next.len() <= PIECE_BYTES => {
                last.push_str(next);
                true
            }
            _ => false,
        });
        let texts = self.pieces.iter().enumerate().filter_map(|(at, piece)| match piece {
            Piece::Text(text) => Some((at, text)),
            Piece::Shelved { .. } => None,
        });
        let too_heavy = texts.clone().map(|(_, text)| text.len()).sum::<usize>() > CARRIED_BYTES;
        let (at, text) = texts.max_by_key(|(_, text)| text.len()).filter(|_| too_heavy)?;
        Some((at, text.clone()))
    }

    /// Puts pieces of the same text in the place of one.
    pub(crate) fn replace(&mut self, at: usize, pieces: Vec<Piece>) {
        self.pieces.splice(at..=at, pieces);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_of(count: usize, bytes: usize) -> Log {
        let mut log = Log::default();
        log.append(vec![Piece::Text("x".repeat(bytes)); count]);
        log
    }

    #[test]
    fn draining_starts_at_the_piece_that_holds_the_position_and_keeps_the_length() {
        let mut log = log_of(20, 100);
        let (offset, pieces) = log.drain_from(250);
        assert_eq!((offset, pieces.len(), log.len()), (50, 18, 2000));
        log.append(vec![Piece::Text("more".into())]);
        assert_eq!(log.drain_from(2000), (0, vec![Piece::Text("more".into())]));
    }

    #[test]
    fn shelving_the_excess_keeps_every_position() {
        let mut log = log_of(21, 100_000);
        while let Some((at, text)) = log.excess() {
            assert!(text.len() <= PIECE_BYTES);
            log.replace(at, vec![Piece::Shelved { id: at.to_string(), bytes: text.len() }]);
        }
        assert_eq!(log.pieces.iter().map(Piece::len).sum::<usize>(), log.len());
        assert_eq!((log.pieces.len(), log.drain_from(2_000_001).0), (5, 1));
    }
}
