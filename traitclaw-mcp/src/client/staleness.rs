//! Whether a server's listing is still current.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::watch;
use traitclaw_core::internal::lock;

/// Counts a server's changes, and how many of them the listing has seen.
#[derive(Default)]
pub(super) struct Staleness {
    changes: AtomicU64,
    listed: AtomicU64,
    /// Set while the latest listing is one that failed.
    missed: AtomicBool,
    watchers: Mutex<Vec<Weak<watch::Sender<()>>>>,
}

impl Staleness {
    pub(super) fn mark(&self) {
        self.changes.fetch_add(1, SeqCst);
        for watcher in lock(&self.watchers).iter().filter_map(Weak::upgrade) {
            watcher.send_replace(());
        }
    }

    pub(super) fn is_stale(&self) -> bool {
        self.changes.load(SeqCst) != self.listed.load(SeqCst)
    }

    /// Counts the changes so far as seen, once `listing` is done.
    pub(super) async fn clear_by<E>(
        &self,
        listing: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        let before = self.changes.load(SeqCst);
        let listed = listing.await;
        self.missed.store(listed.is_err(), SeqCst);
        // A failure is a change too, and a server that is down must not hold up every request.
        let seen = if listed.is_ok() { before } else { self.changes.load(SeqCst) };
        self.listed.store(seen, SeqCst);
        listed
    }

    /// The server has answered a call, so a listing that failed is worth another try.
    pub(super) fn answered(&self) {
        if self.missed.swap(false, SeqCst) {
            self.mark();
        }
    }

    pub(super) fn tell(&self, watcher: &Arc<watch::Sender<()>>) {
        let mut watchers = lock(&self.watchers);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(watcher));
    }
}
