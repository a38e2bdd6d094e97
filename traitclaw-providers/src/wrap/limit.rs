use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;
use traitclaw_core::{Deltas, Model, ModelError, ModelInfo, ModelRequest, Reply};

/// A limit on requests. A clone is a handle, so many models and agents can share one.
///
/// Requests over the limit wait their turn, in the order they came.
#[derive(Debug, Clone, Default)]
pub struct RequestLimit {
    slots: Option<Arc<Semaphore>>,
    pace: Option<Arc<Pace>>,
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

    /// At most this many requests at once; 0 for no limit.
    pub fn concurrent(self, requests: usize) -> Self {
        let slots = NonZeroUsize::new(requests.min(Semaphore::MAX_PERMITS));
        Self { slots: slots.map(|slots| Arc::new(Semaphore::new(slots.get()))), ..self }
    }

    /// At most this many requests start in a minute, evenly spaced; 0 for no limit.
    pub fn per_minute(self, requests: u32) -> Self {
        let gap = NonZeroU32::new(requests).map(|n| Duration::from_secs(60) / n.get());
        Self { pace: gap.map(|gap| Arc::new(Pace { gap, last_start: Mutex::new(None) })), ..self }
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
        self.model.check(request)
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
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
