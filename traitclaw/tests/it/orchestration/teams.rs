use super::*;

fn takes(items: &[(&str, &str)]) -> Value {
    let todo = |(content, status): &(&str, &str)| json!({"content": content, "status": status, "activeForm": ""});
    json!({"todos": items.iter().map(todo).collect::<Vec<_>>()})
}

#[tokio::test]
async fn members_share_a_list_and_answer_messages() {
    let ann = ScriptedModel::new()
        .calls("TodoWrite", takes(&[("wash", "completed"), ("dry", "pending")]))
        .says("Washed.")
        .says("With soap.");
    let bo = ScriptedModel::new()
        .calls("TodoWrite", takes(&[("wash", "pending"), ("dry", "in_progress")]))
        .says("Drying.");
    let members = ["ann", "bo"].map(|name| json!({"name": name, "prompt": "Help", "model": name}));
    let wait = |id: &str| ("TaskOutput", json!({"task_id": id}));
    let team = |action: &str| json!({"action": action, "name": "dishes"});
    let model = ScriptedModel::new()
        .calls("Team", json!({"action": "create", "name": "dishes", "members": members, "todos": ["wash", "dry"]}))
        .calls_all([wait("task_1"), wait("task_2")])
        .calls("Team", json!({"action": "message", "name": "dishes", "to": "Ann", "message": "How?"}))
        .calls_all([wait("task_1"), ("Team", team("status")), ("Team", team("delete")), ("Team", team("status"))])
        .says("Done.");
    let folder = Folder::new();
    let agent =
        folder.agent(&model).sub_agent_model("ann", ann.clone()).sub_agent_model("bo", bo.clone());
    let output = agent.build().unwrap().run("Go").await.unwrap();

    let status = result_texts(&output)[5];
    assert_has(status, "ann (task_1): completed\nWith soap.");
    assert_has(status, "- [completed] wash (ann)\n- [in_progress] dry (bo)");
    assert_has(result_texts(&output)[7], "There is no team");
    assert_eq!((ann.requests()[2].last_text(), bo.requests().len()), ("How?".into(), 2));
}
