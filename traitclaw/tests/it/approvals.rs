//! Permissions, and calls that wait for someone.

use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, Failure, Run};

use crate::support::*;

#[tokio::test]
async fn modes_and_rules_decide_what_runs() {
    let log = Log::default();
    let outcomes = async |change: fn(AgentBuilder) -> AgentBuilder| {
        let full = log.probe("full", ToolPolicy::new().permission(Permission::FullAccess));
        let agent = change(
            agent_on(&ScriptedModel::new())
                .tool(log.reader("read"))
                .tool(log.writer("write"))
                .tool(full),
        );
        let agent = agent.build().unwrap();
        let mut ran = Vec::new();
        for name in ["read", "write", "full"] {
            ran.push(!agent.call_tool(name, "{}").await.is_error());
        }
        ran
    };
    assert_eq!(outcomes(|agent| agent).await, [true, true, false]);
    assert_eq!(outcomes(|agent| agent.mode(Permission::ReadOnly)).await, [true, false, false]);
    assert_eq!(outcomes(|agent| agent.allow("full").ask("read")).await, [false, true, true]);
    assert_eq!(
        outcomes(|agent| agent.mode(Permission::FullAccess).allow("write").deny("WRITE")).await,
        [true, false, true]
    );
}

#[tokio::test]
async fn f23_a_saved_run_is_approved_in_a_new_agent_and_nothing_runs_twice() {
    for order in [["send_note", "drop_table"], ["drop_table", "send_note"]] {
        let log = Log::default();
        let agent = |model| {
            agent_on(&model)
                .tool(log.writer("send_note"))
                .tool(log.guarded("drop_table"))
                .build()
                .unwrap()
        };
        let error = agent(ScriptedModel::new().calls_all(order.map(|name| (name, "{}"))))
            .run("Go")
            .await
            .unwrap_err();
        assert_eq!((error.stop(), log.count("+drop_table")), (Stop::ApprovalNeeded, 0));

        let loaded: Run =
            serde_json::from_str(&serde_json::to_string(error.run()).unwrap()).unwrap();
        let output = agent(ScriptedModel::new().says("Done."))
            .resume(loaded)
            .approve(pending_id(&error))
            .await
            .unwrap();
        assert_eq!((log.count("+send_note"), log.count("+drop_table")), (1, 1));
        assert_eq!(result_texts(&output), order);
    }
}

#[tokio::test]
async fn a_waiting_call_can_be_edited_denied_or_left() {
    let log = Log::default();
    let model = ScriptedModel::from_fn(|_| Ok(traitclaw::testing::text_reply("Done.")))
        .calls("t", json!({"say": "theirs"}));
    let agent = agent_on(&model).tool(log.guarded("t")).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    let (id, resume) = (pending_id(&error), || agent.resume(error.run().clone()));

    assert_eq!(resume().await.unwrap_err().stop(), Stop::ApprovalNeeded);
    let wrong = resume().approve("99").await.unwrap_err();
    assert!(wrong.to_string().contains("no call waits") && wrong.run() == error.run());
    assert!(result_texts(&resume().deny(&id, "not today").await.unwrap())[0].contains("not today"));
    let moved_on = agent.request("Forget it").continuing(error.run().clone()).await.unwrap();
    assert_eq!(results(moved_on.run.messages())[0].failure, Some(Failure::NotRun));
    assert!(log.lines().is_empty());

    let edited = resume().decide(&id, Decision::Edit(json!({"say": "mine"}))).await.unwrap();
    assert!(result_texts(&edited)[0].starts_with("mine\n[The user changed the arguments"));
}

#[tokio::test]
async fn an_approval_does_not_outrank_a_deny_rule() {
    let log = Log::default();
    let model = ScriptedModel::new().calls("t", "{}").says("Done.");
    let error =
        agent_on(&model).tool(log.guarded("t")).build().unwrap().run("Go").await.unwrap_err();
    let id = pending_id(&error);
    let output = agent_on(&model)
        .tool(log.guarded("t"))
        .deny("t")
        .build()
        .unwrap()
        .resume(error)
        .approve(id)
        .await
        .unwrap();
    assert!(output.tool_calls[0].is_error && log.lines().is_empty());
}

#[tokio::test]
async fn always_is_asked_once_in_a_conversation() {
    let (log, asked) = (Log::default(), Log::default());
    let model = ScriptedModel::new()
        .calls("t", "{}")
        .calls("t", json!({"say": "again"}))
        .says("Done.")
        .calls("t", "{}")
        .says("Done.");
    let questions = asked.clone();
    let approver = move |pending: Pending, _: ToolContext| {
        questions.push(pending.call.name);
        async { Decision::ApproveAlways }
    };
    let agent = agent_on(&model).tool(log.guarded("t")).approver(approver).build().unwrap();
    agent.run("Go").await.unwrap();
    assert_eq!((log.count("-t"), asked.count("t")), (2, 1));
    agent.run("Another conversation").await.unwrap();
    assert_eq!(asked.count("t"), 2);
}

#[tokio::test]
async fn a_result_can_come_from_outside() {
    let log = Log::default();
    let model = ScriptedModel::new().calls("t", json!({"ask": "Which colour?"})).says("Done.");
    let agent = agent_on(&model).tool(log.writer("t")).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    assert_eq!(
        (error.stop(), &*error.pending().next().unwrap().reason),
        (Stop::AnswerNeeded, "Which colour?")
    );

    let id = pending_id(&error);
    let error = agent.resume(error).approve(&id).await.unwrap_err();
    let output = agent.resume(error).answer(id, "Green").await.unwrap();
    assert_eq!((result_texts(&output), log.count("+t")), (vec!["Green"], 1));
}

#[tokio::test]
async fn copies_of_a_run_share_no_later_approval() {
    let (log, asked) = (Log::default(), Log::default());
    let model = ScriptedModel::new()
        .says("Ready.")
        .calls("t", "{}")
        .says("Done.")
        .calls("t", "{}")
        .says("Done.");
    let questions = asked.clone();
    let approver = move |_: Pending, cx: ToolContext| {
        questions.push(cx.idempotency_key());
        async { Decision::ApproveAlways }
    };
    let agent = agent_on(&model).tool(log.guarded("t")).approver(approver).build().unwrap();
    let template = agent.run("Get ready").await.unwrap().run;
    for tenant in ["Ann here", "Bo here"] {
        agent.request(tenant).continuing(template.clone()).await.unwrap();
    }
    let [first, second] = &asked.lines()[..] else { panic!("each is asked once") };
    assert_ne!(first, second, "their calls have the same idempotency key");
}

#[tokio::test]
async fn an_allow_rule_opens_one_tool_and_not_its_namesakes() {
    let log = Log::default();
    let agent = agent_on(&ScriptedModel::new())
        .tool(log.guarded("exec"))
        .tool(log.guarded("Bash"))
        .tool(log.guarded("send_note"));
    let agent = agent.allow("exec").allow("SendNote").build().unwrap();
    for name in ["exec", "Bash", "send_note"] {
        agent.call_tool(name, "{}").await;
    }
    assert_eq!(log.lines(), ["+exec", "-exec", "+send_note", "-send_note"]);
}

#[tokio::test]
async fn a_decision_that_cannot_be_carried_out_leaves_the_call_waiting() {
    let (log, model) = (Log::default(), ScriptedModel::new().calls("t", "{}").says("Done."));
    let agent = agent_on(&model).tool(log.guarded("t")).build().unwrap();
    let mut error = agent.run("Go").await.unwrap_err();
    for (agent, decision) in [
        (&agent_on(&model).build().unwrap(), Decision::Approve),
        (&agent, Decision::Edit(json!([1]))),
    ] {
        let id = pending_id(&error);
        error = agent.resume(error).decide(id, decision).await.unwrap_err();
        assert!(error.pending().next().unwrap().reason.contains("could not be carried out"));
    }
    let id = pending_id(&error);
    assert_eq!(result_texts(&agent.resume(error).approve(id).await.unwrap()), ["t"]);
}
