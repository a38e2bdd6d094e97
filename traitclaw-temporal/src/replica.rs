//! A run rebuilt from its journal, whose first line is the run it began as and the rest entries.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use traitclaw::Run;
use traitclaw::driver::Entry;
use traitclaw::internal::lock;

use crate::TemporalError;
use crate::follower::Follower;
use crate::log::Log;
use crate::storage::{Storage, from_lines, retrying};

/// How many runs a worker keeps in memory, with their tools' live state.
const MAX_REPLICAS: usize = 1024;

#[derive(Default)]
pub(crate) struct Replica {
    pub(crate) run: Run,
    /// How many bytes of the journal it has taken in.
    length: usize,
}

impl Replica {
    /// Takes in what `log` has beyond its own length.
    pub(crate) async fn take_in(
        &mut self,
        storage: &Storage,
        log: &mut Log,
    ) -> Result<(), TemporalError> {
        let (offset, pieces) = log.drain_from(self.length);
        let text = storage.get(pieces).await?;
        let mut lines = text.get(offset..).ok_or(TemporalError::Unreadable)?;
        if let (0, Some(line_end)) = (self.length, lines.iter().position(|byte| *byte == b'\n')) {
            self.run = serde_json::from_slice(&lines[..line_end])?;
            lines = &lines[line_end..];
        }
        from_lines::<Entry>(lines)?.into_iter().for_each(|entry| self.run.apply(entry));
        self.length = log.len();
        // Tools keep their live state, and see the saved values as the journal has them.
        let conversation = self.run.conversation().clone();
        self.run.adopt(conversation);
        Ok(())
    }
}

/// A worker's replica, and how far it has read the history.
#[derive(Default)]
struct Followed {
    replica: Replica,
    execution: String,
    /// None after a read that failed or was interrupted.
    follower: Option<Follower>,
}

impl Followed {
    /// Takes in the journal of `execution` up to the byte `end`.
    async fn catch_up(
        &mut self,
        storage: &Storage,
        execution: &str,
        end: usize,
    ) -> Result<(), TemporalError> {
        let mut follower = match self.follower.take().filter(|_| self.execution == execution) {
            Some(follower) => follower,
            None => Follower::new(storage, execution).await?,
        };
        // Any other may come of a reset, and have another journal.
        if self.execution != execution && self.execution != follower.predecessor {
            self.replica = Replica::default();
        }
        execution.clone_into(&mut self.execution);
        while follower.log.len() < end && follower.advance().await? {}
        // The workflow has gone on without this step, which ran out of time.
        if follower.log.len() != end || self.replica.length > end {
            return Err(TemporalError::NotFound(storage.home.run.clone()));
        }
        self.replica.take_in(storage, &mut follower.log).await?;
        self.follower = Some(follower);
        Ok(())
    }
}

/// The runs that a worker has seen lately, the least recently used first.
#[derive(Default)]
pub(crate) struct Replicas(Mutex<IndexMap<String, Arc<tokio::sync::Mutex<Followed>>>>);

impl Replicas {
    /// A copy of the run with the journal `key`, as `execution` had it at the byte `end`.
    pub(crate) async fn run(
        &self,
        storage: &Storage,
        key: &str,
        execution: &str,
        end: usize,
    ) -> Result<Run, TemporalError> {
        let followed = self.touch(key);
        retrying(|| async {
            let mut followed = followed.lock().await;
            if (followed.execution.as_str(), followed.replica.length) != (execution, end) {
                followed.catch_up(storage, execution, end).await?;
            }
            Ok(followed.replica.run.share())
        })
        .await
    }

    pub(crate) fn forget(&self, key: &str) {
        let forgotten = lock(&self.0).shift_remove(key);
        drop(forgotten);
    }

    fn touch(&self, key: &str) -> Arc<tokio::sync::Mutex<Followed>> {
        let mut replicas = lock(&self.0);
        let replica = replicas.shift_remove(key).unwrap_or_default();
        replicas.insert(key.into(), replica.clone());
        if replicas.len() > MAX_REPLICAS {
            replicas.shift_remove_index(0);
        }
        replica
    }
}
