use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::Instant;
use traitclaw_core::internal::lock;
use traitclaw_core::{Deltas, Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Reply};

use super::retry::MAX_WAIT;
use crate::error::setup;

/// For a provider that does not say how long to wait.
const USUAL_PAUSE: Duration = Duration::from_secs(1);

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
///
/// When the provider answers one with its own rate limit, those in the queue wait as long as it
/// asks, and so do not use up their retries.
#[derive(Debug, Clone)]
pub struct Limited<M> {
    model: M,
    limit: RequestLimit,
    queue: Arc<Queue>,
}

#[derive(Debug, Default)]
struct Queue {
    /// Held by the next to go, so that a request that was just refused goes last.
    front: Mutex<()>,
    paused_until: std::sync::Mutex<Option<Instant>>,
}

impl<M: Model> Limited<M> {
    /// Puts `model` under `limit`.
    pub fn new(model: M, limit: RequestLimit) -> Self {
        Self { model, limit, queue: Arc::default() }
    }
}

impl Queue {
    /// Gives the request's slot, which it does not hold through a pause: other models need it.
    async fn wait<'a>(&self, limit: &'a RequestLimit) -> Option<SemaphorePermit<'a>> {
        let _front = self.front.lock().await;
        loop {
            if let Some(until) = self.pause() {
                tokio::time::sleep_until(until).await;
            }
            let slot = match &limit.slots {
                Some(slots) => slots.acquire().await.ok(),
                None => None,
            };
            if let Some(pace) = &limit.pace {
                pace.wait().await;
            }
            if self.pause().is_none() {
                return slot;
            }
        }
    }

    fn pause(&self) -> Option<Instant> {
        lock(&self.paused_until).filter(|until| *until > Instant::now())
    }

    fn heed(&self, error: &ModelError) {
        let pause = error.retry_after.unwrap_or(USUAL_PAUSE);
        // A longer wait is not retried either, and is better told at once.
        if error.kind == ModelErrorKind::RateLimit && pause <= MAX_WAIT {
            let mut until = lock(&self.paused_until);
            *until = until.max(Some(Instant::now() + pause));
        }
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
        let _slot = self.queue.wait(&self.limit).await;
        self.model.reply(request, deltas).await.inspect_err(|error| self.queue.heed(error))
    }
}
