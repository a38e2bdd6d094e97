//! An agent behaves on Temporal as it does on tokio.

use std::time::Duration;

use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, check_history, text_reply};
use traitclaw::{ModelError, ModelErrorKind, Prices};
use traitclaw_temporal::{AgentWorker, RunRequest, TemporalError};

use crate::support::{Log, Queue, eventually, results};

/// An agent with hooks, a check, prices, a sub-agent, and calls both side by side and in order.
fn busy_agent() -> (Agent, ScriptedModel) {
    let log = Log::default();
    let helper = ScriptedModel::new().calls("write", json!({})).says("Helped.");
    let helper = Agent::builder().model(helper).tool(log.tool("write", ToolPolicy::new()));
    let model = ScriptedModel::new()
        .calls_all([
            ("read", json!({"say": "a"})),
            ("read", json!({"say": "b"})),
            ("write", json!({})),
            ("nonesuch", json!({})),
        ])
        .calls("helper", json!({"prompt": "Help."}))
        .says("Nearly.")
        .says("Done.")
        .says("Again.");
    let agent = Agent::builder()
        .model(model.clone())
        .streaming(true)
        .instructions("Be brief.")
        .prices(Prices::per_million(1e6, 2e6))
        .tool(log.tool("read", ToolPolicy::new().read_only()))
        .tool(log.tool("write", ToolPolicy::new()))
        .tool(helper.build().unwrap().as_tool("helper", "Helps."))
        .after_tool(|_, result, _| {
            result.content.push("(seen)".into());
            Ok(())
        })
        .until(|answer: String| async move {
            if answer == "Nearly." { Err("Finish it.".into()) } else { Ok(()) }
        });
    (agent.build().unwrap(), model)
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn both_drivers_send_the_same_requests_and_give_the_same_output() {
    let ((agent, model), (same_agent, same_model)) = (busy_agent(), busy_agent());
    let expected = same_agent.request("Go.").instructions("For Acme.").await.unwrap();
    same_agent.request("More.").continuing(expected.run.clone()).await.unwrap();

    let queue = Queue::new().await;
    let worker = AgentWorker::new(agent).prepare(|request, run| match run.context.as_str() {
        Some(tenant) => request.instructions(format!("For {tenant}.")),
        None => request,
    });
    queue
        .serving(worker, async {
            let run = queue
                .agents
                .start("same", RunRequest::new("Go.").context(json!("Acme")))
                .await
                .unwrap();
            let output = run.result().await.unwrap();
            assert_eq!(
                (&output.content, &output.tool_calls, output.usage),
                (&expected.content, &expected.tool_calls, expected.usage)
            );
            let history = queue.history("same").await;
            assert_eq!(
                history.iter().filter(|event| event.contains("traitclaw.call_tool")).count(),
                5
            );

            let next = queue
                .agents
                .start("same-2", RunRequest::new("More.").continuing(output.run))
                .await
                .unwrap();
            assert_eq!(next.result().await.unwrap().content, "Again.");
        })
        .await;
    assert_eq!(format!("{:?}", model.requests()), format!("{:?}", same_model.requests()));
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_run_stays_open_after_a_limit_or_a_failure() {
    let (queue, log) = (Queue::new().await, Log::default());
    let model = ScriptedModel::new()
        .calls("work", json!({}))
        .fails(ModelError::new(ModelErrorKind::Quota, "no credit"))
        .calls_all([("work", json!({"fatal": "out of paper"})), ("work", json!({}))])
        .says("Done.");
    let tool = log.tool("work", ToolPolicy::new().concurrent());
    let agent = Agent::builder().model(model).tool(tool).max_tokens(15).build().unwrap();
    queue
        .serving(AgentWorker::new(agent), async {
            let run = queue.agents.start("stops", RunRequest::new("Go.")).await.unwrap();
            let taken = queue.agents.start("stops", RunRequest::new("Go.")).await;
            assert!(matches!(taken, Err(TemporalError::AlreadyStarted(_))));
            for (stop, words) in [
                (Stop::TokenLimit, "tokens"),
                (Stop::ModelFailed, "no credit"),
                (Stop::ToolFailed, "out of paper"),
                (Stop::TokenLimit, "tokens"),
            ] {
                let error = run.result().await.unwrap_err();
                assert!(error.stop() == Some(stop) && error.to_string().contains(words), "{error}");
                run.resume().await.unwrap();
            }
            assert_eq!(results(&run.result().await.unwrap()), ["work", "out of paper", "work"]);
        })
        .await;
    assert_eq!(log.lines().len(), 3);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_run_that_cannot_begin_says_why() {
    let queue = Queue::new().await;
    let agent = Agent::builder().model(ScriptedModel::new()).build().unwrap();
    queue
        .serving(AgentWorker::new(agent).prepare(|request, _| request.only(["nonesuch"])), async {
            let run = queue.agents.start("unbegun", RunRequest::new("Go.")).await.unwrap();
            let error = run.result().await.unwrap_err();
            assert!(
                error.stop() == Some(Stop::Failed) && error.to_string().contains("nonesuch"),
                "{error}"
            );
            let missing = queue.agents.handle("missing").result().await;
            assert!(matches!(missing, Err(TemporalError::NotFound(_))));
            queue
                .command(&["workflow", "start", "-w", "foreign", "-t", "other", "--type", "Other"])
                .await;
            let foreign = queue.agents.handle("foreign").result().await;
            assert!(matches!(foreign, Err(TemporalError::NotARun(id)) if id == "foreign"));
            for refused in [
                queue.agents.handle("foreign").cancel().await,
                queue.agents.handle("foreign").resume().await,
            ] {
                assert!(matches!(refused, Err(TemporalError::NotARun(_))));
            }
            let bulky = queue
                .agents
                .start("bulky", RunRequest::new("Go.").context(json!("x".repeat(9000))))
                .await;
            assert!(matches!(bulky, Err(TemporalError::ContextTooLarge(_))));
        })
        .await;
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn cancellation_reaches_the_tool_and_the_run_can_go_on_in_another_workflow() {
    let (queue, log) = (Queue::new().await, Log::default());
    let model =
        ScriptedModel::new().calls_all([("endless", "{}"), ("endless", "{}")]).says("Done.");
    let agent = Agent::builder().model(model).tool(log.endless()).build().unwrap();
    queue
        .serving(AgentWorker::new(agent), async {
            let run = queue.agents.start("cancelled", RunRequest::new("Go.")).await.unwrap();
            eventually(async || log.lines().pop()).await;
            run.cancel().await.unwrap();
            assert_eq!(run.result().await.unwrap_err().stop(), Some(Stop::Cancelled));
            let stopped = run.load().await.unwrap();
            check_history(stopped.messages()).unwrap();

            let run = queue.agents.start("revived", RunRequest::resume(stopped)).await.unwrap();
            let output = run.result().await.unwrap();
            assert!(results(&output)[0].ends_with("I got halfway."));
            assert!(results(&output)[1].contains("was not run"));
        })
        .await;
    assert_eq!(log.lines(), ["started", "cancelled"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn the_time_budget_interrupts_a_tool() {
    let (queue, log) = (Queue::new().await, Log::default());
    let model = ScriptedModel::new().calls("endless", "{}").says("Done.");
    let agent = Agent::builder().model(model).tool(log.endless()).max_time(Duration::from_secs(8));
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("late", RunRequest::new("Go.")).await.unwrap();
            assert_eq!(run.result().await.unwrap_err().stop(), Some(Stop::TimeLimit));
            run.resume().await.unwrap();
            assert_eq!(run.result().await.unwrap().content, "Done.");
        })
        .await;
    assert_eq!(log.lines(), ["started", "cancelled"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn f20_the_window_that_a_provider_revealed_is_kept_between_steps() {
    let (queue, log) = (Queue::new().await, Log::default());
    let refusals = log.clone();
    let model = ScriptedModel::from_fn(move |sent| {
        let count = |line| refusals.lines().iter().filter(|logged| *logged == line).count();
        if sent.messages.iter().map(|message| message.text().len()).sum::<usize>() > 24_000 {
            refusals.push("refused");
            return Err(ModelError::new(ModelErrorKind::ContextTooLong, "too long"));
        }
        let mut reply = match count("read") {
            done if done == 20 || sent.tools.is_empty() => text_reply("Done."),
            done => call_reply([("read", json!({"say": format!("{done:03}"), "times": 1000}))]),
        };
        reply.usage = Default::default();
        Ok(reply)
    });
    let agent = Agent::builder().model(model).tool(log.tool("read", ToolPolicy::new().read_only()));
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("compacted", RunRequest::new("Go.")).await.unwrap();
            assert_eq!(run.result().await.unwrap().tool_calls.len(), 20);
        })
        .await;
    assert_eq!(log.lines().iter().filter(|line| *line == "refused").count(), 1);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_refused_prompt_stays_out_of_the_journal() {
    let queue = Queue::new().await;
    let agent = Agent::builder().model(ScriptedModel::new());
    let agent = agent.before_prompt(|_, _| Err("no secrets".into())).build().unwrap();
    queue
        .serving(AgentWorker::new(agent), async {
            let run = queue.agents.start("refused", RunRequest::new("PIN")).await.unwrap();
            let error = run.result().await.unwrap_err();
            assert_eq!(error.stop(), Some(Stop::Blocked));
            assert!(error.to_string().contains("no secrets"), "{error}");
            assert!(run.load().await.unwrap().messages().is_empty());
        })
        .await;
}
