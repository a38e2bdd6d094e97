use std::sync::{Arc, Mutex};

use traitclaw_core::{Conversation, Prompt};

use crate::lock;

type Source = dyn Fn(&Conversation) -> Vec<Prompt> + Send + Sync;

/// Messages for a run that is under way, which reach the model at its next step.
///
/// Pass one to [`Request::inbox`](crate::Request::inbox) and keep a clone. A message that
/// [`Hook::before_prompt`](crate::Hook::before_prompt) refuses is dropped, and the run goes on.
#[derive(Clone, Default)]
pub struct Inbox {
    left: Arc<Mutex<Vec<Prompt>>>,
    source: Option<Arc<Source>>,
}

impl Inbox {
    /// An empty inbox.
    pub fn new() -> Self {
        Self::default()
    }

    /// An inbox for messages that are kept elsewhere until they are read.
    #[cfg(feature = "tools")]
    pub(crate) fn fed_by(
        source: impl Fn(&Conversation) -> Vec<Prompt> + Send + Sync + 'static,
    ) -> Self {
        Self { source: Some(Arc::new(source)), ..Self::default() }
    }

    /// Leaves a message. If the run has ended, it stays here for the next one.
    pub fn send(&self, message: impl Into<Prompt>) {
        lock(&self.left).push(message.into());
    }

    /// Takes the messages that no run has read.
    pub fn take(&self) -> Vec<Prompt> {
        std::mem::take(&mut *lock(&self.left))
    }

    /// Takes the messages that are kept elsewhere for the run of `conversation`.
    pub(crate) fn fetch(&self, conversation: &Conversation) -> Vec<Prompt> {
        self.source.as_ref().map(|source| source(conversation)).unwrap_or_default()
    }
}

impl std::fmt::Debug for Inbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inbox").field("left", &lock(&self.left).len()).finish_non_exhaustive()
    }
}
