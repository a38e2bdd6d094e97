use std::collections::HashSet;

use super::Run;
use crate::{Invocation, ToolCall};

impl Run {
    /// Gives the calls of the next reply their places, for a driver that starts them early.
    pub fn next_places(&self) -> Places {
        Places { turn: self.replies, count: 0, first_id: String::new(), later_ids: HashSet::new() }
    }
}

/// Gives each call of one reply, in order, its position and an id that no other in it has.
#[derive(Debug, Clone)]
pub struct Places {
    turn: u64,
    count: usize,
    // Apart from the rest, since most replies have one call and need no table.
    first_id: String,
    later_ids: HashSet<String>,
}

impl Places {
    /// The next call in its place.
    pub fn place(&mut self, mut call: ToolCall) -> Invocation {
        let index = self.count;
        self.name(&mut call);
        Invocation { call, turn: self.turn, index, decided: None }
    }

    pub(super) fn name(&mut self, call: &mut ToolCall) {
        while call.id.is_empty() || call.id == self.first_id || self.later_ids.contains(&call.id) {
            call.id = format!(
                "{}_{}_{}",
                if call.id.is_empty() { "call" } else { &call.id },
                self.turn,
                self.count
            );
        }
        if self.count == 0 {
            self.first_id.clone_from(&call.id);
        } else {
            self.later_ids.insert(call.id.clone());
        }
        self.count += 1;
    }
}
