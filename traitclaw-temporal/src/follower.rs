//! A run's journal and status, gathered from the history of one execution of its workflow.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use temporalio_client::{UntypedWorkflow, WorkflowExecutionDescription};
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::enums::v1::PendingWorkflowTaskState;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::{SignalDefinition, WorkflowDefinition};

use crate::TemporalError;
use crate::activities::{Activities, Report, Verdict};
use crate::events::Events;
use crate::log::{Log, Piece};
use crate::storage::{Storage, retrying};
use crate::workflow::{AgentRun, STATUS_MEMO, Status};

/// After a wait was cut off, as by a proxy or a server's restart.
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Follower {
    events: Events,
    last_event: i64,
    execution: String,
    /// The execution that continued as this one; empty for the first.
    pub(crate) predecessor: String,
    /// The run's first execution, which those that continue or reset it name too.
    origin: String,
    pub(crate) log: Log,
    /// The steps under way by the event that scheduled them, each with its text once it has ended.
    /// The workflow appends them in that order, when all have ended.
    steps: BTreeMap<i64, Option<Vec<Piece>>>,
    /// The decisions that have been sent since it last stopped, as openings.
    pub(crate) decisions: VecDeque<Vec<Piece>>,
    /// As the workflow last showed it, unless it has been told something since.
    pub(crate) status: Status,
}

impl Follower {
    /// At the start of `execution`.
    pub(crate) async fn new(storage: &Storage, execution: &str) -> Result<Self, TemporalError> {
        let mut follower = Self {
            events: Events::following(&storage.client, &storage.home.run, execution),
            last_event: 0,
            execution: execution.into(),
            predecessor: String::new(),
            origin: String::new(),
            log: Log::default(),
            steps: BTreeMap::new(),
            decisions: VecDeque::new(),
            status: Status::default(),
        };
        follower.advance().await?;
        Ok(follower)
    }

    /// At the newest event of the latest execution.
    pub(crate) async fn current(storage: &Storage) -> Result<Self, TemporalError> {
        retrying(|| async {
            let latest = describe(storage).await?;
            let mut follower = Self::new(storage, latest.run_id()).await?;
            follower.read_to(latest.history_length()).await?;
            Ok(follower)
        })
        .await
    }

    /// Once the run has stopped, or its last execution is closed.
    pub(crate) async fn at_stop(storage: &Storage) -> Result<Self, TemporalError> {
        loop {
            let mut follower = Self::current(storage).await?;
            match follower.read_to_stop(storage).await {
                Ok(true) => return Ok(follower),
                Ok(false) => {}
                Err(TemporalError::Server(_)) => tokio::time::sleep(PAUSE).await,
                Err(error) => return Err(error),
            }
        }
    }

    /// False if the run goes on in another execution.
    async fn read_to_stop(&mut self, storage: &Storage) -> Result<bool, TemporalError> {
        loop {
            while self.status.stop.is_none() && self.advance().await? {}
            let latest = describe(storage).await?;
            if latest.run_id() != self.execution {
                let info = latest.raw().workflow_execution_info.as_ref();
                if info.is_some_and(|info| info.first_run_id == self.origin) {
                    return Ok(false);
                }
                // Another run has taken the id since this one closed.
                return self.read_to(usize::MAX).await.map(|()| true);
            }
            self.read_to(latest.history_length()).await?;
            // While a worker has a task, the server keeps new signals out of the history.
            let task = latest.raw().pending_workflow_task.as_ref();
            let is_busy =
                task.is_some_and(|task| task.state() == PendingWorkflowTaskState::Started);
            if (self.status.stop.is_some() && !is_busy) || !self.advance().await? {
                return Ok(true);
            }
        }
    }

    async fn read_to(&mut self, event: usize) -> Result<(), TemporalError> {
        while (self.last_event as usize) < event && self.advance().await? {}
        Ok(())
    }

    /// Waits for an event, and takes it in. False if the execution is closed.
    pub(crate) async fn advance(&mut self) -> Result<bool, TemporalError> {
        let Some(event) = self.events.next().await? else { return Ok(false) };
        self.last_event = event.event_id;
        let Some(attributes) = event.attributes else { return Ok(true) };
        match attributes {
            Attributes::WorkflowExecutionStartedEventAttributes(started) => {
                let run: AgentRun = self.events.decode(started.input).await?;
                // In a first execution, the one opening is the prompt.
                if run.log.len() > 0 {
                    (self.log, self.decisions) = (run.log, run.openings);
                }
                self.predecessor = started.continued_execution_run_id;
                self.origin = started.first_execution_run_id;
            }
            Attributes::ActivityTaskScheduledEventAttributes(scheduled)
                if scheduled
                    .activity_type
                    .as_ref()
                    .is_some_and(|of| of.name != Activities::shelve.name()) =>
            {
                self.steps.insert(event.event_id, None);
            }
            Attributes::ActivityTaskCompletedEventAttributes(completed)
                if self.steps.contains_key(&completed.scheduled_event_id) =>
            {
                let report: Report = self.events.decode(completed.result).await?;
                self.end_step(completed.scheduled_event_id, report.pieces);
            }
            Attributes::ActivityTaskFailedEventAttributes(lost) => {
                self.end_step(lost.scheduled_event_id, Vec::new());
            }
            Attributes::ActivityTaskTimedOutEventAttributes(lost) => {
                self.end_step(lost.scheduled_event_id, Vec::new());
            }
            Attributes::ActivityTaskCanceledEventAttributes(lost) => {
                self.end_step(lost.scheduled_event_id, Vec::new());
            }
            Attributes::WorkflowPropertiesModifiedEventAttributes(modified) => {
                let memo = modified.upserted_memo.unwrap_or_default().fields.remove(STATUS_MEMO);
                let payloads = Payloads { payloads: memo.into_iter().collect() };
                self.status = self.events.decode(Some(payloads)).await?;
                if self.status.stop.is_some() {
                    self.decisions.clear();
                }
            }
            Attributes::WorkflowExecutionSignaledEventAttributes(signal) => {
                self.hear(&signal.signal_name, signal.input).await;
            }
            Attributes::WorkflowExecutionCancelRequestedEventAttributes(_) => {
                self.status = Status::default();
            }
            Attributes::WorkflowExecutionTerminatedEventAttributes(_)
            | Attributes::WorkflowExecutionTimedOutEventAttributes(_) => {
                self.status = Status::default();
                self.append_steps();
            }
            _ => {}
        }
        Ok(true)
    }

    /// Takes a signal as the workflow does, which ignores malformed input.
    async fn hear(&mut self, signal: &str, input: Option<Payloads>) {
        if signal == AgentRun::decide.name() {
            let verdict = self.events.decode::<Verdict>(input).await.ok();
            self.decisions.extend(verdict.and_then(Verdict::into_pieces));
        } else if signal == AgentRun::decide_shelved.name() {
            self.decisions.extend(self.events.decode::<Vec<Piece>>(input).await);
        } else if signal != AgentRun::resume.name() {
            return;
        }
        self.status = Status::default();
    }

    fn end_step(&mut self, scheduled: i64, pieces: Vec<Piece>) {
        self.steps.entry(scheduled).and_modify(|text| *text = Some(pieces));
        if self.steps.values().all(Option::is_some) {
            self.append_steps();
        }
    }

    fn append_steps(&mut self) {
        let ended = std::mem::take(&mut self.steps).into_values().flatten();
        ended.for_each(|pieces| self.log.append(pieces));
    }
}

/// The latest execution of the run.
pub(crate) async fn describe(
    storage: &Storage,
) -> Result<WorkflowExecutionDescription, TemporalError> {
    let id = &storage.home.run;
    let workflow = storage.client.get_workflow_handle::<UntypedWorkflow>(id);
    match workflow.describe(Default::default()).await {
        Ok(latest) if latest.workflow_type() == AgentRun::run.name() => Ok(latest),
        Ok(_) => Err(TemporalError::NotARun(id.clone())),
        Err(error) => Err(TemporalError::about(id, error)),
    }
}
