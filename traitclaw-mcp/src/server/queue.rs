//! Keeps one client's calls apart, as a run keeps those of a turn.

use std::sync::Arc;

use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};
use tokio_util::either::Either;

/// Neighbouring `concurrent` calls run together. Any other waits for those before it, and holds
/// back those after it.
#[derive(Default)]
pub(super) struct Queue(Arc<RwLock<()>>);

/// A call's leave to run, until this is dropped.
pub(super) type Leave = Either<OwnedRwLockReadGuard<()>, OwnedRwLockWriteGuard<()>>;

impl Queue {
    pub(super) async fn join(&self, concurrent: bool) -> Leave {
        match concurrent {
            true => Either::Left(self.0.clone().read_owned().await),
            false => Either::Right(self.0.clone().write_owned().await),
        }
    }
}
