//! A prompt passes the hooks before anything is changed or stored.

use std::time::Duration;

use traitclaw::driver::{Next, Work};
use traitclaw::prelude::*;
use traitclaw::session::{MemoryStore, SessionStore};
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, Content, Hook, Inbox, Prompt, Refusal, Values};

use crate::support::*;

struct Cleared;

/// Hides a phone number, and refuses a PIN unless the request is cleared.
fn guarded(model: &ScriptedModel) -> AgentBuilder {
    agent_on(model).before_prompt(|prompt, values| {
        let text = Content::join_text(&prompt.0).replace("555-0100", "[phone]");
        if text.contains("PIN") && values.get::<Cleared>().is_err() {
            return Err("no secrets".into());
        }
        *prompt = text.into();
        Ok(())
    })
}

#[tokio::test]
async fn a_session_has_only_what_the_hooks_passed() {
    let (model, store) = (ScriptedModel::new().says("Noted."), MemoryStore::new());
    let agent = guarded(&model).store(store.clone()).build().unwrap();
    let error = agent.request("My PIN is 1234").session("s").await.unwrap_err();
    assert_eq!((error.stop(), &*error.to_string()), (Stop::Blocked, "a hook refused: no secrets"));
    assert!(store.list(None).await.unwrap().is_empty());

    agent.request("PIN by 555-0100").session("s").value(Cleared).await.unwrap();
    assert_eq!(store.list(None).await.unwrap()[0].title, "PIN by [phone]");
    assert!(!store.export(&"s".into()).await.unwrap().contains("555-0100"));
    assert_eq!(model.requests()[0].messages, [Message::user("PIN by [phone]")]);
}

#[tokio::test]
async fn a_refused_prompt_leaves_a_call_waiting() {
    let (model, log) = (ScriptedModel::new().calls("t", "{}").says("Done."), Log::default());
    let store = MemoryStore::new();
    let agent = guarded(&model).tool(log.guarded("t")).store(store.clone()).build().unwrap();
    let stopped = agent.request("Go").session("s").await.unwrap_err();
    let before = store.export(&"s".into()).await.unwrap();

    agent.request("PIN").session("s").await.unwrap_err();
    assert_eq!(store.export(&"s".into()).await.unwrap(), before);
    let held = agent.request("PIN").continuing(stopped.run().clone()).await.unwrap_err();
    assert_eq!(held.run(), stopped.run());
    let step = agent.request("PIN").continuing(stopped.run().clone()).step(Work::Begin).await;
    assert_eq!((step.next, step.entries.len()), (Next::Stopped(Stop::Blocked), 0));

    agent.resume("s").approve(pending_id(&stopped)).await.unwrap();
    assert_eq!(log.count("-t"), 1);
}

#[tokio::test]
async fn a_refused_inbox_message_is_dropped_and_the_run_goes_on() {
    let (model, inbox, log) = (ScriptedModel::new().says("Done."), Inbox::new(), Log::default());
    inbox.send("PIN");
    inbox.send("Call 555-0100");
    let refusals = log.clone();
    let request = guarded(&model).build().unwrap().request("Go").inbox(inbox);
    let listener = move |event| {
        if let Event::MessageRefused { reason } = event {
            refusals.push(reason);
        }
    };
    request.on_event(listener).await.unwrap();
    assert_eq!(model.requests()[0].messages, ["Go", "Call [phone]"].map(Message::user));
    assert_eq!(log.lines(), ["no secrets"]);
}

#[tokio::test]
async fn a_sub_agents_prompt_passes_its_parents_hooks() {
    let inner = ScriptedModel::new();
    let model = ScriptedModel::new().calls("below", json!({"prompt": "PIN"})).says("Done.");
    let below = agent_on(&inner).build().unwrap().as_tool("below", "Works.");
    let output = guarded(&model).tool(below).build().unwrap().run("Go").await.unwrap();
    assert!(result_texts(&output)[0].contains("no secrets") && inner.requests().is_empty());
}

struct Hangs;

#[async_trait]
impl Hook for Hangs {
    async fn before_prompt(&self, _: &mut Prompt, _: &Values) -> Result<(), Refusal> {
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_hangs_has_refused_once_the_run_must_end() {
    let agent = || agent_on(&ScriptedModel::new()).hook(Hangs);
    let cancelled = CancellationToken::new();
    cancelled.cancel();
    for request in [
        agent().max_time(Duration::from_secs(1)).build().unwrap().request("Go"),
        agent().build().unwrap().request("Go").cancel_on(cancelled),
    ] {
        assert_eq!(request.await.unwrap_err().stop(), Stop::Blocked);
    }
}

#[tokio::test]
async fn a_prompt_is_withdrawn_when_it_is_the_summarys_request_that_is_refused() {
    let model = ScriptedModel::new();
    let agent = agent_on(&model)
        .context_window(8000)
        .before_model(|request, _| Err(request.instructions.to_string().into()));
    let history = vec![Message::assistant("x".repeat(4000)); 10];
    let error = agent.build().unwrap().request("PIN").history(history.clone()).await.unwrap_err();
    assert!(error.stop() == Stop::Blocked && error.to_string().contains("summary"), "{error}");
    assert!(error.run().messages() == history, "the prompt would go out with the next one");
}
