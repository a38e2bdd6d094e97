//! Starting runs.

use std::time::Duration;

use temporalio_client::errors::WorkflowStartError;
use temporalio_client::{ClientOptions, ConnectionOptions, Url, WorkflowStartOptions};
use traitclaw::Run;

use crate::activities::{HEARTBEAT, Opening};
use crate::storage::{Home, Storage};
use crate::workflow::AgentRun;
use crate::{Client, RunHandle, RunRequest, TemporalError};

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
        request: RunRequest,
    ) -> Result<RunHandle, TemporalError> {
        let RunRequest { prompt, mut earlier, context } = request;
        earlier.iter_mut().for_each(Run::leave_journal);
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
        RunHandle::new(Storage { client: self.client.clone(), home })
    }
}
