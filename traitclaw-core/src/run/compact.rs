//! The two ways in which a history is made shorter. Neither parts a call from its result.

use super::Run;
use crate::{Entry, Message};

impl Run {
    /// Replaces results, named by their place in [`messages`](Self::messages), with shorter texts.
    pub fn cut_results(&mut self, results: Vec<(usize, String)>) {
        if !results.is_empty() {
            self.record(Entry::ResultsCut(results));
        }
    }

    /// Replaces the first `messages` with a summary, but for the prompt and the newest user's
    /// message. A count that falls within a turn is rounded down. [Pinned](crate::Conversation::pin)
    /// notes are added to the summary.
    pub fn summarize(&mut self, messages: usize, mut summary: String) {
        for note in self.conversation().pinned() {
            summary.extend(["\n\n", &note]);
        }
        let most = self.messages.len() - usize::from(!self.open.is_empty());
        let messages = self.turn_start(messages.min(most));
        self.record(Entry::Summarized { messages, summary });
    }

    /// The place at or before `at` where the history can be split.
    pub fn turn_start(&self, at: usize) -> usize {
        (0..=at).rfind(|&at| !matches!(self.messages.get(at), Some(Message::Tool(_)))).unwrap_or(0)
    }

    pub(super) fn apply_cuts(&mut self, results: Vec<(usize, String)>) {
        self.keep_calls_before(results.iter().map(|(at, _)| *at).max().unwrap_or(0));
        for (at, text) in results {
            if let Some(Message::Tool(result)) = self.messages.get_mut(at) {
                result.content = vec![text.into()];
            }
        }
    }

    pub(super) fn apply_summary(&mut self, count: usize, summary: String) {
        let count = count.min(self.messages.len());
        self.keep_calls_before(count);
        let newest_user =
            self.messages.iter().rposition(|message| matches!(message, Message::User(_)));
        let prompt = self.since_prompt.prompt;
        let old = self.messages.drain(..count).enumerate();
        let stays = |at: usize, message: &Message| {
            matches!(message, Message::User(_)) && (at == prompt || Some(at) == newest_user)
        };
        let mut start = vec![Message::user(summary)];
        start.extend(old.filter(|(at, message)| stays(*at, message)).map(|(_, message)| message));
        let moved = |at: usize| at - count + start.len();
        self.since_prompt.prompt = if prompt < count { 1 } else { moved(prompt) };
        self.since_prompt.calls_from = moved(self.since_prompt.calls_from);
        self.messages.splice(..0, start);
    }

    /// Keeps the output's record of calls whole, whatever becomes of the messages before `end`.
    fn keep_calls_before(&mut self, end: usize) {
        let mut calls = self.calls_before(end);
        self.since_prompt.earlier_calls.append(&mut calls);
        self.since_prompt.calls_from = self.since_prompt.calls_from.max(end);
    }
}
