//! Keeping what a hook refused from the model.

use super::Run;
use crate::{Entry, Message};

impl Run {
    /// Takes the user's messages that no reply has followed out of the history, because a hook
    /// refused them. [Resuming](Self::resume) puts them to the hooks again; a new prompt drops them.
    pub fn withdraw(&mut self) {
        let first = self.since_prompt.prompt + usize::from(self.since_prompt.turns > 0);
        let later = self.messages.iter().skip(first).rev();
        let messages = later.take_while(|message| matches!(message, Message::User(_))).count();
        if messages > 0 {
            self.record(Entry::Withdrawn { messages });
        }
    }

    /// Whether messages are [withdrawn](Self::withdraw).
    pub fn has_withdrawn(&self) -> bool {
        self.since_prompt.refused.as_ref().is_some_and(|messages| !messages.is_empty())
    }

    /// For a run that was resumed after a refusal, and did not get as far as a reply.
    pub(super) fn withdraw_again(&mut self) {
        if self.since_prompt.refused.as_ref().is_some_and(Vec::is_empty) {
            self.withdraw();
        }
    }

    pub(super) fn apply_withdrawal(&mut self, count: usize) {
        let withdrawn = self.messages.split_off(self.messages.len().saturating_sub(count));
        self.since_prompt.refused = Some(withdrawn);
    }
}
