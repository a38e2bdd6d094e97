use std::sync::{Arc, Mutex};

use traitclaw_core::Prompt;

use crate::lock;

/// Messages for a run that is under way, which reach the model at its next step.
///
/// Pass one to [`Request::inbox`](crate::Request::inbox) and keep a clone.
#[derive(Debug, Clone, Default)]
pub struct Inbox(Arc<Mutex<Vec<Prompt>>>);

impl Inbox {
    /// An empty inbox.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves a message. If the run has ended, it stays here for the next one.
    pub fn send(&self, message: impl Into<Prompt>) {
        lock(&self.0).push(message.into());
    }

    /// Takes the messages that no run has read.
    pub fn take(&self) -> Vec<Prompt> {
        std::mem::take(&mut *lock(&self.0))
    }
}
