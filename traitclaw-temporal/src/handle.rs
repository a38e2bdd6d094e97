//! Following a run, and deciding about its calls.

use temporalio_client::WorkflowHandle;
use temporalio_client::errors::WorkflowInteractionError;
use traitclaw::driver::Step;
use traitclaw::{Decision, Limits, Output, Run, Stop};
use uuid::Uuid;

use crate::activities::{Opening, Verdict};
use crate::follower::{Follower, describe};
use crate::replica::Replica;
use crate::storage::{INLINE_BYTES, Storage};
use crate::workflow::{AgentRun, Lenient, Status};
use crate::{Client, Stopped, TemporalError};

/// A run on Temporal. Dropping this leaves it running.
#[derive(Clone)]
pub struct RunHandle {
    pub(crate) storage: Storage,
    by: Option<String>,
}

impl RunHandle {
    pub(crate) fn new(storage: Storage) -> Self {
        Self { storage, by: None }
    }

    /// Its workflow id.
    pub fn id(&self) -> &str {
        &self.storage.home.run
    }

    /// Waits until the run stops. `Ok` only if the model finished.
    ///
    /// After a [stop](TemporalError::Stopped) for a waiting call, a limit or a failed step, the workflow
    /// stays open: decide about its calls or [`resume`](Self::resume) it, and wait again.
    pub async fn result(&self) -> Result<Output, TemporalError> {
        let mut follower = Follower::at_stop(&self.storage).await?;
        let Status { stop, cause, .. } = std::mem::take(&mut follower.status);
        let stop = stop.ok_or_else(|| TemporalError::Terminated(self.id().into()))?;
        match (stop, self.rebuild(&mut follower).await?) {
            (Stop::Finished, run) => Ok(run.into_output()),
            (stop, run) => Err(TemporalError::Stopped(Box::new(Stopped { stop, cause, run }))),
        }
    }

    /// The run as it stands, with its history and its [pending](Run::pending) calls.
    ///
    /// Calls that are due count as in flight, so a run that goes on from this repeats no effect.
    pub async fn load(&self) -> Result<Run, TemporalError> {
        self.rebuild(&mut Follower::current(&self.storage).await?).await
    }

    async fn rebuild(&self, follower: &mut Follower) -> Result<Run, TemporalError> {
        let mut replica = Replica::default();
        replica.take_in(&self.storage, &mut follower.log).await?;
        let mut run = replica.run;
        // Which of them a worker has begun is known only when it reports.
        if let Step::RunCalls(due) = run.next(&Limits::default()) {
            due.iter().for_each(|call| run.call_started(call.index));
        }
        run.leave_journal();
        Ok(run)
    }

    /// Says who makes this handle's decisions, for the journal.
    pub fn by(mut self, who: impl Into<String>) -> Self {
        self.by = Some(who.into());
        self
    }

    /// Approves the pending call `id`.
    pub async fn approve(&self, id: impl Into<String>) -> Result<(), TemporalError> {
        self.decide(id, Decision::Approve).await
    }

    /// Refuses the pending call `id`, and gives the model the reason.
    pub async fn deny(
        &self,
        id: impl Into<String>,
        reason: impl Into<String>,
    ) -> Result<(), TemporalError> {
        self.decide(id, Decision::deny(reason)).await
    }

    /// Gives the pending call `id` its result.
    pub async fn answer(
        &self,
        id: impl Into<String>,
        result: impl Into<String>,
    ) -> Result<(), TemporalError> {
        self.decide(id, Decision::answer(result)).await
    }

    /// Decides about the pending call `id` in any way, such as with other arguments.
    ///
    /// Of several decisions about one call, the first holds, and the others fail.
    pub async fn decide(
        &self,
        id: impl Into<String>,
        decision: Decision,
    ) -> Result<(), TemporalError> {
        let mark = Some(Uuid::new_v4().to_string());
        let verdict = Verdict { id: id.into(), decision, by: self.by.clone(), mark: mark.clone() };
        // A signal has no answer, so the decisions are tried on a copy, in the workflow's order.
        let mut follower = Follower::current(&self.storage).await?;
        let mut run = self.rebuild(&mut follower).await?;
        while let Some(earlier) = self.next_verdict(&mut follower).await? {
            drop(run.decide(&earlier.id, earlier.decision, None));
        }
        run.clone().decide(&verdict.id, verdict.decision.clone(), None)?;
        self.send(verdict).await?;
        while follower.advance().await? {
            let Some(heard) = self.next_verdict(&mut follower).await? else { continue };
            let taken = run.decide(&heard.id, heard.decision, None);
            if heard.mark == mark {
                return Ok(taken?);
            }
        }
        Ok(())
    }

    async fn next_verdict(
        &self,
        follower: &mut Follower,
    ) -> Result<Option<Verdict>, TemporalError> {
        while let Some(pieces) = follower.decisions.pop_front() {
            if let Some(verdict) = Opening::read(&self.storage, pieces).await?.verdict {
                return Ok(Some(verdict));
            }
        }
        Ok(None)
    }

    async fn send(&self, verdict: Verdict) -> Result<(), TemporalError> {
        let workflow = self.workflow();
        let sent = if serde_json::to_string(&verdict)?.len() <= INLINE_BYTES {
            workflow.signal(AgentRun::decide, Lenient(Some(verdict)), Default::default()).await
        } else {
            let pieces = Lenient(Some(self.storage.put(verdict.into_opening()?).await?));
            workflow.signal(AgentRun::decide_shelved, pieces, Default::default()).await
        };
        self.sent(sent)
    }

    /// Goes on after a limit or a failure. It has no effect on a run that is under way.
    pub async fn resume(&self) -> Result<(), TemporalError> {
        describe(&self.storage).await?;
        self.sent(self.workflow().signal(AgentRun::resume, Lenient(None), Default::default()).await)
    }

    /// Interrupts the model request or the calls in flight, and closes the workflow.
    pub async fn cancel(&self) -> Result<(), TemporalError> {
        describe(&self.storage).await?;
        self.sent(self.workflow().cancel(Default::default()).await)
    }

    fn workflow(&self) -> WorkflowHandle<Client, AgentRun> {
        self.storage.client.get_workflow_handle(self.id())
    }

    fn sent(&self, sent: Result<(), WorkflowInteractionError>) -> Result<(), TemporalError> {
        sent.map_err(|error| TemporalError::about(self.id(), error))
    }
}
