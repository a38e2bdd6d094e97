//! What a running call has for its client.

use std::collections::VecDeque;
use std::sync::Mutex;

use rmcp::model::InputRequest;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};
use traitclaw_core::Progress;
use traitclaw_core::internal::lock;

use super::caller::Capability;

/// The most progress and log lines that wait for a slow client. Older ones give way.
const ROOM: usize = 1024;

#[derive(Debug)]
pub(super) enum Outgoing {
    Progress(Box<Progress>),
    Log(String),
    Ask(Box<Question>),
    /// The tool wanted a capability that the client did not declare.
    Lacks(Capability),
}

#[derive(Debug)]
pub(super) struct Question {
    pub(super) name: String,
    pub(super) request: InputRequest,
    pub(super) reply: oneshot::Sender<Result<Value, String>>,
}

/// Not a channel, which allocates up front: most calls never send anything.
#[derive(Debug, Default)]
pub(super) struct Outbox {
    state: Mutex<State>,
    filled: Notify,
}

#[derive(Debug, Default)]
struct State {
    queue: VecDeque<Outgoing>,
    closed: bool,
}

impl Outbox {
    pub(super) fn send(&self, outgoing: Outgoing) {
        let State { queue, closed } = &mut *lock(&self.state);
        if *closed {
            return;
        }
        if queue.len() >= ROOM
            && let Some(oldest) = queue.iter().position(|kept| !matches!(kept, Outgoing::Ask(_)))
        {
            queue.remove(oldest);
        }
        queue.push_back(outgoing);
        self.filled.notify_one();
    }

    pub(super) async fn next(&self) -> Outgoing {
        loop {
            if let Some(outgoing) = lock(&self.state).queue.pop_front() {
                return outgoing;
            }
            self.filled.notified().await;
        }
    }

    /// What is left. Whatever is sent from now on is dropped, which fails a question at once.
    pub(super) fn close(&self) -> VecDeque<Outgoing> {
        let mut state = lock(&self.state);
        state.closed = true;
        std::mem::take(&mut state.queue)
    }
}
