use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;
use traitclaw_core::{Deltas, Model, ModelError, ModelInfo, ModelRequest, Reply};

use crate::error::setup;

/// A limit on requests. A clone is a handle, so many models and agents can share one.
///
/// Requests over the limit wait their turn, in the order they came. A limit of 0 is an error.
#[derive(Debug, Clone, Default)]
pub struct RequestLimit {
    slots: Option<Arc<Semaphore>>,
    pace: Option<Arc<Pace>>,
    is_zero: bool,
}

#[derive(Debug)]
struct Pace {
    gap: Duration,
    last_start: Mutex<Option<Instant>>,
}

impl RequestLimit {
    /// No limit yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// At most this many requests at once.
    pub fn concurrent(self, requests: usize) -> Self {
        let slots = Semaphore::new(requests.min(Semaphore::MAX_PERMITS));
        Self { slots: Some(Arc::new(slots)), is_zero: self.is_zero || requests == 0, ..self }
    }

    /// At most this many requests start in a minute, evenly spaced.
    pub fn per_minute(self, requests: u32) -> Self {
        let pace =
            Pace { gap: Duration::from_secs(60) / requests.max(1), last_start: Mutex::new(None) };
        Self { pace: Some(Arc::new(pace)), is_zero: self.is_zero || requests == 0, ..self }
    }

    fn check(&self) -> Result<(), ModelError> {
        match self.is_zero {
            true => {
                Err(setup("a request limit of 0 lets nothing through; raise it or leave it out"))
            }
            false => Ok(()),
        }
    }
}

impl Pace {
    async fn wait(&self) {
        // Held while waiting, so that a request that is dropped uses up no turn.
        let mut last_start = self.last_start.lock().await;
        if let Some(last) = *last_start {
            tokio::time::sleep_until(last + self.gap).await;
        }
        *last_start = Some(Instant::now());
    }
}

/// A model whose requests count against a [`RequestLimit`].
#[derive(Debug, Clone)]
pub struct Limited<M> {
    model: M,
    limit: RequestLimit,
}

impl<M: Model> Limited<M> {
    /// Puts `model` under `limit`.
    pub fn new(model: M, limit: RequestLimit) -> Self {
        Self { model, limit }
    }
}

#[async_trait]
impl<M: Model> Model for Limited<M> {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        self.limit.check()?;
        self.model.check(request)
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        self.limit.check()?;
        let _slot = match &self.limit.slots {
            Some(slots) => slots.acquire().await.ok(),
            None => None,
        };
        if let Some(pace) = &self.limit.pace {
            pace.wait().await;
        }
        self.model.reply(request, deltas).await
    }
}
