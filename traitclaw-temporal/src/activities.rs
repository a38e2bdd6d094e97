//! The steps of a run, as a worker does them.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{UntypedWorkflow, WorkflowExecutionStatus};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use traitclaw::driver::{Next, Work};
use traitclaw::internal::text::shorten;
use traitclaw::{CancellationToken, Decision, Pending, Prompt, Run, Stop};

use crate::log::Piece;
use crate::replica::Replicas;
use crate::storage::{Home, Storage, to_lines};
use crate::sub_agents::Shelves;
use crate::{AgentWorker, RunInfo, TemporalError};

/// How often a step says that it is alive, and so learns whether it is cancelled.
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);
const MAX_CAUSE_BYTES: usize = 4096;
/// How much the status shows of all waiting calls, and of each of their texts. On MySQL, the server
/// has 64 KiB for a memo.
const MAX_STATUS_BYTES: usize = 32 << 10;
const MAX_SHOWN_BYTES: usize = 1024;

/// Which run a step belongs to, and how far that has come.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) home: Home,
    /// Tells its journal from that of any other run, even one with the same workflow id.
    pub(crate) key: String,
    /// Of its journal.
    pub(crate) length: usize,
    pub(crate) context: Value,
}

/// What starts or resumes a run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) prompt: Option<Prompt>,
    pub(crate) earlier: Option<Run>,
    pub(crate) verdict: Option<Verdict>,
}

/// A decision about a waiting call: the input of the `decide` signal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) id: String,
    pub(crate) decision: Decision,
    pub(crate) by: Option<String>,
    /// By which a handle finds its own in the history.
    pub(crate) mark: Option<String>,
}

impl Opening {
    pub(crate) async fn read(storage: &Storage, pieces: Vec<Piece>) -> Result<Self, TemporalError> {
        match &storage.get(pieces).await?[..] {
            [] => Ok(Self::default()),
            json => Ok(serde_json::from_slice(json)?),
        }
    }
}

impl Verdict {
    /// The text of the [`Opening`] that brings it.
    pub(crate) fn into_opening(self) -> serde_json::Result<String> {
        serde_json::to_string(&Opening { verdict: Some(self), ..Opening::default() })
    }

    /// The opening of one that came in a signal, and so needs no shelf.
    pub(crate) fn into_pieces(self) -> Option<Vec<Piece>> {
        Some(vec![Piece::Text(self.into_opening().ok()?)])
    }
}

/// What came of a step.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    /// What it adds to the journal.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) next: Next,
    pub(crate) pending: Vec<Pending>,
    pub(crate) cause: Option<String>,
    pub(crate) max_time: Option<Duration>,
}

pub(crate) struct Activities {
    pub(crate) worker: AgentWorker,
    pub(crate) replicas: Replicas,
}

#[activities]
impl Activities {
    #[activity(name = "traitclaw.begin")]
    pub(crate) async fn begin(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: (Place, Vec<Piece>),
    ) -> Result<Report, ActivityError> {
        Ok(self.step(ctx, input.0, Work::Begin, input.1).await?)
    }

    #[activity(name = "traitclaw.ask_model")]
    pub(crate) async fn advance(
        self: Arc<Self>,
        ctx: ActivityContext,
        place: Place,
    ) -> Result<Report, ActivityError> {
        Ok(self.step(ctx, place, Work::Advance, Vec::new()).await?)
    }

    #[activity(name = "traitclaw.call_tool")]
    pub(crate) async fn call(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: (Place, usize),
    ) -> Result<Report, ActivityError> {
        let work = Work::Call { index: input.1, again: ctx.info().attempt > 1 };
        Ok(self.step(ctx, input.0, work, Vec::new()).await?)
    }

    #[activity(name = "traitclaw.stop")]
    pub(crate) async fn stop(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: (Place, Stop, Vec<usize>),
    ) -> Result<Report, ActivityError> {
        let (place, stop, lost) = input;
        Ok(self.step(ctx, place, Work::Stop { stop, lost }, Vec::new()).await?)
    }

    #[activity(name = "traitclaw.shelve")]
    pub(crate) async fn shelve(
        ctx: ActivityContext,
        input: (Home, String),
    ) -> Result<Vec<Piece>, ActivityError> {
        Ok(Storage { client: ctx.client(), home: input.0 }.shelve(&input.1).await?)
    }

    /// None if there is no such workflow.
    #[activity(name = "traitclaw.is_open")]
    pub(crate) async fn is_open(
        ctx: ActivityContext,
        id: String,
    ) -> Result<Option<bool>, ActivityError> {
        use WorkflowExecutionStatus::{Canceled, Completed, Failed, Terminated, TimedOut};
        let workflow = ctx.client().get_workflow_handle::<UntypedWorkflow>(id);
        match workflow.describe(Default::default()).await.map(|described| described.status()) {
            Ok(status) => {
                Ok(Some(!matches!(status, Completed | Failed | Canceled | Terminated | TimedOut)))
            }
            Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

impl Activities {
    async fn step(
        &self,
        ctx: ActivityContext,
        place: Place,
        work: Work,
        opening: Vec<Piece>,
    ) -> Result<Report, TemporalError> {
        let Place { home, key, length, context } = place;
        let info = RunInfo { id: home.run.clone(), context };
        let storage = Storage { client: ctx.client(), home };
        let execution = ctx.info().workflow_run_id.clone().unwrap_or_default();
        let (cancellation, done) = (CancellationToken::new(), CancellationToken::new());
        // A task of its own, so that a tool that is slow to yield is not taken for a dead worker.
        tokio::spawn(done.clone().run_until_cancelled_owned(beat(ctx, cancellation.clone())));
        let _done = done.drop_guard();

        let Opening { prompt, earlier, verdict } = Opening::read(&storage, opening).await?;
        let (run, first_line) = match length {
            0 => {
                let run = earlier.unwrap_or_default();
                let line = to_lines(&[&run])?;
                (run, line)
            }
            _ => (self.replicas.run(&storage, &key, &execution, length).await?, String::new()),
        };
        let mut request = self
            .worker
            .request(prompt, run, &info)
            .sub_agents_in(Shelves(storage.clone()), key.as_str().into())
            .cancel_on(cancellation);
        if let Some(Verdict { id, decision, by, .. }) = verdict {
            request = by.into_iter().fold(request.decide(id, decision), traitclaw::Request::by);
        }

        let stepped = request.step(work).await;
        if matches!(stepped.next, Next::Stopped(Stop::Finished | Stop::Cancelled)) {
            self.replicas.forget(&key);
        }
        Ok(Report {
            pieces: storage.put(first_line + &to_lines(&stepped.entries)?).await?,
            next: stepped.next,
            pending: shown(stepped.pending),
            cause: stepped.cause.map(|cause| shorten(&cause.to_string(), MAX_CAUSE_BYTES).into()),
            max_time: stepped.max_time,
        })
    }
}

/// The first waiting calls, as many as the status has room for.
fn shown(pending: Vec<Pending>) -> Vec<Pending> {
    let mut bytes = 0;
    let fits = |call: &Pending| {
        bytes += serde_json::to_vec(call).map_or(MAX_STATUS_BYTES, |json| json.len());
        bytes < MAX_STATUS_BYTES
    };
    pending.into_iter().map(brief).take_while(fits).collect()
}

fn brief(mut pending: Pending) -> Pending {
    let Pending { call, reason, preview, .. } = &mut pending;
    for text in [&mut call.arguments, reason].into_iter().chain(preview) {
        *text = shorten(text, MAX_SHOWN_BYTES).into_owned();
    }
    pending
}

/// Tells the server that the step is alive, and the step when the server has cancelled it.
async fn beat(ctx: ActivityContext, cancellation: CancellationToken) {
    loop {
        tokio::select! {
            () = ctx.cancelled(), if !cancellation.is_cancelled() => cancellation.cancel(),
            // Only encoding its details can make a heartbeat fail, and it has none.
            () = tokio::time::sleep(HEARTBEAT) => drop(ctx.record_heartbeat(()).await),
        }
    }
}
