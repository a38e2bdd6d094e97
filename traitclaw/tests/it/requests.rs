//! What belongs to one request of a shared agent.

use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw::{Inbox, ToolCall, ToolChoice};

use crate::support::*;

struct Tenant(&'static str);

/// Says whose data this is
#[derive(Tool)]
struct Whoami {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Whoami {
    type Output = String;
    async fn execute(&self) -> Result<String, ToolError> {
        tokio::task::yield_now().await;
        Ok(self.cx.value::<Tenant>()?.0.to_uppercase())
    }
}

#[tokio::test]
async fn two_tenants_interleave_on_one_agent_and_share_nothing() {
    let log = Log::default();
    let model = ScriptedModel::from_fn(|sent| {
        Ok(match results(&sent.messages).len() {
            0 => call_reply([("whoami", "{}"), ("only_a", "{}"), ("only_b", "{}")]),
            _ => text_reply(&sent.instructions),
        })
    });
    let agent = agent_on(&model).instructions("Shared.").tool(Whoami).build().unwrap();
    let (a, b) = tokio::join!(
        agent
            .request("1")
            .value(Tenant("acme"))
            .tool(log.writer("only_a"))
            .instructions("For A.")
            .run(),
        agent.request("2").value(Tenant("bolt")).tool(log.writer("only_b")).run(),
    );
    let (a, b) = (a.unwrap(), b.unwrap());

    let prompts: Vec<_> =
        model.requests().iter().map(|sent| sent.messages[0].text().into_owned()).collect();
    assert_ne!(prompts[0], prompts[1], "the runs did not interleave");
    assert_eq!((&*a.content, &*b.content), ("Shared.\n\nFor A.", "Shared."));
    assert_eq!((result_texts(&a)[0], result_texts(&b)[0]), ("ACME", "BOLT"));
    assert!(a.tool_calls[2].is_error && b.tool_calls[1].is_error);
    assert!(!serde_json::to_string(&a.run).unwrap().contains("acme"));
}

#[tokio::test]
async fn a_tool_that_misses_a_value_fails() {
    let agent = agent_on(&ScriptedModel::new()).tool(Whoami).build().unwrap();
    let result = agent.call_tool("whoami", "{}").await;
    assert!(result.is_error() && result.text().contains("Tenant"));
}

#[tokio::test]
async fn only_is_enforced_at_the_gate_and_survives_a_resume() {
    let log = Log::default();
    let model = ScriptedModel::new().calls("hidden", "{}").calls("hidden", "{}").says("Done.");
    let agent = agent_on(&model)
        .tool(log.writer("shown"))
        .tool(log.writer("hidden"))
        .max_turns(2)
        .build()
        .unwrap();
    let error = agent.request("Go").only(["shown"]).instructions("Be brief.").await.unwrap_err();
    let saved = serde_json::to_string(error.run()).unwrap();
    agent.resume(serde_json::from_str::<traitclaw::Run>(&saved).unwrap()).await.unwrap();

    assert!(log.lines().is_empty());
    assert!(
        model
            .requests()
            .iter()
            .all(|sent| sent.tool_names() == ["shown"] && sent.instructions == "Be brief.")
    );
    assert!(
        agent
            .request("Go")
            .only(["shwon"])
            .await
            .unwrap_err()
            .to_string()
            .contains("did you mean `shown`?")
    );
}

#[tokio::test]
async fn settings_reach_the_model_and_a_forced_call_holds_for_one_turn() {
    let model = ScriptedModel::new().calls("t", "{}").says("Done.");
    let agent = agent_on(&model)
        .tool(Log::default().writer("t"))
        .temperature(0.2)
        .tool_choice(ToolChoice::Required)
        .build()
        .unwrap();
    agent.request("Go").settings(|settings| settings.seed = Some(7)).await.unwrap();

    let sent = model.requests();
    assert_eq!((sent[0].settings.temperature, sent[0].settings.seed), (Some(0.2), Some(7)));
    assert_eq!(
        (&sent[0].tool_choice, &sent[1].tool_choice),
        (&ToolChoice::Required, &ToolChoice::Auto)
    );
}

#[tokio::test]
async fn a_history_with_an_open_call_is_made_whole() {
    let model = ScriptedModel::new().says("Yes.");
    let history =
        [Message::user("Hi"), Message::Assistant(vec![ToolCall::new("c1", "t", "{}").into()])];
    let output =
        agent_on(&model).build().unwrap().request("Still there?").history(history).await.unwrap();
    assert_eq!((model.requests()[0].messages.len(), output.tool_calls.len()), (4, 0));
}

#[tokio::test]
async fn a_message_sent_during_a_run_reaches_the_model_at_its_next_step() {
    let inbox = Inbox::new();
    let model = ScriptedModel::new().calls("t", "{}").says("Noted.");
    let sender = inbox.clone();
    let agent = agent_on(&model).tool(Log::default().writer("t")).before_tool(move |_, _| {
        sender.send("Use metric units.");
        Ok(())
    });
    agent.build().unwrap().request("Go").inbox(inbox).await.unwrap();
    assert_eq!(model.requests()[1].last_text(), "Use metric units.");
}

#[tokio::test]
async fn a_message_sent_during_a_check_of_completion_is_answered() {
    let (inbox, model) = (Inbox::new(), ScriptedModel::new().says("Done.").says("That too."));
    let (sender, agent) = (inbox.clone(), agent_on(&model).build().unwrap());
    let request = agent.request("Go").inbox(inbox).until(move |answer: String| {
        if answer == "Done." {
            sender.send("One more thing.");
        }
        async { Ok(()) }
    });
    assert_eq!(request.await.unwrap().content, "That too.");
}

#[tokio::test]
async fn only_also_takes_away_the_providers_web_tools() {
    let model = ScriptedModel::new().calls("t", "{}").says("Done.").says("Done.");
    let agent = agent_on(&model).tool(Log::default().guarded("t")).web_fetch().build().unwrap();
    let waiting = agent.request("Go").only(["t"]).await.unwrap_err();
    let id = pending_id(&waiting);
    agent.resume(waiting).approve(id).await.unwrap();
    agent.run("Go").await.unwrap();
    let sent = model.requests();
    let offered: Vec<_> = sent.iter().map(|sent| sent.settings.web_fetch.is_some()).collect();
    assert_eq!(offered, [false, false, true]);
}
