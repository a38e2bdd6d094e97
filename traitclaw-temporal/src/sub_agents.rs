//! The journals of sub-agents, each on a shelf, so that one whose worker dies goes on elsewhere.

use temporalio_client::WorkflowHandle;
use temporalio_client::errors::WorkflowUpdateError;
use traitclaw::async_trait;
use traitclaw::driver::Entry;
use traitclaw::session::{Journal, SessionInfo, SessionKey, SessionStore, StoreError};
use uuid::Uuid;

use crate::TemporalError;
use crate::shelf::{Shelf, Write};
use crate::storage::{Storage, from_lines, retrying, to_lines};

/// The store of one run's sub-agents.
pub(crate) struct Shelves(pub(crate) Storage);

fn shelf_id(key: &SessionKey) -> String {
    format!("traitclaw-{}-{}", key.within.as_deref().unwrap_or_default(), key.id)
}

#[async_trait]
impl SessionStore for Shelves {
    async fn open(
        &self,
        key: &SessionKey,
        create: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError> {
        let (storage, id, writer) = (self.0.clone(), shelf_id(key), Uuid::new_v4().to_string());
        if create {
            storage.start_shelf(&id, Vec::new()).await?;
        }
        let mut journal = ShelfJournal { storage, id, writer: writer.clone(), length: 0 };
        journal.write(Write::TakeOver { writer }).await?;
        let lines = self.0.read_shelf(&journal.id).await?;
        journal.length = lines.len();
        Ok((from_lines(&lines)?, Box::new(journal)))
    }

    async fn read(&self, key: &SessionKey) -> Result<Vec<Entry>, StoreError> {
        Ok(from_lines(&self.0.read_shelf(&shelf_id(key)).await?)?)
    }

    /// Sessions within another are never listed.
    async fn list(&self, _: Option<&str>) -> Result<Vec<SessionInfo>, StoreError> {
        Ok(Vec::new())
    }

    /// They are in use until their run closes, and then go by themselves.
    async fn delete(&self, key: &SessionKey) -> Result<(), StoreError> {
        Err(StoreError::Busy(key.id.clone()))
    }
}

struct ShelfJournal {
    storage: Storage,
    id: String,
    writer: String,
    length: usize,
}

impl ShelfJournal {
    async fn write(&self, write: Write) -> Result<(), StoreError> {
        let shelf: WorkflowHandle<_, Shelf> = self.storage.client.get_workflow_handle(&self.id);
        let update = || async {
            let accepted = shelf.execute_update(Shelf::write, write.clone(), Default::default());
            accepted.await.map_err(|error| match error {
                WorkflowUpdateError::NotFound(_) => TemporalError::SubAgentLeftBehind,
                error => TemporalError::server(error),
            })
        };
        if retrying(update).await? { Ok(()) } else { Err(StoreError::Busy(self.id.clone())) }
    }
}

#[async_trait]
impl Journal for ShelfJournal {
    async fn append(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let lines = to_lines(&entries)?;
        let (at, bytes) = (self.length, lines.len());
        let pieces = self.storage.put(lines).await?;
        self.write(Write::Append { writer: self.writer.clone(), at, pieces }).await?;
        self.length += bytes;
        Ok(())
    }
}

impl From<TemporalError> for StoreError {
    fn from(error: TemporalError) -> Self {
        Self::Other(error.into())
    }
}
