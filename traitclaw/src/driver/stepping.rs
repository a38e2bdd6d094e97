//! A run taken one step at a time.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use traitclaw_core::driver::{Entry, Invocation, Outcome, Step};
use traitclaw_core::internal::panic::{catch, caught};
use traitclaw_core::{Pending, Run, Stop, async_trait};

use super::Driver;
use super::calls::{InFlight, MAX_AT_ONCE};
use crate::error::Halt;
use crate::session::{Journal, StoreError};
use crate::{Cause, Request, lock};

/// Where the conversation keeps what has been learnt of the model's context window.
const GAUGE: &str = "traitclaw.gauge";

/// One step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Takes the request's prompt, or its decisions, and starts or resumes the run.
    Begin,
    /// Makes one model request, with room made for it first, or runs the completion checks.
    Advance,
    /// Takes one call through the gate.
    Call {
        /// Its position in the turn.
        index: usize,
        /// Whether an earlier try was lost. It then runs only if it is safe to repeat.
        again: bool,
    },
    /// Stops the run.
    Stop {
        /// Why.
        stop: Stop,
        /// The calls that were handed out and never reported, so may have had effects.
        lost: Vec<usize>,
    },
}

/// What comes after a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    /// [`Work::Advance`].
    Advance,
    /// A [`Work::Call`] for each of these positions, given with its tool's name. They may run side
    /// by side, all from the run as it is now; after several, go on with [`Work::Advance`].
    Calls(Vec<(usize, String)>),
    /// [`Work::Stop`], once no call is in flight.
    Stop(Stop),
    /// Nothing, until a [`Work::Begin`] resumes the run.
    Stopped(Stop),
}

/// What came of a step.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stepped {
    /// What happened. Commit all of them or none, and [apply](Run::apply) them to the run.
    pub entries: Vec<Entry>,
    /// What to do then.
    pub next: Next,
    /// The calls that wait for a decision, if the run has stopped.
    pub pending: Vec<Pending>,
    /// What went wrong, if the run stops for it.
    pub cause: Option<Cause>,
    /// The agent's time budget, which is the driver's to keep, from [`Work::Begin`] on.
    pub max_time: Option<Duration>,
}

impl Stepped {
    fn new(
        run: &Run,
        entries: Vec<Entry>,
        next: Next,
        cause: Option<Cause>,
        max_time: Option<Duration>,
    ) -> Self {
        let pending = run.pending().filter(|_| matches!(next, Next::Stopped(_))).cloned().collect();
        Self { entries, next, pending, cause, max_time }
    }
}

impl Request {
    /// Does one step of the run that this request [continues](Self::continuing).
    ///
    /// [Cancelling](Self::cancel_on) interrupts the step, and leaves it to the driver to stop the run.
    pub async fn step(mut self, work: Work) -> Stepped {
        let max_time = self.agent.0.options.limits.max_time;
        let mut run = self.run.take().map_or_else(Run::new, |run| *run);
        run.keep_entries();
        let kept = Kept::default();
        let registry = match &work {
            Work::Begin => match self.screen_prompt().await {
                Ok(()) => caught(self.begin(&mut run, Some(&kept))).await,
                Err(refusal) => {
                    let next = Next::Stopped(Stop::Blocked);
                    return Stepped::new(&run, Vec::new(), next, Some(refusal.into()), max_time);
                }
            },
            Work::Advance | Work::Call { .. } => catch(|| self.narrow(&mut run)),
            Work::Stop { stop, lost } => {
                lost.iter().for_each(|index| run.call_started(*index));
                run.close_finished_turn(&self.agent.0.options.limits);
                run.stop(*stop);
                let (entries, next) =
                    (run.take_entries(), Next::Stopped(run.stopped().unwrap_or(*stop)));
                return Stepped::new(&run, entries, next, None, max_time);
            }
        };
        let registry = match registry.map_err(Cause::Panicked).flatten() {
            Ok(registry) => registry,
            Err(cause) => {
                let next = match (&work, run.stopped().filter(|_| self.prompt.is_none())) {
                    (Work::Begin, stopped) => Next::Stopped(stopped.unwrap_or(Stop::Failed)),
                    _ => Next::Stop(Stop::Failed),
                };
                let entries = match work {
                    Work::Call { index, again: true } => vec![Entry::CallStarted { index }],
                    _ => Vec::new(),
                };
                return Stepped::new(&run, entries, next, Some(cause), max_time);
            }
        };
        let mut driver = Driver::new(self, run, Some(Box::new(kept.clone())), registry);
        driver.starts_calls_early = false;
        let done = match work {
            Work::Advance => caught(driver.advance()).await,
            Work::Call { index, again } => caught(driver.call(index, again)).await,
            Work::Begin | Work::Stop { .. } => Ok(Ok(())),
        };
        let (next, cause) = match done.map_err(Halt::panicked).flatten() {
            Err(halt) if halt.stop != Stop::Cancelled => driver.halt(halt),
            _ => (driver.upcoming(), None),
        };
        let mut entries = std::mem::take(&mut *lock(&kept.0));
        entries.append(&mut driver.run.take_entries());
        Stepped::new(&driver.run, entries, next, cause, max_time)
    }
}

impl Driver {
    async fn advance(&mut self) -> Result<(), Halt> {
        self.run.close_finished_turn(&self.gate.limits);
        if matches!(self.run.next(&self.gate.limits), Step::RunCalls(_)) {
            return Ok(());
        }
        if let Some(learnt) = self.gate.conversation.load(GAUGE).map_err(unreadable)? {
            self.gauge.recall(learnt);
        }
        let before = self.gauge.learnt();
        self.step().await?;
        if self.gauge.learnt() != before {
            self.gate.conversation.save(GAUGE, &self.gauge.learnt()).map_err(unreadable)?;
            self.run.keep_saved_values();
        }
        // An answer that no check looks at needs no step of its own.
        let checks =
            self.request.agent.0.options.completions.len() + self.request.completions.len();
        match self.run.next(&self.gate.limits) {
            Step::Stop(_) if checks == 0 => self.step().await,
            _ => Ok(()),
        }
    }

    async fn call(&mut self, index: usize, again: bool) -> Result<(), Halt> {
        let tools = self.tools().await?;
        if let Some(invocation) = self.ready(index).filter(|_| again) {
            let never_ran = self.gate.approver.is_none()
                && matches!(self.gate.admit(&tools, invocation).await, Err(Outcome::Waiting(_)));
            if !never_ran {
                // As after a crash with the call in flight.
                self.run.call_started(index);
                self.run.resume();
            }
        }
        let batch = self.ready(index).into_iter().collect();
        self.run_calls(&tools, batch, InFlight::default()).await
    }

    fn ready(&self, index: usize) -> Option<Invocation> {
        let Step::RunCalls(batch) = self.run.next(&self.gate.limits) else { return None };
        batch.into_iter().find(|invocation| invocation.index == index)
    }

    fn upcoming(&self) -> Next {
        match (self.run.stopped(), self.run.next(&self.gate.limits)) {
            (Some(stop), _) => Next::Stopped(stop),
            (_, Step::RunCalls(batch)) => Next::Calls(
                batch.into_iter().take(MAX_AT_ONCE).map(|it| (it.index, it.call.name)).collect(),
            ),
            _ => Next::Advance,
        }
    }

    fn halt(&mut self, halt: Halt) -> (Next, Option<Cause>) {
        let next = if halt.stop == Stop::ToolFailed {
            // Its neighbours may still be running elsewhere.
            Next::Stop(halt.stop)
        } else {
            self.run.stop(halt.stop);
            Next::Stopped(halt.stop)
        };
        (next, halt.cause.map(|cause| *cause))
    }
}

fn unreadable(error: serde_json::Error) -> Halt {
    Halt::because(StoreError::from(error))
}

/// The journal of one step, which its driver commits afterwards.
#[derive(Clone, Default)]
struct Kept(Arc<Mutex<Vec<Entry>>>);

#[async_trait]
impl Journal for Kept {
    async fn append(&mut self, mut entries: Vec<Entry>) -> Result<(), StoreError> {
        lock(&self.0).append(&mut entries);
        Ok(())
    }
}
