//! The workflow of a run. It schedules the steps that the run asks for, and keeps what they report.
//!
//! It knows nothing of the agent, so no change to one can make the replay of a history differ.

mod schedule;

use std::collections::VecDeque;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    SyncWorkflowContext, WaitConditionOptions, WorkflowCancellationToken, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};
use traitclaw::driver::Next;
use traitclaw::{Pending, Stop};

use self::schedule::{Ending, drive};
use crate::activities::Opening;
use crate::log::{Log, Page, Piece};
use crate::storage::Home;

/// Its input too, and all that one execution hands to the next.
#[workflow]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct AgentRun {
    home: Home,
    context: Value,
    key: String,
    log: Log,
    /// The prompt, then decisions and calls to resume, each taken when the run is stopped.
    openings: VecDeque<Vec<Piece>>,
    /// How many of them have been taken.
    opened: usize,
    /// None until the run has begun.
    next: Option<Next>,
    pending: Vec<Pending>,
    cause: Option<String>,
    /// The calls that were handed out and never reported.
    lost: Vec<usize>,
    deadline: Option<SystemTime>,
    #[serde(skip)]
    closing: bool,
}

/// How a run stands.
#[derive(Serialize, Deserialize)]
pub(crate) struct Status {
    /// None while it has work to do.
    pub(crate) stop: Option<Stop>,
    pub(crate) cause: Option<String>,
    /// The calls that `decide` can name, for clients that cannot read the journal.
    pub(crate) pending: Vec<Pending>,
    /// The update id under which clients share one `wait`, since few may be in flight at once.
    pub(crate) wait_id: String,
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
        ctx.state_mut(|run| run.closing = true);
        ctx.wait_condition_with_options(|_| ctx.all_handlers_finished(), uncancellable()).await?;
        if let Ending::HistoryFull = ended? {
            ctx.continue_as_new(ctx.state_mut(std::mem::take), Default::default())?;
        }
        Ok(())
    }

    #[signal]
    pub(crate) fn decide(&mut self, _: &mut SyncWorkflowContext<Self>, verdict: Value) {
        // Read here, since a signal that the SDK cannot read fails the workflow's task for ever.
        let Ok(verdict) = serde_json::from_value(verdict) else { return };
        let opening =
            serde_json::to_string(&Opening { verdict: Some(verdict), ..Opening::default() });
        self.openings.extend(opening.map(|json| vec![Piece::Text(json)]));
    }

    /// For a decision that is too large for a signal.
    #[signal]
    pub(crate) fn decide_shelved(
        &mut self,
        _: &mut SyncWorkflowContext<Self>,
        opening: Vec<Piece>,
    ) {
        self.openings.push_back(opening);
    }

    #[signal]
    pub(crate) fn resume(&mut self, _: &mut SyncWorkflowContext<Self>) {
        if self.stopped().is_some() {
            self.openings.push_back(Vec::new());
        }
    }

    #[query]
    pub(crate) fn status(&self, ctx: &WorkflowContextView) -> Status {
        let wait_id = format!("wait-{}-{}", ctx.run_id(), self.opened + self.openings.len());
        let stop = self.stopped();
        let pending = if stop.is_some() { self.pending.clone() } else { Vec::new() };
        Status { stop, cause: self.cause.clone(), pending, wait_id }
    }

    #[query]
    pub(crate) fn read(&self, _: &WorkflowContextView, from: usize) -> Page {
        self.log.page(from)
    }

    /// Answers when the run stops, or sooner if this execution ends.
    #[update]
    pub(crate) async fn wait(ctx: &mut WorkflowContext<Self>) {
        let over = |run: &Self| run.closing || run.stopped().is_some();
        let _never_cancelled = ctx.wait_condition_with_options(over, uncancellable()).await;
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

fn uncancellable() -> WaitConditionOptions {
    WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new()).build()
}
