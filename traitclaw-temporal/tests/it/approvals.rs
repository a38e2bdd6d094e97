//! Calls that wait for a signal.

use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw_temporal::{AgentWorker, RunRequest, TemporalError};

use crate::support::{Log, Queue, delegating, results, waiting_id};

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn f23_calls_that_wait_side_by_side_are_decided_one_by_one() {
    let (queue, log) = (Queue::new().await, Log::default());
    let calls = [
        ("note", "{}"),
        ("drop", "{}"),
        ("drop", "{}"),
        ("drop", "{}"),
        ("note", r#"{"ask":"Which?"}"#),
    ];
    let agent = Agent::builder()
        .model(ScriptedModel::new().calls_all(calls).says("Done."))
        .tool(log.tool("note", ToolPolicy::new()))
        .tool(log.tool("drop", ToolPolicy::new().approval().concurrent()));
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("waits", RunRequest::new("Go.")).await.unwrap().by("ada");
            let error = run.result().await.unwrap_err();
            let ids: Vec<_> = error.pending().map(|pending| pending.id.clone()).collect();
            assert_eq!(ids.iter().map(|id| &id[8..]).collect::<Vec<_>>(), ["-1", "-2", "-3"]);
            assert_eq!(log.lines(), ["note"]);
            assert!(matches!(run.approve("9").await, Err(TemporalError::Decision(_))));

            run.decide(&ids[0], Decision::Edit(json!({"say": "edited"}))).await.unwrap();
            run.deny(&ids[1], "Not that one.").await.unwrap();
            // Any Temporal client can see what waits and decide. A signal that comes twice counts once.
            run.result().await.unwrap_err();
            let status =
                queue.command(&["workflow", "describe", "-w", "waits", "-o", "json"]).await;
            let status = serde_json::from_str::<serde_json::Value>(&status).unwrap();
            let status =
                status["workflowExecutionInfo"]["memo"]["fields"]["status"]["pending"].to_string();
            assert!(status.contains(&ids[2]) && !status.contains(&ids[0]), "{status}");
            let input = &json!({"id": ids[2], "decision": "approve", "by": "bob"}).to_string();
            let malformed = &json!({"id": ids[2], "decision": "aprove"}).to_string();
            for input in [malformed, input, input] {
                queue
                    .command(&[
                        "workflow", "signal", "-w", "waits", "--name", "decide", "--input", input,
                    ])
                    .await;
            }
            assert_eq!(run.result().await.unwrap_err().stop(), Some(Stop::AnswerNeeded));
            run.answer(&ids[0].replace("-1", "-4"), "y".repeat(3 << 20)).await.unwrap();

            let output = run.result().await.unwrap();
            let expected = ["note", "edited", "Not that one.", "drop", "yyy"];
            assert!(
                results(&output).iter().zip(expected).all(|(result, part)| result.contains(part))
            );
            assert!(queue.history("waits").await.concat().contains(r#"\"by\":\"bob\""#));
        })
        .await;
    assert_eq!(log.lines(), ["note", "drop", "drop", "note"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn f24_an_approval_reaches_a_sub_agent_two_deep() {
    let (queue, log) = (Queue::new().await, Log::default());
    let model =
        ScriptedModel::new().calls("draft", "{}").calls("publish", r#"{"say":"v1"}"#).says("Out.");
    let mut agent = Agent::builder()
        .model(model)
        .tool(log.tool("draft", ToolPolicy::new()))
        .tool(log.tool("publish", ToolPolicy::new().approval()));
    for _ in 0..2 {
        let model =
            ScriptedModel::new().calls("below", json!({"prompt": "Publish."})).says("Done.");
        agent =
            Agent::builder().model(model).tool(agent.build().unwrap().as_tool("below", "Works."));
    }
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("nested", RunRequest::new("Go.")).await.unwrap();
            let pending = run.result().await.unwrap_err().pending().next().unwrap().clone();
            assert_eq!(
                (&*pending.call.name, &*pending.call.arguments),
                ("publish", r#"{"say":"v1"}"#)
            );
            assert_eq!(log.lines(), ["draft"]);
            run.approve(pending.id).await.unwrap();
            assert_eq!(run.result().await.unwrap().usage.output_tokens, 7 * 5);
        })
        .await;
    assert_eq!(log.lines(), ["draft", "publish"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn of_rival_decisions_only_the_one_that_holds_succeeds_though_no_worker_runs() {
    let (queue, log) = (Queue::new().await, Log::default());
    let agent = Agent::builder()
        .model(ScriptedModel::new().calls_all([("pay", "{}"), ("pay", "{}")]).says("Done."))
        .tool(log.tool("pay", ToolPolicy::new().approval().concurrent()))
        .build()
        .unwrap();
    let run = queue.agents.start("rivals", RunRequest::new("Go.")).await.unwrap();
    let error = queue.serving_forgetfully(&agent, async |_| run.result().await).await.unwrap_err();
    let ids: Vec<_> = error.pending().map(|pending| &pending.id).collect();

    run.approve(ids[0]).await.unwrap();
    assert!(matches!(run.deny(ids[0], "Too late.").await, Err(TemporalError::Decision(_))));
    let answers = (0..8).map(|rival| run.answer(ids[1], rival.to_string()));
    let answers = futures::future::join_all(answers).await.into_iter().enumerate();
    let winners: Vec<_> =
        answers.filter_map(|(rival, sent)| sent.ok().map(|()| rival.to_string())).collect();

    let output = queue.serving_forgetfully(&agent, async |_| run.result().await).await.unwrap();
    assert_eq!(
        (results(&output)[0], &results(&output)[1..]),
        ("pay", &winners.iter().map(String::as_str).collect::<Vec<_>>()[..])
    );
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_sub_agent_that_waits_in_a_closed_workflow_says_so() {
    let (queue, log) = (Queue::new().await, Log::default());
    let clerk = Agent::builder()
        .model(ScriptedModel::new().calls("pay", "{}"))
        .tool(log.tool("pay", ToolPolicy::new().approval()));
    let agent = delegating("Pay.", clerk);
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("left", RunRequest::new("Go.")).await.unwrap();
            run.result().await.unwrap_err();
            run.cancel().await.unwrap();
            assert!(run.result().await.unwrap_err().to_string().contains("RunRequest::resume"));

            let again = RunRequest::resume(run.load().await.unwrap());
            let run = queue.agents.start("left", again).await.unwrap();
            run.approve(waiting_id(&run).await).await.unwrap();
            let error = run.result().await.unwrap_err().to_string();
            assert!(error.contains("stayed behind"), "{error}");
            run.resume().await.unwrap();
            assert_eq!(run.result().await.unwrap().content, "Done.");
        })
        .await;
    assert!(log.lines().is_empty());
}
