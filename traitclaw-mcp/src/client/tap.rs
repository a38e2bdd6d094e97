//! Sees a link's messages in the order of the wire.
//!
//! rmcp hands each notification to a task of its own, so a call's result could overtake the
//! progress and the list change that were sent before it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressToken,
    ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use traitclaw_core::internal::lock;
use traitclaw_core::{CancellationToken, Progress, ToolContext};

use super::staleness::Staleness;

/// What is known of one link from its traffic.
pub(super) struct Traffic {
    pub(super) staleness: Arc<Staleness>,
    /// The calls in flight. Each is put here as it is sent, if it has a context among its extensions.
    calls: Mutex<HashMap<ProgressToken, ToolContext>>,
    ended: AtomicBool,
    /// Set while a child process has yet to finish its handshake.
    pub(super) starting: AtomicBool,
    /// Cancelled once the transport has closed.
    pub(super) released: CancellationToken,
}

impl Traffic {
    pub(super) fn new(staleness: Arc<Staleness>) -> Arc<Self> {
        let (calls, ended, starting, released) = Default::default();
        Arc::new(Self { staleness, calls, ended, starting, released })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended.load(SeqCst)
    }

    pub(super) fn end(&self) {
        self.ended.store(true, SeqCst);
    }

    pub(super) fn forget(&self, call: &ProgressToken) {
        lock(&self.calls).remove(call);
    }

    /// The call in flight, if there is exactly one.
    pub(super) fn only_call(&self) -> Option<ToolContext> {
        let calls = lock(&self.calls);
        calls.values().next().filter(|_| calls.len() == 1).cloned()
    }

    fn notice(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::ResourceListChangedNotification(_) => self.staleness.mark(),
            ServerNotification::ProgressNotification(notification) => {
                let told = &notification.params;
                let Some(cx) = lock(&self.calls).get(&told.progress_token).cloned() else { return };
                let mut progress = Progress::from(told.message.clone().unwrap_or_default());
                (progress.done, progress.total) = (Some(told.progress), told.total);
                cx.progress(progress);
            }
            _ => {}
        }
    }
}

pub(super) struct Tap<T>(pub(super) T, pub(super) Arc<Traffic>);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &mut message
            && let Some(cx) = sent.request.extensions_mut().remove::<ToolContext>()
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            lock(&self.1.calls).insert(token, cx);
        }
        // A server that has already exited is still read to its end, for its last words.
        let (sending, starting) = (self.0.send(message), self.1.starting.load(SeqCst));
        async move { sending.await.or_else(|error| if starting { Ok(()) } else { Err(error) }) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.0.receive().await;
        match &message {
            Some(JsonRpcMessage::Notification(told)) => self.1.notice(&told.notification),
            Some(_) => {}
            None => self.1.end(),
        }
        message
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        let _released = self.1.released.clone().drop_guard();
        self.0.close().await
    }
}
