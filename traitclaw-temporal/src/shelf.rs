//! A side workflow that holds text for a run: a piece too large for the run's own history, or the
//! journal of a sub-agent.
//!
//! It stays open as long as the run does, so that no retention period can remove it first.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityOptions, SyncWorkflowContext, WorkflowCancellationToken, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};

use crate::TemporalError;
use crate::activities::Activities;
use crate::events::Events;
use crate::log::{Log, Piece};
use crate::storage::Home;

/// Longest time between two looks at whether the run is still open.
const LONGEST_NAP: Duration = Duration::from_secs(24 * 3600);

#[workflow]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Shelf {
    home: Home,
    log: Log,
    /// Who alone may append.
    writer: String,
    nap: Duration,
}

/// A write to a sub-agent's journal.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Write {
    /// Shuts out the writer before, whose worker may only seem to be dead.
    TakeOver { writer: String },
    /// Has no effect a second time.
    Append { writer: String, at: usize, pieces: Vec<Piece> },
}

impl Shelf {
    pub(crate) fn holding(home: Home, pieces: Vec<Piece>) -> Self {
        let mut shelf = Self { nap: home.heartbeat_timeout * 2, home, ..Self::default() };
        shelf.log.append(pieces);
        shelf
    }

    /// What the shelf with this history holds.
    pub(crate) async fn contents(mut events: Events) -> Result<Vec<Piece>, TemporalError> {
        let mut shelf = Self::default();
        while let Some(event) = events.next().await? {
            match event.attributes {
                Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) => {
                    shelf = events.decode(started.input).await?;
                }
                Some(Attributes::WorkflowExecutionUpdateAcceptedEventAttributes(update)) => {
                    let write = update.accepted_request.and_then(|request| request.input?.args);
                    shelf.apply(events.decode(write).await?);
                }
                _ => {}
            }
        }
        Ok(shelf.log.drain_from(0).1)
    }

    /// Says whether the writer is the right one.
    fn apply(&mut self, write: Write) -> bool {
        match write {
            Write::TakeOver { writer } => self.writer = writer,
            Write::Append { writer, .. } if writer != self.writer => return false,
            Write::Append { at, pieces, .. } if at == self.log.len() => self.log.append(pieces),
            Write::Append { .. } => {}
        }
        true
    }
}

#[workflow_methods]
impl Shelf {
    #[init]
    fn new(_: &WorkflowContextView, shelf: Shelf) -> Self {
        shelf
    }

    #[run(name = "traitclaw.shelf")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        let ctx = &*ctx;
        loop {
            let (home, nap) = ctx.state(|shelf| (shelf.home.clone(), shelf.nap));
            select! {
                _ = ctx.timer(nap) => {}
                full = ctx.wait_condition(|_| ctx.continue_as_new_suggested()) => {
                    full?;
                    lighten(ctx, &home, |shelf| &mut shelf.log).await?;
                    ctx.continue_as_new(ctx.state_mut(std::mem::take), Default::default())?;
                }
            }
            match ctx.execute_activity(Activities::is_open, home.run, errand()).await? {
                Some(false) => return Ok(()),
                // A large prompt is shelved before its run starts.
                None if nap == LONGEST_NAP => return Ok(()),
                _ => ctx.state_mut(|shelf| shelf.nap = (nap * 2).min(LONGEST_NAP)),
            }
        }
    }

    #[update]
    pub(crate) fn write(&mut self, _: &mut SyncWorkflowContext<Self>, write: Write) -> bool {
        self.apply(write)
    }
}

/// Shelves a workflow's text until the rest fits in the input of its next execution.
pub(crate) async fn lighten<W>(
    ctx: &WorkflowContext<W>,
    home: &Home,
    log: fn(&mut W) -> &mut Log,
) -> WorkflowResult<()> {
    while let Some((at, text)) = ctx.state_mut(|state| log(state).excess()) {
        let pieces =
            ctx.execute_activity(Activities::shelve, (home.clone(), text), errand()).await?;
        ctx.state_mut(|state| log(state).replace(at, pieces));
    }
    Ok(())
}

/// The options of a short activity that cancellation leaves alone.
fn errand() -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(Duration::from_secs(60))
        .cancellation_token(WorkflowCancellationToken::new())
        .build()
}
