use traitclaw::session::MemoryStore;

use super::*;

fn plan(action: &str) -> Value {
    json!({"action": action})
}

#[tokio::test]
async fn nothing_is_written_until_the_plan_is_approved_even_across_agents() {
    let (folder, store) = (Folder::new(), std::sync::Arc::new(MemoryStore::default()));
    let model = ScriptedModel::new()
        .calls_all([("Plan", plan("start")), ("Write", write("a"))])
        .says("Thinking.")
        .calls("Task", task("general", json!({})))
        .calls("Write", write("b"))
        .says("Refused.")
        .calls("Plan", json!({"action": "complete", "plan": "Write c"}))
        .calls("Write", write("c"))
        .says("Done.");
    let agent = || {
        let builder = folder.agent(&model).mode(Permission::FullAccess).allow("Write");
        builder.store(store.clone()).build().unwrap()
    };
    let first = agent().request("Plan it").session("s").await.unwrap();
    assert_has(result_texts(&first)[1], "while planning");

    let stopped = agent().request("Go on").session("s").await.unwrap_err();
    let pending = stopped.pending().next().unwrap();
    assert_eq!(pending.preview.as_deref(), Some("Write c"));
    agent().resume("s").approve(&pending.id).await.unwrap();
    assert_eq!(["a", "b", "c"].map(|name| folder.has(name)), [false, false, true]);
}

#[tokio::test]
async fn a_refused_plan_or_cancellation_leaves_it_read_only() {
    let folder = Folder::new();
    let model = ScriptedModel::new()
        .calls("Plan", json!({"action": "start", "plan": "Write a"}))
        .calls("Plan", plan("complete"))
        .calls("Plan", plan("cancel"))
        .calls("Write", write("a"))
        .calls("Plan", plan("status"))
        .says("Stuck.");
    let agent = folder.agent(&model).approver(|_, _| async { Decision::deny("no") });
    let output = agent.build().unwrap().run("Go").await.unwrap();
    assert_has(result_texts(&output)[3], "while planning");
    assert_has(result_texts(&output)[4], "The draft:\nWrite a");
    assert!(!folder.has("a"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_cannot_write_while_planning() {
    let folder = Folder::new();
    let caller = Caller::new(folder.agent(&ScriptedModel::new()).mode(Permission::FullAccess));
    caller.call("Bash", json!({"command": "touch before"})).await;
    caller.call("Plan", plan("start")).await;
    caller.call("Bash", json!({"command": "touch a"})).await;
    caller.call("Bash", json!({"command": "touch b", "dangerouslyDisableSandbox": true})).await;
    assert_eq!(["before", "a", "b"].map(|name| folder.has(name)), [true, false, false]);
}

#[cfg(unix)]
#[tokio::test]
async fn planning_stops_background_commands_that_can_write() {
    let folder = Folder::new();
    let caller = Caller::new(folder.agent(&ScriptedModel::new()).mode(Permission::FullAccess));
    for outside in [false, true] {
        let call = json!({"command": "sleep 300", "run_in_background": true, "dangerouslyDisableSandbox": outside});
        caller.call("Bash", call).await;
    }
    caller.call("Plan", plan("start")).await;
    for id in ["shell_1", "shell_2"] {
        let report = caller.text("TaskOutput", json!({"task_id": id, "block": false})).await;
        assert_has(&report, "while planning.]\n[Status: stopped]");
    }
}

#[tokio::test]
async fn the_todo_list_and_the_plan_survive_compaction() {
    let todo = json!({"content": "Feed the cat", "status": "pending", "activeForm": "Feeding"});
    let model = ScriptedModel::new()
        .calls("TodoWrite", json!({"todos": [todo]}))
        .calls("Plan", json!({"action": "start", "plan": "Open the tin"}))
        .says("Noted.")
        .says("A summary.");
    let folder = Folder::new();
    let agent = folder.agent(&model).build().unwrap();
    let run = agent.resume(agent.run("Go").await.unwrap().run).compact().await.unwrap();
    let summary = run.messages()[0].text();
    for part in ["A summary.", "- [pending] Feed the cat", "Open the tin"] {
        assert_has(&summary, part);
    }
}
