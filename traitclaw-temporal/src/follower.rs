//! A run's journal and status, gathered from the history of one execution of its workflow.

use std::collections::BTreeMap;

use temporalio_client::UntypedWorkflow;
use temporalio_common::SignalDefinition;
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use crate::TemporalError;
use crate::activities::{Activities, Report};
use crate::events::Events;
use crate::log::{Log, Piece};
use crate::storage::Storage;
use crate::workflow::{AgentRun, STATUS_MEMO, Status};

pub(crate) struct Follower {
    events: Events,
    last_event: i64,
    pub(crate) log: Log,
    /// How much of the journal the execution began with.
    pub(crate) inherited: usize,
    /// The steps under way by the event that scheduled them, each with its text once it has ended.
    /// The workflow appends them in that order, when all have ended.
    steps: BTreeMap<i64, Option<Vec<Piece>>>,
    /// As the workflow last showed it, unless it has been told something since.
    pub(crate) status: Status,
    /// Whether a newer execution has taken over.
    pub(crate) is_continued: bool,
}

impl Follower {
    /// At the start of `execution`.
    pub(crate) async fn new(storage: &Storage, execution: &str) -> Result<Self, TemporalError> {
        let mut follower = Self {
            events: Events::following(&storage.client, &storage.home.run, execution),
            last_event: 0,
            log: Log::default(),
            inherited: 0,
            steps: BTreeMap::new(),
            status: Status::default(),
            is_continued: false,
        };
        follower.advance().await?;
        Ok(follower)
    }

    /// At the newest event of the latest execution.
    pub(crate) async fn current(storage: &Storage) -> Result<Self, TemporalError> {
        let id = &storage.home.run;
        let workflow = storage.client.get_workflow_handle::<UntypedWorkflow>(id);
        let latest = workflow.describe(Default::default()).await;
        let latest = latest.map_err(|error| TemporalError::about(id, error))?;
        let mut follower = Self::new(storage, latest.run_id()).await?;
        while follower.last_event < latest.history_length() as i64 && follower.advance().await? {}
        Ok(follower)
    }

    /// Waits for an event, and takes it in. False if the execution is closed.
    pub(crate) async fn advance(&mut self) -> Result<bool, TemporalError> {
        let Some(event) = self.events.next().await? else { return Ok(false) };
        self.last_event = event.event_id;
        let Some(attributes) = event.attributes else { return Ok(true) };
        match attributes {
            Attributes::WorkflowExecutionStartedEventAttributes(started) => {
                self.log = self.events.decode::<AgentRun>(started.input).await?.log;
                self.inherited = self.log.len();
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
            }
            Attributes::WorkflowExecutionSignaledEventAttributes(signal) => {
                let heeded = [
                    AgentRun::decide.name(),
                    AgentRun::decide_shelved.name(),
                    AgentRun::resume.name(),
                ];
                if heeded.contains(&signal.signal_name.as_str()) {
                    self.status = Status::default();
                }
            }
            Attributes::WorkflowExecutionCancelRequestedEventAttributes(_) => {
                self.status = Status::default();
            }
            Attributes::WorkflowExecutionTerminatedEventAttributes(_)
            | Attributes::WorkflowExecutionTimedOutEventAttributes(_) => {
                self.status = Status::default();
                self.append_steps();
            }
            Attributes::WorkflowExecutionContinuedAsNewEventAttributes(_) => {
                self.is_continued = true;
            }
            _ => {}
        }
        Ok(true)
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
