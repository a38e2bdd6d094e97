use std::fmt;

use temporalio_client::errors::WorkflowInteractionError;
use traitclaw::{DecisionError, Pending, Run, Stop};

/// Why a run on Temporal gave no answer, or could not be reached.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum TemporalError {
    /// The run stopped before the model finished.
    #[error("{0}")]
    Stopped(Box<Stopped>),
    /// A decision fits no waiting call.
    #[error(transparent)]
    Decision(#[from] DecisionError),
    /// The id is taken.
    #[error("the run {0:?} is open already; choose another id, or get its handle")]
    AlreadyStarted(String),
    /// Temporal has no such workflow, or none that is open.
    #[error(
        "the workflow {0:?} does not exist, or is closed to changes; check the id and the namespace"
    )]
    NotFound(String),
    /// The id belongs to a workflow of another type.
    #[error("the workflow {0:?} is not an agent's run; check the id")]
    NotARun(String),
    /// The workflow was ended from outside.
    #[error(
        "the workflow {0:?} was terminated or timed out; `load` its run to continue in a new one"
    )]
    Terminated(String),
    /// A waiting sub-agent's journal is in the workflow that started it.
    #[error(
        "the sub-agent stayed behind in a workflow that is closed; give it its task again in a new run"
    )]
    SubAgentLeftBehind,
    /// A run's context is too large to send with every step.
    #[error(
        "a run's context may be at most {0} bytes; pass an id, and look the rest up in the worker"
    )]
    ContextTooLarge(usize),
    /// The journal is not what this release writes.
    #[error(
        "the run's journal is unreadable; use the same release of TraitClaw, and the same payload codec, on all machines"
    )]
    Unreadable,
    /// The server could not be reached, or refused.
    #[error("Temporal failed: {0}; check that the server is running at that address")]
    Server(Box<dyn std::error::Error + Send + Sync>),
}

impl TemporalError {
    pub(crate) fn server(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Server(error.into())
    }

    /// The failure of a request about the workflow `id`.
    pub(crate) fn about(id: &str, error: WorkflowInteractionError) -> Self {
        match error {
            WorkflowInteractionError::NotFound(_) => Self::NotFound(id.into()),
            error => Self::server(error),
        }
    }

    /// Why the run stopped, if that is the error.
    pub fn stop(&self) -> Option<Stop> {
        self.stopped().map(|stopped| stopped.stop)
    }

    /// The calls that wait for someone to decide.
    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.stopped().into_iter().flat_map(|stopped| stopped.run.pending())
    }

    fn stopped(&self) -> Option<&Stopped> {
        if let Self::Stopped(stopped) = self { Some(stopped) } else { None }
    }
}

/// Not serde's own words, which may quote the history.
impl From<serde_json::Error> for TemporalError {
    fn from(_: serde_json::Error) -> Self {
        Self::Unreadable
    }
}

/// Reads as the message, since `main` prints its error with `Debug`.
impl fmt::Debug for TemporalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A run that stopped before the model finished.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stopped {
    /// Why.
    pub stop: Stop,
    /// What went wrong, where [`stop`](Self::stop) does not say it all.
    pub cause: Option<String>,
    /// The run, with its history and usage.
    pub run: Run,
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stop {
            Stop::Cancelled => {
                f.write_str("the run was cancelled; start `RunRequest::resume` to go on")?
            }
            stop => stop.fmt(f)?,
        }
        self.cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}
