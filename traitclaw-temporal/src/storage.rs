//! Reading and writing text of any length, from outside the workflows that hold it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use temporalio_client::errors::WorkflowStartError;
use temporalio_client::{Client, WorkflowStartOptions};
use traitclaw::internal::text::head;
use uuid::Uuid;

use crate::TemporalError;
use crate::events::Events;
use crate::log::{PIECE_BYTES, Piece};
use crate::shelf::Shelf;

/// Most text that is not shelved. A whole batch of calls may each return this much at once.
pub(crate) const INLINE_BYTES: usize = 96 << 10;
/// Enough to outlast a server's restart, or a worker that dies as a request reaches it.
const TRIES: u32 = 6;

/// What every workflow and activity of one run knows of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Home {
    /// The run's workflow id.
    pub(crate) run: String,
    pub(crate) task_queue: String,
    pub(crate) heartbeat_timeout: Duration,
}

#[derive(Clone)]
pub(crate) struct Storage {
    pub(crate) client: Client,
    pub(crate) home: Home,
}

impl Storage {
    /// Pieces that hold `text`, and are small enough for any payload.
    pub(crate) async fn put(&self, text: String) -> Result<Vec<Piece>, TemporalError> {
        match text.len() {
            0 => Ok(Vec::new()),
            1..=INLINE_BYTES => Ok(vec![Piece::Text(text)]),
            _ => self.shelve(&text).await,
        }
    }

    pub(crate) async fn shelve(&self, mut text: &str) -> Result<Vec<Piece>, TemporalError> {
        let mut pieces = Vec::new();
        while !text.is_empty() {
            let (part, id) = (head(text, PIECE_BYTES), format!("traitclaw-{}", Uuid::new_v4()));
            self.start_shelf(&id, vec![Piece::Text(part.into())]).await?;
            pieces.push(Piece::Shelved { id, bytes: part.len() });
            text = &text[part.len()..];
        }
        Ok(pieces)
    }

    /// Leaves a shelf that is open already as it is.
    pub(crate) async fn start_shelf(
        &self,
        id: &str,
        pieces: Vec<Piece>,
    ) -> Result<(), TemporalError> {
        retrying(|| async {
            let shelf = Shelf::holding(self.home.clone(), pieces.clone());
            let options = WorkflowStartOptions::new(&self.home.task_queue, id).build();
            match self.client.start_workflow(Shelf::run, shelf, options).await {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
                Err(error) => Err(TemporalError::server(error)),
            }
        })
        .await
    }

    /// The text of `pieces`.
    pub(crate) async fn get(&self, pieces: Vec<Piece>) -> Result<Vec<u8>, TemporalError> {
        let mut bytes = Vec::new();
        for piece in pieces {
            bytes.append(&mut match piece {
                Piece::Text(text) => text.into_bytes(),
                Piece::Shelved { id, .. } => Box::pin(self.read_shelf(&id)).await?,
            });
        }
        Ok(bytes)
    }

    /// All the text on the shelf `id`.
    pub(crate) async fn read_shelf(&self, id: &str) -> Result<Vec<u8>, TemporalError> {
        self.get(retrying(|| Shelf::contents(Events::so_far(&self.client, id))).await?).await
    }
}

/// Tries again while it is the server that fails.
pub(crate) async fn retrying<T, Try>(attempt: impl Fn() -> Try) -> Result<T, TemporalError>
where
    Try: Future<Output = Result<T, TemporalError>>,
{
    for tried in 1..TRIES {
        match attempt().await {
            Err(TemporalError::Server(_)) => {}
            done => return done,
        }
        tokio::time::sleep(Duration::from_millis(100 << tried)).await;
    }
    attempt().await
}

/// Values as JSON Lines.
pub(crate) fn to_lines<T: Serialize>(values: &[T]) -> serde_json::Result<String> {
    values.iter().map(|value| Ok(serde_json::to_string(value)? + "\n")).collect()
}

pub(crate) fn from_lines<T: DeserializeOwned>(lines: &[u8]) -> serde_json::Result<Vec<T>> {
    serde_json::Deserializer::from_slice(lines).into_iter().collect()
}
