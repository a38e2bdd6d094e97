use std::sync::Arc;

use tokio::sync::Notify;
use traitclaw::session::MemoryStore;
use traitclaw::testing::{call_reply, text_reply};
use traitclaw::{Request, SubAgent};

use super::*;

/// Tells the test that a sub-agent is at work, and that it has been cancelled.
#[derive(Clone, Default)]
struct Signals(Arc<[Notify; 2]>);

/// Works until it is cancelled.
#[derive(Tool)]
#[tool(permission = "read-only")]
struct Toil {
    #[tool(state)]
    signals: Signals,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Toil {
    type Output = ();
    async fn execute(&self) -> Result<(), ToolError> {
        let cancellation = self.cx.cancellation();
        self.signals.0[0].notify_one();
        cancellation.cancelled().await;
        self.signals.0[1].notify_one();
        Ok(())
    }
}

/// Waits until a sub-agent toils.
#[tool_fn(permission = "read-only")]
async fn await_toil(#[tool(state)] signals: Signals) {
    signals.0[0].notified().await;
}

fn with_toil(builder: AgentBuilder, child: &ScriptedModel, signals: &Signals) -> Agent {
    let builder = builder.tool(Toil.with(signals.clone())).tool(AwaitToil.with(signals.clone()));
    builder.sub_agent_model("child", child.clone()).store(MemoryStore::default()).build().unwrap()
}

fn in_background() -> Value {
    task("general", json!({"model": "child", "run_in_background": true}))
}

fn maybe_in_session(request: Request, in_session: bool) -> Request {
    if in_session { request.session("s") } else { request }
}

#[tokio::test]
async fn a_sub_agent_starts_afresh_and_can_be_followed_up() {
    for in_session in [false, true] {
        let model = ScriptedModel::new()
            .calls("Task", task("Explore", json!({})))
            .says("First report.")
            .calls("Task", task("explore", json!({"resume": "task_1", "prompt": "And more?"})))
            .says("Second report.")
            .calls("TaskList", json!({}))
            .says("Done.");
        let folder = Folder::new();
        let agent = folder.agent(&model).store(MemoryStore::default()).build().unwrap();
        let output = maybe_in_session(agent.request("Private"), in_session).await.unwrap();
        assert_has(result_texts(&output)[1], "Second report.");
        assert_eq!(result_texts(&output)[2], "task_1 (explore, d): completed");
        assert_eq!(output.usage.input_tokens, 60);
        let texts: Vec<_> =
            model.requests()[3].messages.iter().map(|m| m.text().into_owned()).collect();
        assert_eq!(texts, ["the job", "First report.", "And more?"]);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn explore_cannot_write_whatever_is_allowed() {
    let model = ScriptedModel::new()
        .calls("Task", task("explore", json!({})))
        .calls_all([("Write", write("a")), ("Bash", json!({"command": "touch b"}))])
        .says("Could not.")
        .says("Done.");
    let folder = Folder::new();
    let agent = folder.agent(&model).mode(Permission::FullAccess).allow("Bash").build().unwrap();
    agent.run("Go").await.unwrap();
    assert!(!folder.has("a") && !folder.has("b"));
}

#[tokio::test]
async fn a_sub_agent_has_no_tool_or_model_that_was_not_given() {
    let model = ScriptedModel::new()
        .calls("Task", task("general", json!({"model": "openai:gpt-5"})))
        .calls("Task", task("wizard", json!({})))
        .calls("Task", task("scribe", json!({})))
        .says("Report.")
        .says("Done.");
    let folder = Folder::new();
    let scribe = SubAgent::new("scribe", "writes").only(["Read", "Write"]);
    let agent = folder.agent(&model).sub_agent(scribe).build().unwrap();
    let output = agent.request("Go").only(["Task", "Read", "Grep"]).await.unwrap();
    assert_has(result_texts(&output)[0], "There is no model");
    assert_has(result_texts(&output)[1], "general, explore, plan, scribe");
    assert_eq!(model.requests()[3].tool_names(), ["Read"]);
}

#[tokio::test]
async fn delegation_ends_at_three_levels() {
    let model = ScriptedModel::from_fn(|sent| {
        let delegates = sent.messages.len() == 1 && sent.tool_names().contains(&"Task");
        Ok(if delegates {
            call_reply([("Task", task("general", json!({})))])
        } else {
            text_reply("Up.")
        })
    });
    Folder::new().agent(&model).build().unwrap().run("Go").await.unwrap();
    assert_eq!(model.requests().len(), 7);
}

#[tokio::test]
async fn a_background_task_that_needs_approval_is_reported_and_resumed() {
    for in_session in [false, true] {
        let child = ScriptedModel::new().calls("Write", write("a")).says("Written.");
        let model = ScriptedModel::new()
            .calls("Task", in_background())
            .calls("TaskOutput", json!({"task_id": "task_1"}))
            .calls("Task", task("general", json!({"resume": "task_1", "prompt": "Go on"})))
            .says("Done.");
        let folder = Folder::new();
        let agent = with_toil(folder.agent(&model).ask("Write"), &child, &Signals::default());
        let stopped = maybe_in_session(agent.request("Go"), in_session).await.unwrap_err();
        let pending = stopped.pending().next().unwrap().clone();
        assert_eq!((&*pending.call.name, folder.has("a")), ("Write", false));

        let resumed = if in_session { agent.resume("s") } else { agent.resume(stopped) };
        let output = resumed.approve(pending.id).await.unwrap();
        assert_has(result_texts(&output)[1], "waiting for approval of a call to Write");
        assert_has(result_texts(&output)[2], "Written.");
        assert!(folder.has("a"));
        assert_eq!((output.usage.input_tokens, child.requests().len()), (60, 2));
    }
}

#[tokio::test]
async fn a_background_task_ends_with_the_run_is_counted_and_goes_on_when_read() {
    let child = ScriptedModel::new().calls("toil", json!({})).says("Report.");
    let model = ScriptedModel::new()
        .calls_all([("Task", in_background()), ("await_toil", json!({}))])
        .says("Later.")
        .calls("TaskOutput", json!({"task_id": "task_1"}))
        .says("Done.");
    let (folder, signals) = (Folder::new(), Signals::default());
    let agent = with_toil(folder.agent(&model), &child, &signals);
    assert_eq!(agent.request("Go").session("s").await.unwrap().usage.input_tokens, 30);
    signals.0[1].notified().await;
    let output = agent.request("Well?").session("s").await.unwrap();
    assert_eq!(result_texts(&output), ["Report.\n[Status: completed]"]);
}

#[tokio::test]
async fn a_stopped_task_stays_stopped() {
    let child = ScriptedModel::new().calls("toil", json!({}));
    let id = json!({"task_id": "task_1"});
    let model = ScriptedModel::new()
        .calls_all([("Task", in_background()), ("await_toil", json!({}))])
        .calls_all([("TaskList", json!({})), ("TaskStop", id.clone()), ("TaskOutput", id)])
        .says("Done.");
    let folder = Folder::new();
    let output =
        with_toil(folder.agent(&model), &child, &Signals::default()).run("Go").await.unwrap();
    assert_has(result_texts(&output)[2], "running");
    assert_has(result_texts(&output)[4], "[Status: stopped]");
}

#[tokio::test]
async fn dropping_the_run_cancels_its_background_tasks() {
    let child = ScriptedModel::new().calls("toil", json!({}));
    let model = ScriptedModel::new()
        .calls("Task", in_background())
        .calls("TaskOutput", json!({"task_id": "task_1"}));
    let (folder, signals) = (Folder::new(), Signals::default());
    let agent = with_toil(folder.agent(&model), &child, &signals);
    tokio::select! {
        ended = agent.run("Go") => panic!("{ended:?}"),
        () = signals.0[0].notified() => {}
    }
    signals.0[1].notified().await;
    assert_eq!(child.requests().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn eight_tasks_are_at_work_at_once_and_the_rest_wait() {
    let child = ScriptedModel::from_fn(|sent| match sent.messages.len() {
        1 => Ok(call_reply([("Sleep", json!({"duration_ms": 10_000}))])),
        _ => Ok(text_reply("Rested.")),
    });
    let nine = vec![("Task", task("general", json!({"model": "child"}))); 9];
    let model = ScriptedModel::new().calls_all(nine).says("Done.");
    let (folder, started) = (Folder::new(), tokio::time::Instant::now());
    with_toil(folder.agent(&model), &child, &Signals::default()).run("Go").await.unwrap();
    assert_eq!(started.elapsed().as_secs(), 20);
}

#[tokio::test]
async fn a_follow_up_is_not_sent_again_after_a_crash() {
    let child = ScriptedModel::new().says("First.").calls("toil", json!({})).says("Second.");
    let model = ScriptedModel::new()
        .calls("Task", task("general", json!({"model": "child"})))
        .calls("Task", task("general", json!({"resume": "task_1", "prompt": "More"})))
        .says("Done.");
    let (folder, signals) = (Folder::new(), Signals::default());
    let agent = with_toil(folder.agent(&model), &child, &signals);
    tokio::select! {
        ended = agent.request("Go").session("s").run() => panic!("{ended:?}"),
        () = signals.0[0].notified() => {}
    }
    assert_has(result_texts(&agent.resume("s").await.unwrap())[1], "Second.");
    let history = child.requests().pop().unwrap().messages;
    assert_eq!(history.iter().filter(|message| message.text() == "More").count(), 1);
}

#[tokio::test]
async fn a_task_whose_report_could_not_be_read_runs_in_the_foreground() {
    let task = json!({"description": "Look", "prompt": "Look", "subagent_type": "general", "run_in_background": true});
    let model = ScriptedModel::new().calls("Task", task).says("Found it.").says("Done.");
    let folder = Folder::new();
    let output = folder.agent(&model).only(["Task"]).build().unwrap().run("Go").await.unwrap();
    assert!(output.tool_calls[0].result.as_ref().unwrap().starts_with("Found it."));
}
