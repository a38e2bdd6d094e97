use serde_json::Value;
use traitclaw::{Prompt, Run};

/// What a run is to do.
#[derive(Debug, Clone)]
pub struct RunRequest {
    pub(crate) prompt: Option<Prompt>,
    pub(crate) earlier: Option<Run>,
    pub(crate) context: Value,
}

impl RunRequest {
    /// A run that begins with `prompt`.
    pub fn new(prompt: impl Into<Prompt>) -> Self {
        Self { prompt: Some(prompt.into()), earlier: None, context: Value::Null }
    }

    /// Goes on with a stopped run, as from a cancelled workflow or the tokio driver.
    pub fn resume(run: Run) -> Self {
        Self { prompt: None, earlier: Some(run), context: Value::Null }
    }

    /// Goes on in the conversation of an earlier run.
    pub fn continuing(mut self, run: Run) -> Self {
        self.earlier = Some(run);
        self
    }

    /// Data for the worker's [`prepare`](crate::AgentWorker::prepare), such as a tenant's id. It is
    /// kept in Temporal's history, so it must hold no secret.
    pub fn context(mut self, context: Value) -> Self {
        self.context = context;
        self
    }
}
