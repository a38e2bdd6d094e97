//! The workflow of a run. It schedules the steps that the run asks for, and keeps what they report.
//!
//! It knows nothing of the agent, so no change to one can make the replay of a history differ.

mod lenient;
mod schedule;

use std::collections::VecDeque;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    MemoValue, SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult,
};
use traitclaw::driver::Next;
use traitclaw::{Pending, Stop};

pub(crate) use self::lenient::Lenient;
use self::schedule::{Ending, drive};
use crate::activities::Verdict;
use crate::log::{Log, Piece};
use crate::storage::Home;

/// The key of the [`Status`] in the workflow's memo.
pub(crate) const STATUS_MEMO: &str = "status";

/// Its input too, and all that one execution hands to the next.
#[workflow]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct AgentRun {
    home: Home,
    context: Value,
    key: String,
    pub(crate) log: Log,
    /// The prompt, then decisions and calls to resume, each taken when the run is stopped.
    pub(crate) openings: VecDeque<Vec<Piece>>,
    /// None until the run has begun.
    next: Option<Next>,
    pending: Vec<Pending>,
    cause: Option<String>,
    /// The calls that were handed out and never reported.
    lost: Vec<usize>,
    deadline: Option<SystemTime>,
    /// Whether a signal has come since the status was shown. Its sender waits to see it anew.
    #[serde(skip)]
    signalled: bool,
}

/// How a run stands.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Status {
    /// None while it has work to do.
    pub(crate) stop: Option<Stop>,
    pub(crate) cause: Option<String>,
    /// The calls that `decide` can name, for clients that cannot read the journal.
    pub(crate) pending: Vec<Pending>,
}

#[workflow_methods]
impl AgentRun {
    #[init]
    fn new(_: &WorkflowContextView, run: AgentRun) -> Self {
        run
    }

    #[run(name = "traitclaw.run")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        let ctx = &*ctx;
        let key = ctx.uuid4();
        ctx.state_mut(|run| {
            if run.key.is_empty() {
                run.key = key;
            }
        });
        let ended = drive(ctx).await;
        if let Ok(Ending::HistoryFull) = ended {
            ctx.continue_as_new(ctx.state_mut(std::mem::take), Default::default())?;
        }
        show_status(ctx)?;
        ended.map(drop)
    }

    #[signal]
    pub(crate) fn decide(&mut self, _: &mut SyncWorkflowContext<Self>, verdict: Lenient<Verdict>) {
        self.signalled = true;
        self.openings.extend(verdict.0.and_then(Verdict::into_pieces));
    }

    /// For a decision that is too large for a signal.
    #[signal]
    pub(crate) fn decide_shelved(
        &mut self,
        _: &mut SyncWorkflowContext<Self>,
        opening: Lenient<Vec<Piece>>,
    ) {
        self.signalled = true;
        self.openings.extend(opening.0);
    }

    #[signal]
    pub(crate) fn resume(&mut self, _: &mut SyncWorkflowContext<Self>, _ignored: Lenient<()>) {
        self.signalled = true;
        if self.stopped().is_some() {
            self.openings.push_back(Vec::new());
        }
    }
}

impl AgentRun {
    pub(crate) fn starting(home: Home, context: Value, opening: Vec<Piece>) -> Self {
        Self { home, context, openings: [opening].into(), ..Self::default() }
    }

    fn stopped(&self) -> Option<Stop> {
        match self.next {
            Some(Next::Stopped(stop)) if self.openings.is_empty() => Some(stop),
            _ => None,
        }
    }
}

fn show_status(ctx: &WorkflowContext<AgentRun>) -> WorkflowResult<()> {
    let status = ctx.state_mut(|run| {
        run.signalled = false;
        let stop = run.stopped();
        let pending = if stop.is_some() { run.pending.clone() } else { Vec::new() };
        Status { stop, cause: stop.and(run.cause.clone()), pending }
    });
    Ok(ctx.upsert_memo([(STATUS_MEMO, Some(MemoValue::new(status)))])?)
}
