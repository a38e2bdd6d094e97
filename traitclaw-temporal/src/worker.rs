use std::sync::Arc;

use serde_json::Value;
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use traitclaw::{Agent, Prompt, Request, Run};

use crate::activities::{Activities, HEARTBEAT};
use crate::shelf::Shelf;
use crate::workflow::AgentRun;
use crate::{Client, TemporalError};

type Prepare = dyn Fn(Request, &RunInfo) -> Request + Send + Sync;

/// Does the steps of an agent's runs. Every worker on one task queue must have the same agent.
#[derive(Clone)]
pub struct AgentWorker {
    agent: Agent,
    prepare: Arc<Prepare>,
}

/// What a worker knows of the run that a step belongs to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RunInfo {
    /// Its workflow id.
    pub id: String,
    /// The [context](crate::RunRequest::context) of its request; null without one.
    pub context: Value,
}

impl AgentWorker {
    /// A worker for `agent`.
    pub fn new(agent: Agent) -> Self {
        Self { agent, prepare: Arc::new(|request, _| request) }
    }

    /// Adds what is particular to a run, such as values, instructions or a choice of tools, to the
    /// request of each step. Values and keys given here never reach Temporal.
    pub fn prepare(
        mut self,
        prepare: impl Fn(Request, &RunInfo) -> Request + Send + Sync + 'static,
    ) -> Self {
        self.prepare = Arc::new(prepare);
        self
    }

    /// Takes steps from `task_queue` for as long as the process lives.
    ///
    /// The SDK's future is not `Send`, so await it in `main` or on a thread of its own.
    pub async fn run(
        self,
        client: Client,
        task_queue: impl Into<String>,
    ) -> Result<(), TemporalError> {
        let runtime =
            Runtime::from_current_tokio(Default::default()).map_err(TemporalError::server)?;
        let mut worker = Worker::new(&runtime, client, self.options(task_queue)?)
            .map_err(TemporalError::server)?;
        worker.run().await.map_err(TemporalError::server)
    }

    /// The SDK's options with the agent registered, for a [`Worker`] that you tune, shut down or
    /// give workflows of your own.
    pub fn options(self, task_queue: impl Into<String>) -> Result<WorkerOptions, TemporalError> {
        let options = WorkerOptions::new(task_queue)
            // A cancellation comes in the answer to a heartbeat, so those are not held back.
            .max_heartbeat_throttle_interval(HEARTBEAT * 2)
            .register_activities(Activities { worker: self, replicas: Default::default() })
            .register_workflow::<AgentRun>()
            .and_then(|options| options.register_workflow::<Shelf>());
        Ok(options.map_err(TemporalError::server)?.build())
    }

    pub(crate) fn request(&self, prompt: Option<Prompt>, run: Run, info: &RunInfo) -> Request {
        let request = match prompt {
            Some(prompt) => self.agent.request(prompt).continuing(run),
            None => self.agent.resume(run),
        };
        (self.prepare)(request, info)
    }
}
