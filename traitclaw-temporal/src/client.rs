//! Starting runs, and following them.

use std::time::Duration;

use serde_json::Value;
use temporalio_client::errors::{
    WorkflowInteractionError, WorkflowStartError, WorkflowUpdateError,
};
use temporalio_client::{
    ClientOptions, ConnectionOptions, Url, WorkflowExecuteUpdateOptions, WorkflowHandle,
    WorkflowStartOptions,
};
use traitclaw::driver::Step;
use traitclaw::{Decision, Limits, Output, Prompt, Run, Stop};

use crate::activities::{HEARTBEAT, Opening, Verdict};
use crate::replica::Replica;
use crate::storage::{Home, INLINE_BYTES, Storage, persist, query_error};
use crate::workflow::{AgentRun, Status};
use crate::{Client, Stopped, TemporalError};

/// The context goes with each of up to 64 calls at once.
const MAX_CONTEXT_BYTES: usize = 8 << 10;

/// A client for the `default` namespace of the server at `address`, such as `http://localhost:7233`.
///
/// For another namespace, TLS or a payload codec, make the [`Client`] with the SDK.
pub async fn connect(address: &str) -> Result<Client, TemporalError> {
    let scheme = if address.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{address}")).map_err(TemporalError::server)?;
    let client =
        Client::connect(ConnectionOptions::new(url).build(), ClientOptions::new("default").build());
    client.await.map_err(TemporalError::server)
}

/// What a run is to do.
#[derive(Debug, Clone)]
pub struct Task {
    prompt: Option<Prompt>,
    earlier: Option<Run>,
    context: Value,
}

impl Task {
    /// A task that begins with `prompt`.
    pub fn new(prompt: impl Into<Prompt>) -> Self {
        Self { prompt: Some(prompt.into()), earlier: None, context: Value::Null }
    }

    /// Goes on with the task of a stopped run, as from a cancelled workflow or the tokio driver.
    pub fn resume(run: Run) -> Self {
        Self { prompt: None, earlier: Some(run), context: Value::Null }
    }

    /// Goes on in the conversation of an earlier run.
    pub fn continuing(mut self, run: Run) -> Self {
        self.earlier = Some(run);
        self
    }

    /// Data for the worker's [`prepare`](crate::AgentWorker::prepare), such as a tenant's id. It is
    /// kept in Temporal's history, so it must hold no secret.
    pub fn context(mut self, context: Value) -> Self {
        self.context = context;
        self
    }
}

/// Starts runs on the workers of one task queue. It needs no agent and no model's key.
#[derive(Clone)]
pub struct AgentClient {
    client: Client,
    task_queue: String,
    heartbeat_timeout: Duration,
}

impl AgentClient {
    /// A client for the agent that the workers on `task_queue` have.
    pub fn new(client: Client, task_queue: impl Into<String>) -> Self {
        Self { client, task_queue: task_queue.into(), heartbeat_timeout: Duration::from_secs(30) }
    }

    /// How long a worker may be silent before its step goes to another. Default: 30 seconds; at least 2.
    pub fn heartbeat_timeout(mut self, timeout: Duration) -> Self {
        self.heartbeat_timeout = timeout.max(HEARTBEAT * 4);
        self
    }

    /// Starts a run whose workflow id is `id`.
    pub async fn start(
        &self,
        id: impl Into<String>,
        task: Task,
    ) -> Result<RunHandle, TemporalError> {
        let Task { prompt, earlier, context } = task;
        if context.to_string().len() > MAX_CONTEXT_BYTES {
            return Err(TemporalError::ContextTooLarge(MAX_CONTEXT_BYTES));
        }
        let handle = self.handle(id);
        let opening = serde_json::to_string(&Opening { prompt, earlier, verdict: None })?;
        let run = AgentRun::starting(
            handle.storage.home.clone(),
            context,
            handle.storage.put(opening).await?,
        );
        let options = WorkflowStartOptions::new(&self.task_queue, handle.id()).build();
        match self.client.start_workflow(AgentRun::run, run, options).await {
            Ok(_) => Ok(handle),
            Err(WorkflowStartError::AlreadyStarted { .. }) => {
                Err(TemporalError::AlreadyStarted(handle.id().into()))
            }
            Err(error) => Err(TemporalError::server(error)),
        }
    }

    /// The latest run with this id, whoever started it.
    pub fn handle(&self, id: impl Into<String>) -> RunHandle {
        let home = Home {
            run: id.into(),
            task_queue: self.task_queue.clone(),
            heartbeat_timeout: self.heartbeat_timeout,
        };
        RunHandle { storage: Storage { client: self.client.clone(), home }, by: None }
    }
}

/// A run on Temporal. Dropping this leaves it running.
#[derive(Clone)]
pub struct RunHandle {
    storage: Storage,
    by: Option<String>,
}

impl RunHandle {
    /// Its workflow id.
    pub fn id(&self) -> &str {
        &self.storage.home.run
    }

    /// Waits until the run stops. `Ok` only if the model finished.
    ///
    /// After any other [stop](TemporalError::Stopped) but a cancellation, the workflow stays open:
    /// decide about its calls or [`resume`](Self::resume) it, and wait again.
    pub async fn result(&self) -> Result<Output, TemporalError> {
        let mut is_open = true;
        let (stop, cause) = loop {
            match persist(|| self.status()).await? {
                Status { stop: Some(stop), cause, .. } => break (stop, cause),
                _ if !is_open => return Err(TemporalError::Terminated(self.id().into())),
                Status { wait_id, .. } => is_open = persist(|| self.wait(&wait_id)).await?,
            }
        };
        match (stop, self.load().await?) {
            (Stop::Finished, run) => Ok(run.into_output()),
            (stop, run) => Err(TemporalError::Stopped(Box::new(Stopped { stop, cause, run }))),
        }
    }

    /// The run as it stands, with its history and its [pending](Run::pending) calls.
    ///
    /// Calls that are due count as in flight, so a run that goes on from this repeats no effect.
    pub async fn load(&self) -> Result<Run, TemporalError> {
        let mut replica = Replica::default();
        replica.catch_up(&self.storage, None).await?;
        let mut run = replica.run;
        // Which of them a worker has begun is known only when it reports.
        if let Step::RunCalls(due) = run.next(&Limits::default()) {
            due.iter().for_each(|call| run.call_started(call.index));
        }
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
    pub async fn decide(
        &self,
        id: impl Into<String>,
        decision: Decision,
    ) -> Result<(), TemporalError> {
        let verdict = Verdict { id: id.into(), decision, by: self.by.clone() };
        // A signal has no answer, so the decision is tried on a copy first.
        self.load().await?.decide(&verdict.id, verdict.decision.clone(), None)?;
        let workflow = self.workflow();
        let sent = if serde_json::to_string(&verdict)?.len() <= INLINE_BYTES {
            workflow
                .signal(AgentRun::decide, serde_json::to_value(verdict)?, Default::default())
                .await
        } else {
            let opening =
                serde_json::to_string(&Opening { verdict: Some(verdict), ..Opening::default() })?;
            let pieces = self.storage.put(opening).await?;
            workflow.signal(AgentRun::decide_shelved, pieces, Default::default()).await
        };
        self.sent(sent)
    }

    /// Goes on after a limit or a failure. It has no effect on a run that is under way.
    pub async fn resume(&self) -> Result<(), TemporalError> {
        self.sent(self.workflow().signal(AgentRun::resume, (), Default::default()).await)
    }

    /// Interrupts the model request or the calls in flight, and closes the workflow.
    pub async fn cancel(&self) -> Result<(), TemporalError> {
        self.sent(self.workflow().cancel(Default::default()).await)
    }

    async fn status(&self) -> Result<Status, TemporalError> {
        let status = self.workflow().query(AgentRun::status, (), Default::default()).await;
        status.map_err(|error| query_error(self.id(), error))
    }

    /// Waits until the status may have changed. False if the workflow is closed.
    async fn wait(&self, wait_id: &str) -> Result<bool, TemporalError> {
        let options = WorkflowExecuteUpdateOptions::builder().update_id(wait_id.to_owned()).build();
        match self.workflow().execute_update(AgentRun::wait, (), options).await {
            Ok(()) => Ok(true),
            // The second is a wait that was in flight when the workflow was terminated.
            Err(WorkflowUpdateError::NotFound(_) | WorkflowUpdateError::Failed(_)) => Ok(false),
            Err(error) => Err(TemporalError::server(error)),
        }
    }

    fn workflow(&self) -> WorkflowHandle<Client, AgentRun> {
        self.storage.client.get_workflow_handle(self.id())
    }

    fn sent(&self, sent: Result<(), WorkflowInteractionError>) -> Result<(), TemporalError> {
        sent.map_err(|error| match error {
            WorkflowInteractionError::NotFound(_) => TemporalError::NotFound(self.id().into()),
            error => TemporalError::server(error),
        })
    }
}
