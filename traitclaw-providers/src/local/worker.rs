//! Runs heavy work off the async threads, for as long as someone waits for it.

use tokio::sync::mpsc;
use traitclaw_core::ModelError;

use super::setup;

/// The work's line to the future that waits for it.
pub(super) struct Caller<M>(mpsc::UnboundedSender<M>);

impl<M> Caller<M> {
    pub(super) fn tell(&self, message: M) {
        // A caller that has left is noticed at the next `still_waiting`.
        let _ = self.0.send(message);
    }

    /// Fails once the future is dropped, so that `?` ends the work.
    pub(super) fn still_waiting(&self) -> Result<(), ModelError> {
        if self.0.is_closed() { Err(setup("the request was dropped")) } else { Ok(()) }
    }
}

pub(super) async fn run<M: Send + 'static, T: Send + 'static>(
    work: impl FnOnce(&Caller<M>) -> Result<T, ModelError> + Send + 'static,
    mut on_message: impl FnMut(M),
) -> Result<T, ModelError> {
    let (sender, mut messages) = mpsc::unbounded_channel();
    let task = tokio::task::spawn_blocking(move || work(&Caller(sender)));
    while let Some(message) = messages.recv().await {
        on_message(message);
    }
    task.await.map_err(|cause| setup(format!("the embedded model failed: {cause}")))?
}
