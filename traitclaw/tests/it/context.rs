//! Long tasks stay within the context window.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use traitclaw::driver::Entry;
use traitclaw::prelude::*;
use traitclaw::session::{MemoryStore, SessionStore};
use traitclaw::testing::{ScriptedModel, SentRequest, call_reply, check_history, text_reply};
use traitclaw::{ModelError, ModelErrorKind, Run, ToolCall, ToolResult};

use crate::support::*;

const WINDOW: usize = 8000;
const TASK: &str = "Count the herring.";

fn tokens(sent: &SentRequest) -> usize {
    let size = |message: &Message| {
        message.text().len() + message.calls().map(|call| call.arguments.len()).sum::<usize>()
    };
    (sent.instructions.len() + sent.messages.iter().map(size).sum::<usize>()) / 4
}

/// Makes 30 turns of `calls`, summarizes when asked to, and refuses what does not fit its window.
fn long_worker(calls: fn(usize) -> Vec<(&'static str, serde_json::Value)>) -> ScriptedModel {
    let turns = Arc::new(AtomicUsize::new(0));
    ScriptedModel::from_fn(move |sent| {
        if tokens(sent) > WINDOW {
            return Err(ModelError::new(ModelErrorKind::ContextTooLong, "too long"));
        }
        if sent.tools.is_empty() {
            return Ok(text_reply("Much was counted."));
        }
        let turn = turns.fetch_add(1, Relaxed);
        Ok(if turn < 30 { call_reply(calls(turn)) } else { text_reply("Done.") })
    })
}

fn long_result(turn: usize) -> Vec<(&'static str, serde_json::Value)> {
    vec![("t", json!({"say": format!("{turn:04}"), "times": 1000}))]
}

#[tokio::test]
async fn f20_no_request_exceeds_the_window_and_the_task_stays() {
    let long_arguments =
        |turn| vec![("t", json!({"padding": "x".repeat(4000), "say": format!("{turn:04}")}))];
    let many_at_once = |turn| (0..12).flat_map(|_| long_result(turn)).collect();
    for (calls, summarizes) in [
        (long_result as fn(_) -> _, Some(false)),
        (long_arguments, Some(true)),
        (many_at_once, None),
    ] {
        let (model, store) = (long_worker(calls), MemoryStore::new());
        let agent = agent_on(&model)
            .tool(Log::default().writer("t"))
            .context_window(WINDOW as u32)
            .store(store.clone());
        let output = agent.build().unwrap().request(TASK).session("s").await.unwrap();

        let sent = model.requests();
        assert!(sent.iter().all(|sent| tokens(sent) <= WINDOW));
        assert!(sent.last().unwrap().messages.iter().any(|message| message.text() == TASK));
        assert!(
            summarizes.is_none_or(
                |summarizes| summarizes == sent.iter().any(|sent| sent.tools.is_empty())
            )
        );
        assert_eq!(output.tool_calls.len(), 30 * calls(0).len());
        assert!(result_texts(&output)[0].starts_with("0000"));

        let entries = store.read(&"s".into()).await.unwrap();
        assert_eq!(
            entries.iter().filter(|entry| matches!(entry, Entry::CallFinished { .. })).count(),
            output.tool_calls.len()
        );
        assert_eq!(Run::replay(entries), output.run);
    }
}

#[tokio::test]
async fn room_is_made_in_large_steps() {
    let model = long_worker(long_result);
    agent_on(&model)
        .tool(Log::default().writer("t"))
        .context_window(WINDOW as u32)
        .build()
        .unwrap()
        .run(TASK)
        .await
        .unwrap();
    let rewrites = model
        .requests()
        .windows(2)
        .filter(|pair| !pair[1].messages.starts_with(&pair[0].messages))
        .count();
    assert!((1..=8).contains(&rewrites), "{rewrites} of 30 turns spoilt the cache");
}

#[tokio::test]
async fn a_providers_too_long_makes_room_and_tries_again() {
    let model = long_worker(long_result);
    let output =
        agent_on(&model).tool(Log::default().writer("t")).build().unwrap().run(TASK).await.unwrap();
    assert_eq!(output.content, "Done.");
    assert_eq!(model.requests().iter().filter(|sent| tokens(sent) > WINDOW).count(), 1);

    let error = agent_on(&model).build().unwrap().run("x".repeat(WINDOW * 8)).await.unwrap_err();
    assert_eq!(error.stop(), Stop::ModelFailed);
}

#[tokio::test]
async fn f16_no_budget_parts_a_call_from_its_result() {
    let calls = ["c1", "c2"].map(|id| ToolCall::new(id, "t", "{}"));
    let mut history = vec![
        Message::user("First ".repeat(40)),
        Message::Assistant(calls.iter().cloned().map(Into::into).collect()),
    ];
    history.extend(
        calls
            .iter()
            .map(|call| Message::Tool(ToolResult::ok(call, vec!["result ".repeat(60).into()]))),
    );
    history.push(Message::assistant("So far ".repeat(40)));

    for window in 1..800 {
        let model = ScriptedModel::from_fn(|_| Ok(text_reply("Short.")));
        let agent =
            agent_on(&model).instructions("Be kind.").context_window(window).build().unwrap();
        agent.request("Newest").history(history.clone()).await.unwrap();
        let sent = model.requests().pop().unwrap();
        check_history(&sent.messages).unwrap();
        assert_eq!((&*sent.instructions, &*sent.last_text()), ("Be kind.", "Newest"));
    }
}

#[tokio::test]
async fn a_history_is_not_destroyed_for_instructions_that_leave_no_room() {
    let model =
        ScriptedModel::new().calls("t", json!({"times": 500})).calls("t", "{}").says("Done.");
    let agent = agent_on(&model)
        .tool(Log::default().writer("t"))
        .instructions("x".repeat(8000))
        .context_window(2000);
    let output = agent.build().unwrap().run(TASK).await.unwrap();
    assert_eq!(results(output.run.messages())[0].text().len(), 500);
}

#[tokio::test]
async fn a_window_that_is_nearly_full_from_the_start_is_not_summarized_every_turn() {
    let filler = |tokens: usize| "x".repeat(tokens * 4);
    let cases = [
        (filler(7400), TASK.into(), true),
        (String::new(), filler(7400), true),
        (filler(7200), TASK.into(), false),
    ];
    for (instructions, prompt, knows_window) in cases {
        let turns = AtomicUsize::new(0);
        let model = ScriptedModel::from_fn(move |sent| {
            if tokens(sent) > WINDOW {
                return Err(ModelError::new(ModelErrorKind::ContextTooLong, "too long"));
            }
            let mut reply = match sent.tools.is_empty() {
                true => text_reply("Much was counted. ".repeat(40)),
                false => match turns.fetch_add(1, Relaxed) {
                    30 => text_reply("Done."),
                    turn => call_reply([("t", json!({"say": format!("{turn:04}"), "times": 150}))]),
                },
            };
            reply.usage.input_tokens = tokens(sent) as u64;
            Ok(reply)
        });
        let model = model.with_info(|info| {
            info.context_window = knows_window.then_some(WINDOW as u32);
        });
        let agent = agent_on(&model).tool(Log::default().writer("t")).instructions(instructions);
        agent.build().unwrap().run(prompt).await.unwrap();

        let (summaries, turns): (Vec<_>, Vec<_>) =
            model.requests().into_iter().partition(|sent| sent.tools.is_empty());
        assert!(summaries.len() <= 10, "{} summaries in 30 turns", summaries.len());
        assert!(turns[1..].iter().all(|sent| sent.last_text().len() >= 200));
    }
}
