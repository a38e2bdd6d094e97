//! Limits and budgets stop a run and lose none of it.

use std::time::Duration;

use traitclaw::Prices;
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};

use crate::support::*;

/// Calls `t` with new arguments each turn, and answers after `calls` of them.
pub(crate) fn worker(calls: usize) -> ScriptedModel {
    ScriptedModel::from_fn(move |sent| {
        let done = results(&sent.messages).len();
        Ok(if done < calls {
            call_reply([("t", json!({"say": format!("step {done}")}))])
        } else {
            text_reply("Done.")
        })
    })
}

#[tokio::test]
async fn f18_the_turn_limit_keeps_the_work_and_resuming_repeats_none() {
    let log = Log::default();
    let agent = agent_on(&worker(4)).tool(log.writer("t")).max_turns(3).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    assert_eq!(
        (error.stop(), error.run().turns(), error.run().usage().input_tokens),
        (Stop::TurnLimit, 3, 30)
    );

    let output = agent.resume(error).await.unwrap();
    assert_eq!((&*output.content, output.tool_calls.len(), log.count("-t")), ("Done.", 4, 4));
    assert_eq!(output.usage.input_tokens, 50);
}

#[tokio::test]
async fn f19_the_same_call_for_ever_is_told_and_then_stopped() {
    let model = ScriptedModel::from_fn(|sent| {
        let either_order = [r#"{"pattern":"moss","i":1}"#, r#"{"i":1, "pattern":"moss"}"#];
        Ok(call_reply([("grep", either_order[results(&sent.messages).len() % 2])]))
    });
    let error = agent_on(&model)
        .tool(Log::default().reader("grep"))
        .build()
        .unwrap()
        .run("Go")
        .await
        .unwrap_err();

    let told: Vec<_> = results(error.run().messages())
        .iter()
        .map(|result| result.text().contains("repeating"))
        .collect();
    assert_eq!((error.stop(), told), (Stop::Repeating, vec![false, false, true, true, true]));
}

#[tokio::test]
async fn f19_a_poll_whose_result_changes_is_no_repeat() {
    let log = Log::default();
    let model =
        (0..8).fold(ScriptedModel::new(), |model, _| model.calls("poll", "{}")).says("Done.");
    let agent = agent_on(&model).tool(log.reader("poll")).after_tool(move |_, result, _| {
        result.content = vec![log.lines().len().to_string().into()];
        Ok(())
    });
    let output = agent.build().unwrap().run("Go").await.unwrap();
    assert!(result_texts(&output).iter().all(|text| !text.contains("repeating")));
}

#[tokio::test]
async fn token_and_cost_budgets_stop_before_the_next_request() {
    let agent = || agent_on(&worker(9)).tool(Log::default().writer("t"));
    let error = agent().max_tokens(30).build().unwrap().run("Go").await.unwrap_err();
    assert_eq!((error.stop(), error.run().turns()), (Stop::TokenLimit, 2));

    let priced = agent().prices(Prices::per_million(100_000.0, 200_000.0)).max_cost(5.0);
    let error = priced.build().unwrap().run("Go").await.unwrap_err();
    assert_eq!((error.stop(), error.run().usage().cost), (Stop::CostLimit, 6.0));
    assert!(agent().max_cost(1.0).build().is_err());
}

#[tokio::test(start_paused = true)]
async fn the_time_budget_interrupts_a_call_and_leaves_the_callers_token_alone() {
    let token = CancellationToken::new();
    let model = ScriptedModel::new().calls("t", json!({"ms": 60_000}));
    let agent = agent_on(&model)
        .tool(Log::default().writer("t"))
        .max_time(Duration::from_secs(5))
        .build()
        .unwrap();
    let error = agent.request("Go").cancel_on(token.clone()).await.unwrap_err();
    assert_eq!((error.stop(), token.is_cancelled()), (Stop::TimeLimit, false));
}

#[tokio::test]
async fn until_sends_the_model_back_to_work() {
    let model = ScriptedModel::new().says("draft").says("final");
    let check = |answer: String| async move {
        if answer == "final" { Ok(()) } else { Err("2 tests fail".to_owned()) }
    };
    let output = agent_on(&model).until(check).build().unwrap().run("Go").await.unwrap();
    assert_eq!(output.content, "final");
    assert!(model.requests()[1].last_text().contains("2 tests fail"));

    let stubborn = ScriptedModel::from_fn(|_| Ok(text_reply("draft")));
    let error =
        agent_on(&stubborn).until(check).max_turns(4).build().unwrap().run("Go").await.unwrap_err();
    assert_eq!(error.stop(), Stop::TurnLimit);
}

#[tokio::test]
async fn f19_a_capped_result_is_seen_to_repeat() {
    let model = ScriptedModel::from_fn(|_| Ok(call_reply([("t", json!({"times": 5000}))])));
    let agent =
        agent_on(&model).tool(Log::default().reader("t")).max_result_bytes(500).build().unwrap();
    assert_eq!(agent.run("Go").await.unwrap_err().stop(), Stop::Repeating);
}

#[tokio::test]
async fn a_budget_holds_where_the_provider_reports_no_usage() {
    let model = ScriptedModel::from_fn(|sent| {
        let mut reply = call_reply([("t", json!({"times": 400 + sent.messages.len()}))]);
        reply.usage = traitclaw::Usage::default();
        Ok(reply)
    });
    let agent = agent_on(&model).tool(Log::default().writer("t")).max_tokens(200).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    assert_eq!((error.stop(), error.run().turns()), (Stop::TokenLimit, 3));
}
