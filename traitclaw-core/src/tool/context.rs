use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::{
    CancellationToken, Conversation, Decided, Decision, Event, Gate, Invocation, Memo,
    MissingValue, Progress, ToolCall,
};

/// What a tool knows of the call and the run that it serves. Cheap to clone.
#[derive(Clone)]
pub struct ToolContext(Arc<Shared>);

struct Shared {
    gate: Arc<Gate>,
    invocation: Invocation,
    cancellation: CancellationToken,
    watched: AtomicBool,
    memo: Memo,
    tool_memo: OnceLock<Arc<Memo>>,
}

impl ToolContext {
    pub(crate) fn new(gate: Arc<Gate>, invocation: Invocation) -> Self {
        let (cancellation, watched) = (CancellationToken::new(), AtomicBool::new(false));
        let (memo, tool_memo) = Default::default();
        Self(Arc::new(Shared { gate, invocation, cancellation, watched, memo, tool_memo }))
    }

    /// The call being served.
    pub fn call(&self) -> &ToolCall {
        &self.0.invocation.call
    }

    /// The model's id for the call. Unique within a turn only.
    pub fn call_id(&self) -> &str {
        &self.call().id
    }

    /// A key that no other call has, and that stays the same if this one is run again after a
    /// crash. Hand it to services that drop repeated requests.
    pub fn idempotency_key(&self) -> String {
        let Invocation { turn, index, .. } = self.0.invocation;
        format!("{}-{turn}-{index}", self.conversation().branch_id())
    }

    /// The request's value of type `T`.
    pub fn value<T: Any>(&self) -> Result<&T, MissingValue> {
        self.0.gate.values.get()
    }

    /// State that lasts for the whole conversation.
    pub fn conversation(&self) -> &Conversation {
        &self.0.gate.conversation
    }

    /// Cancelled when the call times out, or the run is cancelled or dropped.
    ///
    /// A tool that has asked for this gets two more seconds to clean up. Others are dropped at once.
    pub fn cancellation(&self) -> &CancellationToken {
        self.0.watched.store(true, Relaxed);
        &self.0.cancellation
    }

    /// Whether the result is no longer wanted.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancellation.is_cancelled()
    }

    /// Waits until the result is no longer wanted.
    pub async fn cancelled(&self) {
        self.cancellation().cancelled().await;
    }

    /// Tells whoever is watching the run how the call is going. The model is not told.
    pub fn progress(&self, progress: impl Into<Progress>) {
        self.0.gate.emit(|| Event::ToolProgress {
            call_id: self.call_id().into(),
            progress: Box::new(progress.into()),
        });
    }

    /// The state that the tool [paused](crate::ToolError::pause) with, and what was decided.
    pub fn resumed(&self) -> Option<(&Value, &Decision)> {
        let Decided { wait, decision } = self.0.invocation.decided.as_deref()?;
        Some((&wait.paused.as_ref()?.state, decision))
    }

    /// State that lasts for this try of the call.
    pub fn memo(&self) -> &Memo {
        &self.0.memo
    }

    /// The gate that the call came through, with the run's permissions and limits.
    pub fn gate(&self) -> &Arc<Gate> {
        &self.0.gate
    }

    /// State that lasts as long as the registered tool does or, without one, for this try.
    pub(crate) fn tool_memo(&self) -> &Memo {
        self.0.tool_memo.get().map_or(&self.0.memo, |memo| memo)
    }

    pub(crate) fn set_tool_memo(&self, memo: &Arc<Memo>) {
        self.0.tool_memo.get_or_init(|| memo.clone());
    }

    pub(crate) fn invocation(&self) -> &Invocation {
        &self.0.invocation
    }

    /// Cancels the call, and says whether the tool is listening.
    pub(crate) fn cancel(&self) -> bool {
        self.0.cancellation.cancel();
        self.0.watched.load(Relaxed)
    }
}

/// A context outside any run, with default permissions, for testing a tool.
impl Default for ToolContext {
    fn default() -> Self {
        Self::new(Arc::default(), ToolCall::default().into())
    }
}

impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext").field("call_id", &self.call_id()).finish_non_exhaustive()
    }
}
