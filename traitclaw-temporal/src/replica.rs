//! A run rebuilt from its journal, whose first line is the run it began as and the rest entries.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use traitclaw::Run;
use traitclaw::driver::Entry;
use traitclaw::internal::lock;

use crate::TemporalError;
use crate::storage::{Storage, from_lines};

/// How many runs a worker keeps in memory, with their tools' live state.
const MAX_REPLICAS: usize = 1024;

#[derive(Default)]
pub(crate) struct Replica {
    pub(crate) run: Run,
    /// How many bytes of the journal it has taken in.
    length: usize,
}

impl Replica {
    /// Takes in the journal up to the byte `end`, or all of it.
    pub(crate) async fn catch_up(
        &mut self,
        storage: &Storage,
        end: Option<usize>,
    ) -> Result<(), TemporalError> {
        match end {
            Some(end) if end == self.length => return Ok(()),
            // The workflow has gone on without this step, which ran out of time.
            Some(end) if end < self.length => {
                return Err(TemporalError::NotFound(storage.home.run.clone()));
            }
            _ => {}
        }
        let text = storage.read(&storage.home.run, self.length).await?;
        let wanted = end.map_or(text.len(), |end| end - self.length);
        let mut lines = text.get(..wanted).ok_or(TemporalError::Unreadable)?;
        if let (0, Some(line_end)) = (self.length, lines.iter().position(|byte| *byte == b'\n')) {
            self.run = serde_json::from_slice(&lines[..line_end])?;
            lines = &lines[line_end..];
        }
        from_lines::<Entry>(lines)?.into_iter().for_each(|entry| self.run.apply(entry));
        self.length += wanted;
        // Tools keep their live state, and see the saved values as the journal has them.
        let conversation = self.run.conversation().clone();
        self.run.adopt(conversation);
        Ok(())
    }
}

/// The runs that a worker has seen lately, the least recently used first.
#[derive(Default)]
pub(crate) struct Replicas(Mutex<IndexMap<String, Arc<tokio::sync::Mutex<Replica>>>>);

impl Replicas {
    /// A copy of the run with the journal `key`, as it was at the byte `end`.
    pub(crate) async fn run(
        &self,
        storage: &Storage,
        key: &str,
        end: usize,
    ) -> Result<Run, TemporalError> {
        let replica = self.touch(key);
        let mut replica = replica.lock().await;
        replica.catch_up(storage, Some(end)).await?;
        Ok(replica.run.share())
    }

    pub(crate) fn forget(&self, key: &str) {
        let forgotten = lock(&self.0).shift_remove(key);
        drop(forgotten);
    }

    fn touch(&self, key: &str) -> Arc<tokio::sync::Mutex<Replica>> {
        let mut replicas = lock(&self.0);
        let replica = replicas.shift_remove(key).unwrap_or_default();
        replicas.insert(key.into(), replica.clone());
        if replicas.len() > MAX_REPLICAS {
            replicas.shift_remove_index(0);
        }
        replica
    }
}
