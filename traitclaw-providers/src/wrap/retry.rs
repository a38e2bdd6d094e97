use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use async_trait::async_trait;
use traitclaw_core::{Delta, Deltas, Model, ModelError, ModelInfo, ModelRequest, Reply};

pub(crate) const DEFAULT_RETRIES: u32 = 3;
pub(super) const MAX_WAIT: Duration = Duration::from_secs(60);

/// Sends a request again after a [transient](ModelError::is_transient) failure.
///
/// It waits as long as the provider asks, or else for a time that doubles, with jitter. Each new
/// try is announced with [`Delta::Restart`].
#[derive(Debug, Clone)]
pub struct Retry<M> {
    model: M,
    max_retries: u32,
    first_wait: Duration,
    max_wait: Duration,
}

impl<M: Model> Retry<M> {
    /// Three retries, the first after half a second, and none after more than a minute.
    pub fn new(model: M) -> Self {
        let (first_wait, max_wait) = (Duration::from_millis(500), MAX_WAIT);
        Self { model, max_retries: DEFAULT_RETRIES, first_wait, max_wait }
    }

    /// Sets how often a request is sent again.
    pub fn max_retries(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// Sets the first wait and the longest. If a provider asks for longer, its error is returned.
    pub fn waits(self, first_wait: Duration, max_wait: Duration) -> Self {
        Self { first_wait, max_wait, ..self }
    }

    fn wait(&self, error: &ModelError, retries: u32) -> Option<Duration> {
        if retries >= self.max_retries || !error.is_transient() {
            return None;
        }
        let backoff = self.first_wait.saturating_mul(1 << retries.min(31)).min(self.max_wait);
        // Each `RandomState` has keys of its own, which is chance enough for jitter.
        let chance = RandomState::new().hash_one(()) as f64 / u64::MAX as f64;
        let backoff = backoff - backoff.mul_f64(chance / 4.0);
        Some(error.retry_after.unwrap_or(backoff)).filter(|wait| *wait <= self.max_wait)
    }
}

#[async_trait]
impl<M: Model> Model for Retry<M> {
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
        let mut retries = 0;
        loop {
            let error = match self.model.reply(request, deltas).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let Some(wait) = self.wait(&error, retries) else { return Err(error) };
            deltas(Delta::Restart(&error));
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }
}
