//! `traitclaw tools`.

use serde_json::json;

use crate::support::*;

#[test]
fn list_gives_each_tools_schema_and_permission() {
    let listed = Desk::new()
        .run(&["tools", "list", "--tools", "Calculator,read_file", "--output", "json"])
        .json();
    let names: Vec<_> =
        listed.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["calculator", "Read"]);
    assert_eq!(
        (&listed[0]["permission"], &listed[0]["input_schema"]["required"]),
        (&json!("read-only"), &json!(["expression"]))
    );
}

#[test]
fn call_passes_the_gate_and_fails_on_an_error_result() {
    let desk = Desk::new();
    let call = |arguments: &[&str]| {
        let ran = desk.run(&[&["tools", "call"], arguments].concat());
        (ran.status, ran.stdout)
    };
    assert_eq!(call(&["calculator", r#"{"expression": "7/2"}"#]), (0, "3.5\n".into()));
    assert_eq!(call(&["calculator", r#"{"expression": "1/0"}"#]).0, 1);
    assert_eq!(call(&["calculator", r#"{"expression": "1"}"#, "--deny", "calculator"]).0, 1);
    let (status, said) = call(&["calculater", "{}"]);
    assert!(status == 1 && said.contains("did you mean `calculator`?"));

    let write = r#"{"file_path": "a.txt", "content": "hi"}"#;
    assert_eq!(call(&["Write", write, "--mode", "read-only"]).0, 1);
    assert!(!desk.workspace().join("a.txt").exists());
    assert_eq!(call(&["Write", write]).0, 0);
}

#[test]
fn check_reports_each_dialect_of_every_built_in() {
    let ran = Desk::new().run(&["tools", "check", "--output", "json"]);
    assert_eq!(ran.status, 0);
    let report = ran.json();
    let dialects = report[0]["dialects"].as_array().unwrap();
    assert!(
        dialects.len() > 3 && dialects.iter().all(|dialect| dialect["tokens"].as_u64() > Some(10))
    );
}

#[test]
fn a_rule_that_names_no_tool_is_wrong_usage() {
    let status =
        |rule| Desk::new().run(&["tools", "list", "--tools", "calculator", "--deny", rule]).status;
    assert_eq!(["GitStatus", "mcp__files__write", "bash(rm:*)"].map(status), [2, 2, 0]);
}

#[test]
fn config_names_the_users_model_without_needing_its_key() {
    let desk = Desk::new();
    let config = "model = 'work'\n[models.work]\nmodel = 'openai:big'\napi_key_env = 'UNSET'";
    std::fs::write(desk.home().join("traitclaw.toml"), config).unwrap();
    let model = |more: &[&str]| {
        desk.run(&[&["tools", "call", "Config", r#"{"setting": "model"}"#], more].concat()).stdout
    };
    assert_eq!(model(&[]), "model = openai:big\n");
    assert_eq!(model(&["--model", "local"]), "model = local\n");
}

#[test]
fn a_script_can_give_the_options_of_run_to_other_commands() {
    for command in ["tools list", "sessions list"] {
        let line = format!("{command} --model openai:x --max-turns 3 --no-stream --mode read-only");
        assert_eq!(Desk::new().run(&Vec::from_iter(line.split(' '))).status, 0, "{line}");
    }
}
