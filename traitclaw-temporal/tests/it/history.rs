//! What goes into Temporal's history, and how much.

use std::io::{Read, Write};
use std::net::TcpListener;

use traitclaw::prelude::*;
use traitclaw::providers::ConnectOptions;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw_temporal::{AgentWorker, RunRequest, TemporalError};

use crate::support::{Log, MAX_EVENTS, Queue, delegating, eventually, results};

/// An agent that makes `turns` calls, each with a result of 5 KB.
fn long_winded(log: &Log, turns: usize) -> Agent {
    let model = ScriptedModel::from_fn(move |sent| {
        Ok(match sent.messages.len() / 2 {
            turn if turn == turns => text_reply("Done."),
            turn => call_reply([("work", json!({"say": format!("{turn:04}\""), "times": 1000}))]),
        })
    });
    Agent::builder().model(model).tool(log.tool("work", ToolPolicy::new())).build().unwrap()
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_run_outlives_the_limit_on_events() {
    let (queue, log) = (Queue::new().await, Log::default());
    // A turn is two activities of six events each.
    let turns = MAX_EVENTS / 12 + 5;
    queue
        .serving(AgentWorker::new(long_winded(&log, turns)), async {
            let output = queue
                .agents
                .start("long", RunRequest::new("Go."))
                .await
                .unwrap()
                .result()
                .await
                .unwrap();
            let expected: Vec<_> =
                (0..turns).map(|turn| format!("{turn:04}\"").repeat(1000)).collect();
            assert!(results(&output) == expected);
            assert!(queue.history("long").await.len() < MAX_EVENTS / 4);
        })
        .await;
    assert_eq!(log.lines().len(), turns);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_sub_agent_outlives_the_limit_on_events() {
    let (queue, log) = (Queue::new().await, Log::default());
    // A turn is three updates of five events each.
    let turns = MAX_EVENTS / 15 + 5;
    let model = ScriptedModel::new().calls("below", json!({"prompt": "Go."})).says("Done.");
    let agent =
        Agent::builder().model(model).tool(long_winded(&log, turns).as_tool("below", "Works."));
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("long-below", RunRequest::new("Go.")).await.unwrap();
            assert_eq!(results(&run.result().await.unwrap()), ["Done."]);
        })
        .await;
    assert_eq!(log.lines().len(), turns);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_prompt_a_result_and_an_answer_may_each_exceed_the_limit_on_payloads() {
    let (queue, log) = (Queue::new().await, Log::default());
    let (prompt, answer) = ("é\"".repeat(1 << 20), "雪".repeat(1 << 20));
    let last_words = answer.clone();
    let model = ScriptedModel::from_fn(move |sent| {
        Ok(match sent.last_text().split('"').nth(1) {
            Some(id) => traitclaw::testing::call_reply([(
                "ReadResult",
                json!({"id": id, "offset": 4_999_995}),
            )]),
            None => traitclaw::testing::text_reply(&last_words),
        })
    })
    .calls("work", json!({"say": "0123456789", "times": 500_000}));
    let agent = Agent::builder().model(model.clone()).tool(log.tool("work", ToolPolicy::new()));
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("large", RunRequest::new(prompt.clone())).await.unwrap();
            let output = run.result().await.unwrap();
            assert!(output.content == answer && model.requests()[0].last_text() == prompt);
            assert_eq!(results(&output)[1], "56789");
            assert!(queue.history("large").await.concat().len() < 100_000);

            // The shelves close by themselves, and can still be read.
            assert!(queue.count("WorkflowType = 'traitclaw.shelf'").await > 20);
            eventually(async || {
                (queue.count("ExecutionStatus = 'Running'").await == 0).then_some(())
            })
            .await;
            assert!(run.result().await.unwrap().content == answer);
        })
        .await;
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn no_key_or_value_enters_the_history() {
    const KEY: &str = "sk-test-0123456789abcdef";
    // A provider that quotes the key in its refusal.
    let provider = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", provider.local_addr().unwrap());
    let provider = std::thread::spawn(move || {
        let (mut stream, mut request) = (provider.accept().unwrap().0, Vec::new());
        let body = json!({"error": {"message": format!("Incorrect API key: {KEY}")}}).to_string();
        stream.peek(&mut [0]).unwrap();
        write!(
            stream,
            "HTTP/1.1 401 Unauthorized\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        drop(stream.read_to_end(&mut request));
        String::from_utf8(request).unwrap()
    });
    let connection = ConnectOptions::new().base_url(url).api_key(KEY);
    let agent = Agent::builder().model("openai-chat:test").connection(connection).build().unwrap();
    let queue = Queue::new().await;
    queue
        .serving(
            AgentWorker::new(agent).prepare(|request, _| request.value("a tenant's token")),
            async {
                let run = queue.agents.start("secret", RunRequest::new("Go.")).await.unwrap();
                assert_eq!(run.result().await.unwrap_err().stop(), Some(Stop::ModelFailed));
                let history = queue.history("secret").await.concat();
                assert!(
                    history.contains("Incorrect API key")
                        && !history.contains(KEY)
                        && !history.contains("tenant")
                );
            },
        )
        .await;
    assert!(tokio::task::spawn_blocking(|| provider.join()).await.unwrap().unwrap().contains(KEY));
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn many_clients_learn_of_a_termination_and_the_run_goes_on_with_no_call_repeated() {
    let (queue, log) = (Queue::new().await, Log::default());
    let model = ScriptedModel::new().calls("pay", "{}").calls("endless", "{}").says("Done.");
    let agent = Agent::builder()
        .model(model)
        .tool(log.tool("pay", ToolPolicy::new().approval()))
        .tool(log.endless());
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("asked", RunRequest::new("Go.")).await.unwrap();
            let waiting = run.result().await.unwrap_err();
            assert_eq!(waiting.stop(), Some(Stop::ApprovalNeeded));
            let id = waiting.pending().next().unwrap().id.clone();
            run.approve(&id).await.unwrap();

            let terminate = async {
                eventually(async || (log.lines().len() == 2).then_some(())).await;
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                queue.command(&["workflow", "terminate", "-w", "asked"]).await;
            };

            let waits = futures::future::join_all((0..25).map(|_| run.result()));
            for ended in tokio::join!(waits, terminate).0 {
                assert!(matches!(ended, Err(TemporalError::Terminated(_))), "{ended:?}");
            }
            eventually(async || (log.lines().len() == 3).then_some(())).await;
            let run = queue
                .agents
                .start("asked", RunRequest::resume(run.load().await.unwrap()))
                .await
                .unwrap();
            assert!(results(&run.result().await.unwrap())[1].contains("outcome is unknown"));
        })
        .await;
    assert_eq!(log.lines(), ["pay", "started", "cancelled"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_sub_agent_of_a_terminated_run_does_not_start_afresh() {
    let (queue, log) = (Queue::new().await, Log::default());
    let clerk = Agent::builder()
        .model(ScriptedModel::new().calls("pay", "{}").calls("endless", "{}").calls("pay", "{}"))
        .tool(log.tool("pay", ToolPolicy::new()))
        .tool(log.endless());
    let agent = delegating("Pay.", clerk);
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("delegated", RunRequest::new("Go.")).await.unwrap();
            eventually(async || (log.lines().len() == 2).then_some(())).await;
            queue.command(&["workflow", "terminate", "-w", "delegated"]).await;
            eventually(async || (log.lines().len() == 3).then_some(())).await;
            let again = RunRequest::resume(run.load().await.unwrap());
            let output = queue.agents.start("delegated", again).await.unwrap().result().await;
            assert!(results(&output.unwrap())[0].contains("outcome is unknown"));
        })
        .await;
    assert_eq!(log.lines(), ["pay", "started", "cancelled"]);
}
