//! Group commit: the writes that come while the disk is busy share the next sync.

use std::sync::{Arc, Mutex, Weak};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::SqliteStore;
use crate::lock;
use crate::session::StoreError;

type Change = Box<dyn Fn(&Connection) -> Result<(), StoreError> + Send>;

pub(super) struct Write {
    change: Change,
    done: oneshot::Sender<Result<(), StoreError>>,
}

/// The group that waits for the connection. Its task owns it, and empties it to begin.
pub(super) type Gathering = Mutex<Weak<Mutex<Vec<Write>>>>;

impl SqliteStore {
    /// Makes `change` whole and durably, or not at all. It goes on if this future is dropped.
    pub(super) async fn commit(
        &self,
        change: impl Fn(&Connection) -> Result<(), StoreError> + Send + 'static,
    ) -> Result<(), StoreError> {
        let (done, committed) = oneshot::channel();
        self.join_group(Write { change: Box::new(change), done });
        committed.await.map_err(|error| StoreError::Other(error.into()))?
    }

    fn join_group(&self, write: Write) {
        let mut gathering = lock(&self.0.gathering);
        if let Some(group) = gathering.upgrade() {
            let mut writes = lock(&group);
            if !writes.is_empty() {
                return writes.push(write);
            }
        }
        let (group, database) = (Arc::new(Mutex::new(vec![write])), self.0.clone());
        *gathering = Arc::downgrade(&group);
        tokio::task::spawn_blocking(move || {
            let mut connection = lock(&database.connection);
            let writes = std::mem::take(&mut *lock(&group));
            commit_group(&mut connection, writes);
        });
    }
}

fn commit_group(connection: &mut Connection, writes: Vec<Write>) {
    let together = writes.len() > 1 && transact(connection, &writes).is_ok();
    for write in writes {
        // One that fails, as by being too large for the disk, must not take the others with it.
        let result =
            if together { Ok(()) } else { transact(connection, std::slice::from_ref(&write)) };
        // The change holds its session's lock, which must be free once its writer has gone on.
        drop(write.change);
        drop(write.done.send(result));
    }
}

fn transact(connection: &mut Connection, writes: &[Write]) -> Result<(), StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    writes.iter().try_for_each(|write| (write.change)(&transaction))?;
    Ok(transaction.commit()?)
}
