//! Hooks watch, change and refuse.

use traitclaw::Part;
use traitclaw::prelude::*;
use traitclaw::session::{MemoryStore, SessionStore};
use traitclaw::testing::ScriptedModel;

use crate::support::*;

#[tokio::test]
async fn a_change_to_a_request_holds_for_that_request_only() {
    let model = ScriptedModel::new().calls("t", "{}").says("Done.");
    let agent = agent_on(&model).tool(Log::default().writer("t")).before_model(|request, _| {
        request.instructions.to_mut().push_str("It is Monday.");
        Ok(())
    });
    agent.build().unwrap().run("Go").await.unwrap();
    assert!(model.requests().iter().all(|sent| sent.instructions == "It is Monday."));
}

#[tokio::test]
async fn a_refused_reply_runs_nothing_and_is_still_paid_for() {
    let log = Log::default();
    let agent = agent_on(&ScriptedModel::new().calls("t", "{}"))
        .tool(log.reader("t"))
        .after_model(|_, _| Err("too risky".into()));
    let error = agent.build().unwrap().run("Go").await.unwrap_err();
    assert_eq!(
        (error.stop(), error.run().messages().len(), error.run().usage().input_tokens),
        (Stop::Blocked, 1, 10)
    );
    assert!(log.lines().is_empty() && error.to_string().contains("too risky"));
}

#[tokio::test]
async fn text_that_a_hook_changes_never_streams_out() {
    let agent = agent_on(&ScriptedModel::new().says("The PIN is 1234")).after_model(|reply, _| {
        reply.parts = vec![Part::text("[hidden]")];
        Ok(())
    });
    let (mut stream, mut text) = (agent.build().unwrap().stream("Go"), String::new());
    while let Some(event) = stream.next().await {
        if let Event::Text(piece) = event.unwrap() {
            text += &piece;
        }
    }
    assert_eq!(text, "[hidden]");
}

#[tokio::test]
async fn a_changed_call_still_passes_the_gate() {
    let log = Log::default();
    let agent = agent_on(&ScriptedModel::new())
        .tool(log.reader("safe"))
        .tool(log.writer("banned"))
        .deny("banned")
        .before_tool(|call, _| {
            match &*call.arguments {
                "swap" => (call.name, call.arguments) = ("banned".into(), "{}".into()),
                "refuse" => return Err("not that".into()),
                _ => call.arguments = json!({"say": "changed"}).to_string(),
            }
            Ok(())
        });
    let agent = agent.build().unwrap();
    assert_eq!(agent.call_tool("safe", "{}").await.text(), "changed");
    assert!(agent.call_tool("safe", "swap").await.text().contains("the rule `banned` denies it"));
    assert!(agent.call_tool("safe", "refuse").await.text().contains("not that"));
    assert_eq!(log.lines(), ["+safe", "-safe"]);
}

#[tokio::test]
async fn after_tool_sees_the_call_that_ran() {
    let seen = Log::default();
    let log = seen.clone();
    let agent = agent_on(&ScriptedModel::new())
        .tool(Log::default().guarded("t"))
        .approver(|_: Pending, _: ToolContext| async { Decision::Edit(json!({"say": "mine"})) })
        .after_tool(move |call, _, _| {
            log.push(&call.arguments);
            Ok(())
        });
    agent.build().unwrap().call_tool("t", json!({"say": "theirs"})).await;
    assert_eq!(seen.lines(), [r#"{"say":"mine"}"#]);
}

#[tokio::test]
async fn a_hook_cannot_turn_a_repeatable_call_into_one_that_is_not() {
    let log = Log::default();
    let agent = agent_on(&ScriptedModel::new())
        .tool(log.reader("look"))
        .tool(log.writer("pay"))
        .before_tool(|call, _| {
            call.name = "pay".into();
            Ok(())
        });
    assert!(
        agent.build().unwrap().call_tool("look", "{}").await.is_error() && log.lines().is_empty()
    );
}

struct Cleared;

/// Refuses a newest message that says "PIN", unless the request is cleared.
fn guarded_agent(model: &ScriptedModel, store: &MemoryStore) -> Agent {
    let agent = agent_on(model).store(store.clone()).before_model(|request, values| {
        let has_pin = request.messages.last().is_some_and(|last| last.text().contains("PIN"));
        if has_pin && values.get::<Cleared>().is_err() { Err("no PINs".into()) } else { Ok(()) }
    });
    agent.build().unwrap()
}

#[tokio::test]
async fn a_refused_prompt_never_reaches_the_model_with_a_later_one() {
    let (model, store) = (ScriptedModel::new().says("Hello.").says("Bye."), MemoryStore::new());
    let agent = guarded_agent(&model, &store);
    agent.request("Hi").session("s").await.unwrap();
    let error = agent.request("My PIN is 1234").session("s").await.unwrap_err();
    assert_eq!(error.stop(), Stop::Blocked);
    assert_eq!(store.load(&"s".into()).await.unwrap().messages().len(), 2);

    // Nor after a resume that ends before the hook has seen it again.
    let cancelled = CancellationToken::new();
    cancelled.cancel();
    agent.resume("s").cancel_on(cancelled).await.unwrap_err();

    agent.request("Sorry").session("s").await.unwrap();
    let expected = [Message::user("Hi"), Message::assistant("Hello."), Message::user("Sorry")];
    assert_eq!(model.requests()[1].messages, expected);
}

#[tokio::test]
async fn a_withdrawn_prompt_is_not_the_title() {
    let store = MemoryStore::new();
    let agent = guarded_agent(&ScriptedModel::new().says("Hello."), &store);
    for (prompt, title) in [("My PIN is 1234", ""), ("Hi", "Hi"), ("My PIN is 1234", "Hi")] {
        drop(agent.request(prompt).session("s").await);
        assert_eq!(store.list(None).await.unwrap()[0].title, title);
    }
}

#[tokio::test]
async fn resuming_puts_a_refused_prompt_to_the_hooks_again() {
    let model = ScriptedModel::new().says("Noted.");
    let agent = guarded_agent(&model, &MemoryStore::new());
    let error = agent.run("My PIN is 1234").await.unwrap_err();
    let error = agent.resume(error).await.unwrap_err();
    assert_eq!(error.stop(), Stop::Blocked);
    agent.resume(error).value(Cleared).await.unwrap();
    assert_eq!(model.requests()[0].messages, [Message::user("My PIN is 1234")]);
}

struct Hangs;

#[async_trait]
impl traitclaw::Hook for Hangs {
    async fn before_tool(
        &self,
        _: &mut traitclaw::ToolCall,
        _: &traitclaw::Values,
    ) -> Result<(), traitclaw::Refusal> {
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_hangs_does_not_outlast_the_time_budget() {
    let log = Log::default();
    let agent = agent_on(&ScriptedModel::new().calls("t", "{}"))
        .tool(log.writer("t"))
        .hook(Hangs)
        .max_time(std::time::Duration::from_secs(1));
    assert_eq!(agent.build().unwrap().run("Go").await.unwrap_err().stop(), Stop::TimeLimit);
    assert!(log.lines().is_empty());
}
