use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::JoinHandle;
use traitclaw_core::internal::lock;

/// The most entries that are kept.
const ROOM: usize = 10_000;

/// What is kept for clients that may never come back.
pub(super) struct Expiring<T> {
    entries: Arc<Mutex<HashMap<String, (T, Timer)>>>,
    lifetime: Duration,
}

struct Timer(JoinHandle<()>);

impl Drop for Timer {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl<T: Send + 'static> Expiring<T> {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self { entries: Arc::default(), lifetime }
    }

    /// Keeps `value` for a lifetime, and says whether there was room.
    pub(super) fn put(&self, key: String, value: T) -> bool {
        let mut entries = lock(&self.entries);
        let has_room = entries.len() < ROOM;
        if has_room {
            entries.insert(key.clone(), (value, self.timer(key)));
        }
        has_room
    }

    /// Takes a value out, if `fits` agrees.
    pub(super) fn take_if(&self, key: &str, fits: impl FnOnce(&T) -> bool) -> Option<T> {
        let mut entries = lock(&self.entries);
        fits(&entries.get(key)?.0).then(|| Some(entries.remove(key)?.0))?
    }

    /// The value under `key`, made if need be, with a fresh lifetime. `None` if there is no room.
    pub(super) fn renew(&self, key: &str) -> Option<T>
    where
        T: Clone + Default,
    {
        let mut entries = lock(&self.entries);
        let value = entries.remove(key).map(|(value, _)| value).unwrap_or_default();
        (entries.len() < ROOM).then(|| {
            entries.insert(key.into(), (value.clone(), self.timer(key.into())));
            value
        })
    }

    fn timer(&self, key: String) -> Timer {
        let (entries, lifetime) = (Arc::downgrade(&self.entries), self.lifetime);
        Timer(tokio::spawn(async move {
            tokio::time::sleep(lifetime).await;
            let expired = entries.upgrade().and_then(|entries| lock(&entries).remove(&key));
            drop(expired);
        }))
    }
}
