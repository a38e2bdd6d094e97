//! The connections to one host that wait for another request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::runtime::{Handle, Id};
use tokio::task::JoinHandle;
use traitclaw_core::internal::lock;

use super::connection::Connection;

/// A connection that stays unused from one sweep to the next is closed.
const SWEEP_EVERY: Duration = Duration::from_secs(45);

#[derive(Default)]
pub(super) struct Pool(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    /// The longest unused first.
    connections: VecDeque<Idle>,
    sweeper: Option<JoinHandle<()>>,
}

struct Idle {
    connection: Box<Connection>,
    /// A socket is woken only by the runtime that opened it, which another cannot count on.
    runtime: Id,
    was_swept: bool,
}

impl Pool {
    pub(super) fn take(&self) -> Option<Box<Connection>> {
        let (runtime, connections) = (Handle::current().id(), &mut lock(&self.0).connections);
        let latest = connections.iter().rposition(|idle| idle.runtime == runtime)?;
        Some(connections.remove(latest)?.connection)
    }

    pub(super) fn keep(&self, connection: Box<Connection>) {
        let (runtime, mut kept) = (Handle::current(), lock(&self.0));
        kept.connections.push_back(Idle { connection, runtime: runtime.id(), was_swept: false });
        if kept.sweeper.as_ref().is_none_or(JoinHandle::is_finished) {
            // A sweeper that ended with its runtime has left that runtime's connections.
            if kept.sweeper.is_some() {
                kept.connections.retain(|idle| idle.runtime == runtime.id());
            }
            kept.sweeper = Some(runtime.spawn(sweep(Arc::downgrade(&self.0))));
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.sweeper.iter().for_each(JoinHandle::abort);
    }
}

async fn sweep(kept: Weak<Mutex<Kept>>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(kept) = kept.upgrade() else { return };
        let mut kept = lock(&kept);
        kept.connections.retain_mut(|idle| !std::mem::replace(&mut idle.was_swept, true));
        if kept.connections.is_empty() {
            kept.sweeper = None;
            return;
        }
    }
}
