//! Keeping the history within the context window.
//!
//! Each change spoils the provider's prompt cache, so room is made seldom and in large steps.

mod by_hand;
mod gauge;
mod summary;

use gauge::size;
pub(super) use gauge::{Gauge, rough_tokens};
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{Event, Message, Run, Stop};

use super::Driver;
use crate::error::Halt;

const CLEARED: &str = "[This old result was cleared to make room.]";

/// With less, nothing of the history could be kept, so it is left whole for the provider to judge.
const MIN_ROOM_BYTES: usize = 1_000;

/// How it is known that room is needed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pressure {
    /// By the gauge.
    Estimated,
    /// The provider found the request too long.
    Refused,
}

impl Driver {
    /// Clears old results, then summarizes old turns, then shortens the newest results, until the
    /// history takes about half its room. Says whether anything was gained.
    pub(super) async fn make_room(&mut self, pressure: Pressure) -> Result<bool, Halt> {
        let (tokens_before, room) = (self.gauge.tokens(), self.gauge.room());
        let may_fit = pressure == Pressure::Estimated
            && self.gauge.history_bytes() <= self.gauge.window_bytes().max(MIN_ROOM_BYTES);
        if room < MIN_ROOM_BYTES && may_fit {
            tracing::warn!(
                "the tools, instructions and prompt alone all but fill the context window"
            );
            return Ok(false);
        }
        let room = room.max(MIN_ROOM_BYTES);
        let recent = self.recent_start(room / 3);

        let old = self.results(0).take_while(|(at, _)| *at < recent);
        let cleared = old
            .filter(|(_, message)| size(message) > 4 * CLEARED.len())
            .map(|(at, _)| (at, CLEARED.into()));
        self.run.cut_results(cleared.collect());
        self.rewritten();

        // A summary costs a request, so it must free enough for the next one to be turns away.
        let least_gain = if pressure == Pressure::Refused { 0 } else { room / 4 };
        let worth_it = self.summary_gain(recent, room / 6) > least_gain;
        if self.gauge.history_bytes() > room / 5 * 3 && worth_it {
            self.summarize(recent, room / 6).await.inspect_err(|halt| {
                if halt.stop == Stop::Blocked {
                    self.run.withdraw();
                }
            })?;
        }

        if self.gauge.history_bytes() > room {
            let last_turn = self.run.turn_start(self.run.messages().len().saturating_sub(1));
            let (count, bytes) = self
                .results(last_turn)
                .fold((0, 0), |(count, bytes), (_, message)| (count + 1, bytes + size(message)));
            let each =
                (room / 4 * 3).saturating_sub(self.gauge.history_bytes() - bytes) / count.max(1);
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

    /// How many bytes a summary of `bytes` would free, in the place of the first `count` messages.
    fn summary_gain(&self, count: usize, bytes: usize) -> usize {
        let old = &self.run.messages()[..count];
        if !old.iter().any(|message| matches!(message, Message::Assistant(_))) {
            return 0;
        }
        let removed: usize =
            old.iter().filter(|message| !is_prompt(&self.run, message)).map(size).sum();
        removed.saturating_sub(bytes + summary::HEADING.len())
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

/// Whether `message`, one of the run's own, is the prompt that no summary replaces.
fn is_prompt(run: &Run, message: &Message) -> bool {
    run.last_prompt().is_some_and(|prompt| std::ptr::eq(prompt, message))
}
