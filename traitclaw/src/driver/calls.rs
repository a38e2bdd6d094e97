//! One batch of calls, side by side.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use traitclaw_core::ToolSet;
use traitclaw_core::driver::{Admitted, Gate, Invocation, Outcome};

use super::Driver;
use crate::Cause;
use crate::error::Halt;

/// Most calls of one turn that run at once.
pub(super) const MAX_AT_ONCE: usize = 64;

/// How far a call has come, by its position in the turn.
pub(super) enum Stage<'t> {
    /// It may have effects, and waits for the run to record that it starts.
    Admitted(usize, Box<Admitted<'t>>),
    Ended(usize, Outcome),
}

#[derive(Default)]
pub(super) struct InFlight<'t> {
    running: Option<FuturesUnordered<BoxFuture<'t, Stage<'t>>>>,
    /// Stages that were reached before the driver could attend to them.
    reached: Vec<Stage<'t>>,
}

impl<'t> InFlight<'t> {
    pub(super) fn push(&mut self, call: BoxFuture<'t, Stage<'t>>) {
        self.running.get_or_insert_default().push(call);
    }

    /// Lets the calls run, and keeps the stages that they reach.
    pub(super) fn advance(&mut self, cx: &mut Context<'_>) {
        let Some(running) = &mut self.running else { return };
        while let Poll::Ready(Some(stage)) = running.poll_next_unpin(cx) {
            self.reached.push(stage);
        }
    }

    fn len(&self) -> usize {
        self.running.as_ref().map_or(0, FuturesUnordered::len) + self.reached.len()
    }

    async fn next(&mut self) -> Option<Stage<'t>> {
        match self.reached.pop() {
            Some(stage) => Some(stage),
            None => self.running.as_mut()?.next().await,
        }
    }
}

/// Takes a call through the gate. With `announce`, one that may have effects stops short of them.
pub(super) fn begin(
    gate: Arc<Gate>,
    tools: &ToolSet,
    invocation: Invocation,
    announce: bool,
) -> BoxFuture<'_, Stage<'_>> {
    Box::pin(async move {
        let index = invocation.index;
        let admitted = match gate.admit(tools, invocation).await {
            Ok(admitted) => admitted,
            Err(outcome) => return Stage::Ended(index, outcome),
        };
        if announce && !admitted.tool().definition().policy.read_only {
            return Stage::Admitted(index, Box::new(admitted));
        }
        Stage::Ended(index, admitted.run().await)
    })
}

impl Driver {
    pub(super) async fn run_calls<'t>(
        &mut self,
        tools: &'t ToolSet,
        batch: Vec<Invocation>,
        mut in_flight: InFlight<'t>,
    ) -> Result<(), Halt> {
        let announce = self.journal.is_some();
        let mut waiting = batch.into_iter();
        let mut fatal = None;
        if let (1, 0) = (waiting.len(), in_flight.len()) {
            // The usual case needs no set of futures.
            for only in waiting.by_ref() {
                in_flight.reached.push(begin(self.gate.clone(), tools, only, announce).await);
            }
        }
        loop {
            let room =
                if fatal.is_some() { 0 } else { MAX_AT_ONCE.saturating_sub(in_flight.len()) };
            for invocation in waiting.by_ref().take(room) {
                in_flight.push(begin(self.gate.clone(), tools, invocation, announce));
            }
            let Some(stage) = in_flight.next().await else { return fatal.map_or(Ok(()), Err) };
            match stage {
                Stage::Admitted(index, admitted) => {
                    self.run.call_started(index);
                    self.commit_beside(&mut in_flight).await?;
                    in_flight
                        .push(Box::pin(async move { Stage::Ended(index, admitted.run().await) }));
                }
                Stage::Ended(index, outcome) => {
                    if let Outcome::Fatal(result) = &outcome {
                        let cause = Cause::Tool {
                            name: result.name.clone(),
                            message: result.text().into(),
                        };
                        fatal.get_or_insert(Halt::because(cause));
                    }
                    self.run.used(self.gate.take_delegated_usage());
                    self.run.call_ended(index, outcome, &self.gate.limits);
                    self.commit_beside(&mut in_flight).await?;
                }
            }
        }
    }

    /// Commits while the calls go on: a sub-agent among them may hold what the store waits for.
    async fn commit_beside(&mut self, in_flight: &mut InFlight<'_>) -> Result<(), Halt> {
        let mut commit = std::pin::pin!(self.commit());
        std::future::poll_fn(|cx| {
            let committed = commit.as_mut().poll(cx);
            if committed.is_pending() {
                in_flight.advance(cx);
            }
            committed
        })
        .await
    }
}
