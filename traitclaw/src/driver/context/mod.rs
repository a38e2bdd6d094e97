//! Keeping the history within the context window.
//!
//! Each change spoils the provider's prompt cache, so room is made seldom and in large steps.

mod by_hand;
mod gauge;
mod summary;

use gauge::size;
pub(super) use gauge::{Gauge, rough_tokens};
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{Event, Message};

use super::Driver;
use crate::error::Halt;

const CLEARED: &str = "[This old result was cleared to make room.]";

/// With less, nothing of the history could be kept, so it is left whole for the provider to judge.
const MIN_ROOM_BYTES: usize = 1_000;

impl Driver {
    /// Clears old results, then summarizes old turns, then shortens the newest results, until the
    /// history takes about half its room. Says whether anything was gained.
    pub(super) async fn make_room(&mut self) -> Result<bool, Halt> {
        let (tokens_before, room) = (self.gauge.tokens(), self.gauge.room());
        if room < MIN_ROOM_BYTES {
            tracing::warn!("the tools and instructions alone all but fill the context window");
            return Ok(false);
        }
        let recent = self.recent_start(room / 3);

        let old = self.results(0).take_while(|(at, _)| *at < recent);
        let cleared = old
            .filter(|(_, message)| size(message) > 4 * CLEARED.len())
            .map(|(at, _)| (at, CLEARED.into()));
        self.run.cut_results(cleared.collect());
        self.rewritten();

        let old_bytes: usize = self.run.messages()[..recent].iter().map(size).sum();
        let has_old_replies = self.run.messages()[..recent]
            .iter()
            .any(|message| matches!(message, Message::Assistant(_)));
        if self.gauge.message_bytes() > room / 5 * 3 && old_bytes > room / 5 && has_old_replies {
            self.summarize(recent, room / 6).await?;
        }

        if self.gauge.message_bytes() > room {
            let last_turn = self.run.turn_start(self.run.messages().len().saturating_sub(1));
            let (count, bytes) = self
                .results(last_turn)
                .fold((0, 0), |(count, bytes), (_, message)| (count + 1, bytes + size(message)));
            let each =
                (room / 4 * 3).saturating_sub(self.gauge.message_bytes() - bytes) / count.max(1);
            let long = self
                .results(last_turn)
                .filter(|(_, message)| size(message) > each.max(4 * CLEARED.len()));
            self.run.cut_results(
                long.map(|(at, message)| {
                    (at, shorten(&message.text(), each.max(CLEARED.len())).into())
                })
                .collect(),
            );
            self.rewritten();
        }

        let tokens_after = self.gauge.tokens();
        if tokens_after < tokens_before {
            self.gate.emit(|| Event::Compacted { tokens_before, tokens_after });
        }
        self.commit().await?;
        Ok(tokens_after < tokens_before)
    }

    /// Where the newest turns that fit in `bytes` begin. The last turn always counts among them.
    fn recent_start(&self, bytes: usize) -> usize {
        let messages = self.run.messages();
        let mut start = self.run.turn_start(messages.len().saturating_sub(1));
        let mut kept = 0;
        for (at, message) in messages.iter().enumerate().rev() {
            kept += size(message);
            if kept > bytes {
                break;
            }
            if !matches!(message, Message::Tool(_)) {
                start = start.min(at);
            }
        }
        start
    }

    fn results(&self, from: usize) -> impl Iterator<Item = (usize, &Message)> {
        self.run
            .messages()
            .iter()
            .enumerate()
            .skip(from)
            .filter(|(_, message)| matches!(message, Message::Tool(_)))
    }

    fn rewritten(&mut self) {
        self.encoded = None;
        self.gauge.recount(self.run.messages());
    }
}
