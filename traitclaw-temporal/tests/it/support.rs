//! A Temporal server, workers for it, and the tools that the tests share.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::Value;
use temporalio_sdk::{Runtime, Worker};
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, FnTool};
use traitclaw_temporal::temporalio_client::UntypedWorkflow;
use traitclaw_temporal::{AgentClient, AgentWorker, Client, RunHandle, connect};

/// A history may have a fiftieth of the usual events, so that short tests reach the limit.
pub(crate) const MAX_EVENTS: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(300);

/// A child that is killed when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// A task queue of one test's own, on the server that the tests running now share.
pub(crate) struct Queue {
    server: Arc<(Process, String)>,
    pub(crate) name: String,
    pub(crate) client: Client,
    pub(crate) agents: AgentClient,
}

fn temporal() -> Command {
    let program = std::env::var_os("TRAITCLAW_TEST_TEMPORAL");
    Command::new(program.expect("TRAITCLAW_TEST_TEMPORAL names the `temporal` command"))
}

fn server() -> Arc<(Process, String)> {
    static SHARED: Mutex<Weak<(Process, String)>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().unwrap();
    let server = shared.upgrade().unwrap_or_else(|| {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = temporal();
        command
            .args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port"])
            .arg(port.to_string());
        for (limit, events) in [("suggestContinueAsNew", MAX_EVENTS / 5), ("error", MAX_EVENTS)] {
            command
                .arg("--dynamic-config-value")
                .arg(format!("limit.historyCount.{limit}={events}"));
        }
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Arc::new((Process(child), format!("127.0.0.1:{port}")))
    });
    *shared = Arc::downgrade(&server);
    server
}

impl Queue {
    pub(crate) async fn new() -> Self {
        let (server, name) = (server(), uuid::Uuid::new_v4().to_string());
        let client = eventually(async || {
            let client = connect(&server.1).await.ok()?;
            client.count_workflows("", Default::default()).await.ok().map(|_| client)
        })
        .await;
        let agents =
            AgentClient::new(client.clone(), &name).heartbeat_timeout(Duration::from_secs(5));
        Self { server, name, client, agents }
    }

    pub(crate) fn address(&self) -> &str {
        &self.server.1
    }

    /// Runs `test` with a worker in this process.
    pub(crate) async fn serving<T>(&self, worker: AgentWorker, test: impl Future<Output = T>) -> T {
        tokio::select! {
            ended = worker.run(self.client.clone(), &self.name) => panic!("the worker ended: {ended:?}"),
            done = in_time(test) => done,
        }
    }

    /// Runs `test` with a worker that replays the whole history for each task. Then, or when `test`
    /// says so, the worker shuts down: it polls no more, and ends the steps it has.
    pub(crate) async fn serving_forgetfully<T>(
        &self,
        agent: &Agent,
        test: impl AsyncFnOnce(&dyn Fn()) -> T,
    ) -> T {
        let mut options = AgentWorker::new(agent.clone()).options(&self.name).unwrap();
        options.max_cached_workflows = 0;
        let runtime = Runtime::from_current_tokio(Default::default()).unwrap();
        let mut worker = Worker::new(&runtime, self.client.clone(), options).unwrap();
        let shut_down = worker.shutdown_handle();
        let test = async {
            let done = test(&shut_down).await;
            shut_down();
            done
        };
        let (ended, done) = in_time(async { tokio::join!(worker.run(), test) }).await;
        ended.unwrap();
        done
    }

    /// Runs the `temporal` command against the server, and gives what it prints.
    pub(crate) async fn command(&self, arguments: &[&str]) -> String {
        let mut command = temporal();
        command.args(arguments).args(["--address", self.address()]);
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The events of the latest execution of `id`, with the text of their payloads.
    pub(crate) async fn history(&self, id: &str) -> Vec<String> {
        let workflow = self.client.get_workflow_handle::<UntypedWorkflow>(id);
        let events = workflow.fetch_history(Default::default()).into_events().await.unwrap();
        let text = |event| String::from_utf8_lossy(&prost::Message::encode_to_vec(event)).into();
        events.iter().map(text).collect()
    }

    /// Takes `id` back to the task that follows its first step.
    pub(crate) async fn reset_to_prompt(&self, id: &str) {
        let history = self.command(&["workflow", "show", "-w", id]).await;
        let mut tasks = history.lines().filter(|line| line.contains("WorkflowTaskCompleted"));
        let event = tasks.nth(1).unwrap().split_whitespace().next().unwrap();
        self.command(&["workflow", "reset", "-w", id, "-e", event, "--reason", "test"]).await;
    }

    /// How many tasks of the latest execution of `id` a worker has failed.
    pub(crate) async fn failed_tasks(&self, id: &str) -> usize {
        self.command(&["workflow", "show", "-w", id]).await.matches("WorkflowTaskFailed").count()
    }

    /// How many workflows of this queue fit `filter`.
    pub(crate) async fn count(&self, filter: &str) -> usize {
        let query = format!("TaskQueue = '{}' AND {filter}", self.name);
        self.client.count_workflows(query, Default::default()).await.unwrap().count()
    }
}

pub(crate) async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("the test is stuck")
}

pub(crate) async fn eventually<T>(attempt: impl AsyncFn() -> Option<T>) -> T {
    in_time(async {
        loop {
            match attempt().await {
                Some(done) => return done,
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    })
    .await
}

/// What tools did, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool that logs its name, then asks `ask`, fails with `fatal`, or returns `say` `times` over.
    pub(crate) fn tool(&self, name: &'static str, policy: ToolPolicy) -> FnTool {
        let log = self.clone();
        let run = move |arguments: Value, _| {
            log.push(name);
            let times = arguments["times"].as_u64().unwrap_or(1) as usize;
            std::future::ready(match (arguments["ask"].as_str(), arguments["fatal"].as_str()) {
                (Some(question), _) => Err(ToolError::await_answer(question)),
                (_, Some(message)) => Err(ToolError::fatal(message)),
                _ => Ok(arguments["say"].as_str().unwrap_or(name).repeat(times)),
            })
        };
        FnTool::new(name, "Does as it is told.", json!({"type": "object"}), run).policy(policy)
    }

    /// A tool that runs until it is cancelled.
    pub(crate) fn endless(&self) -> FnTool {
        let log = self.clone();
        FnTool::new("endless", "Waits.", json!({"type": "object"}), move |_, cx: ToolContext| {
            let log = log.clone();
            async move {
                log.push("started");
                cx.cancelled().await;
                log.push("cancelled");
                Ok("I got halfway.".to_owned())
            }
        })
    }
}

pub(crate) fn results(output: &Output) -> Vec<&str> {
    output.tool_calls.iter().map(|call| call.result.as_deref().unwrap_or("<none>")).collect()
}

/// The id of the first call that waits, once `run` has stopped.
pub(crate) async fn waiting_id(run: &RunHandle) -> String {
    run.result().await.unwrap_err().pending().next().unwrap().id.clone()
}

/// An agent that hands `task` to `clerk`, and then answers.
pub(crate) fn delegating(task: &str, clerk: AgentBuilder) -> AgentBuilder {
    Agent::builder()
        .model(ScriptedModel::new().calls("clerk", json!({"prompt": task})).says("Done."))
        .tool(clerk.build().unwrap().as_tool("clerk", "Pays."))
}
