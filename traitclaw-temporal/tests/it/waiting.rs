//! A client that waits for a run to stop.

use std::time::Duration;

use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::PollWorkflowTaskQueueRequest;
use tokio::net::{TcpListener, TcpStream};
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw_temporal::temporalio_client::grpc::WorkflowService;
use traitclaw_temporal::temporalio_client::tonic::IntoRequest;
use traitclaw_temporal::{AgentClient, AgentWorker, RunRequest, connect};

use crate::support::{Log, Queue, eventually, in_time};

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_decision_that_the_server_holds_back_ends_the_stop_before_it() {
    let queue = Queue::new().await;
    let agent = Agent::builder()
        .model(ScriptedModel::new().calls("pay", "{}").says("Done."))
        .tool(Log::default().tool("pay", ToolPolicy::new().approval()))
        .build()
        .unwrap();
    let run = queue.agents.start("held", RunRequest::new("Go.")).await.unwrap();
    let stopped = queue.serving_forgetfully(&agent, async |_| run.result().await).await;

    // A task, which a worker takes and never ends.
    queue.command(&["workflow", "signal", "-w", "held", "--name", "nonesuch"]).await;
    let poll = PollWorkflowTaskQueueRequest {
        namespace: "default".into(),
        task_queue: Some(TaskQueue { name: queue.name.clone(), ..Default::default() }),
        ..Default::default()
    };
    queue.client.clone().poll_workflow_task_queue(poll.into_request()).await.unwrap();

    run.approve(&stopped.unwrap_err().pending().next().unwrap().id).await.unwrap();
    let output = queue.serving_forgetfully(&agent, async |_| run.result().await).await;
    assert_eq!(output.unwrap().content, "Done.");
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_wait_goes_on_through_a_reset() {
    let (queue, log) = (Queue::new().await, Log::default());
    let begun = log.clone();
    let model = ScriptedModel::from_fn(move |_| {
        Ok(if begun.lines().is_empty() {
            call_reply([("endless", "{}")])
        } else {
            text_reply("Done.")
        })
    });
    let agent = Agent::builder().model(model).tool(log.endless()).build().unwrap();
    queue
        .serving(AgentWorker::new(agent), async {
            let run = queue.agents.start("rewound", RunRequest::new("Go.")).await.unwrap();
            let reset = async {
                eventually(async || log.lines().pop()).await;
                queue.reset_to_prompt("rewound").await;
            };
            assert_eq!(tokio::join!(run.result(), reset).0.unwrap().content, "Done.");
        })
        .await;
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_wait_outlasts_any_number_of_lost_connections() {
    const CUTS: usize = 8;
    let queue = Queue::new().await;
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, server) = (proxy.local_addr().unwrap().to_string(), queue.address().to_owned());
    let cuts = Log::default();
    let proxy = async {
        loop {
            let mut near = proxy.accept().await.unwrap().0;
            let mut far = TcpStream::connect(&server).await.unwrap();
            let life =
                if cuts.lines().len() < CUTS { Duration::from_secs(2) } else { Duration::MAX };
            drop(
                tokio::time::timeout(life, tokio::io::copy_bidirectional(&mut near, &mut far))
                    .await,
            );
            cuts.push("cut");
        }
    };
    queue.agents.start("patient", RunRequest::new("Go.")).await.unwrap();
    let wait = async {
        let client = eventually(async || connect(&address).await.ok()).await;
        AgentClient::new(client, &queue.name).handle("patient").result().await
    };
    let work = async {
        eventually(async || (cuts.lines().len() >= CUTS).then_some(())).await;
        let agent = Agent::builder().model(ScriptedModel::new().says("Done.")).build().unwrap();
        queue.serving(AgentWorker::new(agent), std::future::pending::<()>()).await;
    };
    tokio::select! {
        output = in_time(wait) => assert_eq!(output.unwrap().content, "Done."),
        _ = async { tokio::join!(proxy, work) } => unreachable!(),
    }
}
