//! The ids under which calls go back to a provider.

use std::collections::HashSet;

use traitclaw_core::{ToolCall, ToolResult};

use crate::fingerprint::fingerprint;

/// Gives a call another id where its own is taken or breaks the provider's rule, and gives its
/// result the same one. The same history always gets the same ids.
#[derive(Default)]
pub(crate) struct CallIds {
    /// Two ids with one fingerprint cost no more than a needless new id.
    taken: HashSet<u64>,
    made: u64,
    /// Ids by the call's place in the last turn, which is also its result's.
    given: Vec<(usize, String)>,
    calls: usize,
    results: usize,
}

impl CallIds {
    pub(crate) fn next_turn(&mut self) {
        self.given.clear();
        (self.calls, self.results) = (0, 0);
    }

    /// The id to send for the turn's next call. `legal` says whether the provider takes its own.
    pub(crate) fn call<'a>(&'a mut self, call: &'a ToolCall, legal: bool) -> &'a str {
        if legal && !call.id.is_empty() && self.taken.insert(fingerprint(&call.id)) {
            self.note(None);
            return &call.id;
        }
        let id = loop {
            self.made += 1;
            // Nine letters and digits suit every provider; Mistral takes nothing else.
            let id = format!("tc{:07}", self.made);
            if self.taken.insert(fingerprint(&id)) {
                break id;
            }
        };
        self.note(Some(id));
        &self.given[self.given.len() - 1].1
    }

    /// Counts the turn's next call, with the id that its result must be given, if any.
    pub(crate) fn note(&mut self, id: Option<String>) {
        self.given.extend(id.map(|id| (self.calls, id)));
        self.calls += 1;
    }

    /// What was noted for the call that the next result answers.
    pub(crate) fn noted(&mut self) -> Option<&str> {
        let at = self.given.binary_search_by_key(&self.results, |(place, _)| *place);
        self.results += 1;
        Some(&self.given[at.ok()?].1)
    }

    /// The id to send for the turn's next result.
    pub(crate) fn result<'a>(&'a mut self, result: &'a ToolResult) -> &'a str {
        self.noted().unwrap_or(&result.call_id)
    }
}
