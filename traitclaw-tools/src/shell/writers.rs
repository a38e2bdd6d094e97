//! The running programs that can change things, for a conversation that turns read-only.

use std::sync::{Arc, Mutex, Weak};

use traitclaw_core::internal::lock;
use traitclaw_core::{Conversation, ToolContext};

use super::process::{Process, Tether};

/// Those of one conversation and of its sub-agents.
#[derive(Default)]
pub(crate) struct Writers(Mutex<Vec<Weak<Tether>>>);

impl Writers {
    pub(super) fn add(process: &Process, cx: &ToolContext) {
        for gate in cx.gate().lineage() {
            let writers = gate.conversation.live::<Self>();
            let mut writers = lock(&writers.0);
            writers.retain(|writer| writer.strong_count() > 0);
            writers.push(Arc::downgrade(&process.tether));
        }
    }

    /// Stops them with this note, and says how many there were. This blocks.
    pub(crate) fn stop(conversation: &Conversation, note: &str) -> usize {
        let all = std::mem::take(&mut *lock(&conversation.live::<Self>().0));
        let mut running: Vec<_> = all.iter().filter_map(Weak::upgrade).collect();
        running.retain(|tether| tether.running().is_some());
        running.iter().for_each(|tether| tether.stop_for(note));
        running.iter().for_each(|tether| tether.wait_until_done());
        running.len()
    }
}
