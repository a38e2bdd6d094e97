//! Work that goes on after the call that started it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use traitclaw_core::internal::lock;
use traitclaw_core::{Conversation, async_trait};

const MAX_RUNNING: usize = 32;
/// Most jobs remembered. The oldest that has ended makes room.
const MAX_KEPT: usize = 256;

/// Background work, which `TaskOutput` reads and `KillShell` stops. Dropping it must end it.
#[async_trait]
pub trait Job: Send + Sync + 'static {
    /// What it has put out since this was last asked. Once it has ended, nothing more comes.
    fn take_output(&self) -> String;

    /// How it stands now.
    fn status(&self) -> JobStatus;

    /// Waits until it is no longer running.
    async fn finished(&self);

    /// Ends it, and waits for that.
    async fn stop(&self);
}

/// How a [`Job`] stands.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobStatus {
    /// It is at work.
    Running,
    /// It ended well.
    Completed,
    /// It ended badly, for this reason.
    Failed(String),
    /// It stopped short and can go on, as this says.
    Paused(String),
    /// It was stopped.
    Stopped,
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => f.write_str("running"),
            Self::Completed => f.write_str("completed"),
            Self::Failed(reason) => write!(f, "failed: {reason}"),
            Self::Paused(how) => f.write_str(how),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

/// Why a job could not be added or found.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// The conversation runs as many as it may.
    #[error("{MAX_RUNNING} background jobs are running already. Wait for one, or stop one.")]
    TooMany,
    /// The conversation has no job with this id.
    #[error("This conversation has no background job {id:?}. Its jobs are {known:?}.")]
    Unknown {
        /// What was asked for.
        id: String,
        /// The ids that there are.
        known: Vec<String>,
    },
}

/// The background jobs of one conversation, which end with it.
#[derive(Default)]
pub struct Jobs(Mutex<Table>);

#[derive(Default)]
struct Table {
    added: u64,
    jobs: VecDeque<(String, Arc<dyn Job>)>,
}

impl Jobs {
    /// The jobs of `conversation`. A job that holds its conversation would keep both alive.
    pub fn of(conversation: &Conversation) -> Arc<Self> {
        conversation.live()
    }

    /// Fails if [`add`](Self::add) would. Ask before starting work that has effects.
    pub fn check_room(&self) -> Result<(), JobError> {
        lock(&self.0).check_room()
    }

    /// Adds a job and returns its id, which is `kind` and a number: `shell_1`.
    pub fn add(&self, kind: &str, job: Arc<dyn Job>) -> Result<String, JobError> {
        let mut table = lock(&self.0);
        table.check_room()?;
        if table.jobs.len() >= MAX_KEPT {
            let ended = table.jobs.iter().position(|(_, job)| job.status() != JobStatus::Running);
            ended.and_then(|at| table.jobs.remove(at));
        }
        table.added += 1;
        let id = format!("{kind}_{}", table.added);
        table.jobs.push_back((id.clone(), job));
        Ok(id)
    }

    /// Each job's id, and how it stands.
    pub fn statuses(&self) -> Vec<(String, JobStatus)> {
        lock(&self.0).jobs.iter().map(|(id, job)| (id.clone(), job.status())).collect()
    }

    /// The job with this id.
    pub fn get(&self, id: &str) -> Result<Arc<dyn Job>, JobError> {
        let table = lock(&self.0);
        let found = table.jobs.iter().find(|(known, _)| known == id.trim());
        found.map(|(_, job)| job.clone()).ok_or_else(|| JobError::Unknown {
            id: id.into(),
            known: table.jobs.iter().map(|(id, _)| id.clone()).collect(),
        })
    }
}

impl Table {
    fn check_room(&self) -> Result<(), JobError> {
        let running = self.jobs.iter().filter(|(_, job)| job.status() == JobStatus::Running);
        if running.count() < MAX_RUNNING { Ok(()) } else { Err(JobError::TooMany) }
    }
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(lock(&self.0).jobs.iter().map(|(id, _)| id)).finish()
    }
}

/// The new output and the status of `job`, for the model.
pub(crate) fn report(job: &dyn Job) -> String {
    // In this order, a job that is said to have ended has no output left.
    let status = job.status();
    super::follow::with_note(&job.take_output(), &format!("[Status: {status}]"))
}
