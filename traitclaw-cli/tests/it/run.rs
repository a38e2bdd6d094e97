//! `traitclaw run`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

fn multiplies() -> Provider {
    Provider::new([
        calls("calculator", json!({"expression": "8127 * 431"})),
        says("It is 3502737."),
    ])
}

#[test]
fn the_answer_goes_to_standard_output_and_the_calls_to_standard_error() {
    let ran = Desk::new().run_on(&multiplies(), &["run", "What is 8127 * 431?"]);
    assert_eq!((ran.status, &*ran.stdout), (0, "It is 3502737.\n"));
    assert!(ran.stderr.contains("calculator") && ran.stderr.contains("3502737"), "{}", ran.stderr);
}

#[test]
fn json_output_is_the_same_streamed_and_not() {
    for (flags, streamed) in [(&[][..], true), (&["--no-stream"], false)] {
        let provider = multiplies();
        let report = Desk::new()
            .run_on(
                &provider,
                &[&["run", "Go", "--output", "json", "--session", "s"], flags].concat(),
            )
            .json();
        let call = json!({"id": "c1", "name": "calculator", "arguments": {"expression": "8127 * 431"}, "result": "3502737", "is_error": false});
        assert_eq!(
            (&report["content"], &report["tool_calls"]),
            (&json!("It is 3502737."), &json!([call]))
        );
        assert_eq!(
            (&report["usage"]["input_tokens"], &report["usage"]["output_tokens"]),
            (&json!(20), &json!(10))
        );
        assert_eq!(
            (&report["stop"], &report["error"], &report["session"]),
            (&json!("finished"), &Value::Null, &json!("s"))
        );
        assert_eq!(provider.requests()[0]["stream"] == true, streamed);
    }
}

#[test]
fn every_end_has_its_status_and_its_object() {
    let end = |provider: &Provider, flags: &[&str]| {
        let ran =
            Desk::new().run_on(provider, &[&["run", "Go", "--output", "json"], flags].concat());
        assert!(ran.json()["error"].is_string());
        (ran.status, ran.json()["stop"].as_str().unwrap().to_owned())
    };
    assert_eq!(end(&Provider::new([]), &[]), (1, "model_failed".into()));
    assert_eq!(end(&multiplies(), &["--tools", "calculater"]), (2, "failed".into()));
    assert_eq!(end(&multiplies(), &["--max-turns", "1"]), (3, "turn_limit".into()));
}

#[test]
fn events_are_one_object_a_line() {
    let ran = Desk::new().run_on(&multiplies(), &["run", "Go", "--output", "events"]);
    let lines: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["type"] == "tool_finished"));
    assert_eq!(lines.last().unwrap()["stop"], "finished");
}

#[test]
fn a_dash_reads_the_prompt_from_standard_input() {
    let (desk, provider) = (Desk::new(), Provider::new([says("Hello.")]));
    let mut child = desk
        .command(&["run", "-", "--tools", "none"])
        .args(provider.flags())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all("\u{feff}Hi there".as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    let request = &provider.requests()[0];
    assert_eq!(
        (&request["messages"][1]["content"], &request["tools"]),
        (&json!("Hi there"), &Value::Null)
    );
    assert_eq!(desk.run_on(&provider, &["run", " "]).status, 2);
}

#[test]
fn control_sequences_never_reach_the_terminal() {
    let hostile = "a\u{1b}]0;title\u{7}\u{9b}2J\rb";
    for output in ["text", "json", "events"] {
        let provider = Provider::new([calls(hostile, json!({"x": hostile})), says(hostile)]);
        let ran = Desk::new().run_on(&provider, &["run", "Go", "--output", output]);
        assert!(
            !(ran.stdout.clone() + &ran.stderr).contains(|c: char| c.is_control() && c != '\n'),
            "{output}"
        );
        assert!(output != "json" || ran.json()["content"] == hostile);
    }
}

#[test]
fn the_workspaces_guide_is_read_as_instructions() {
    let (desk, provider) = (Desk::new(), Provider::new([says("Aye.")]));
    desk.write("AGENTS.md", "\u{feff}Speak like a sailor.\r\n");
    desk.run_on(&provider, &["run", "Hi"]);
    assert!(
        provider.requests()[0]["messages"][0]["content"]
            .as_str()
            .unwrap()
            .ends_with("\n\nSpeak like a sailor.")
    );
}

#[test]
fn a_run_with_wrong_arguments_still_prints_its_object() {
    let run = |line: &str| Desk::new().run(&Vec::from_iter(line.split(' ')));
    for (line, cause) in [
        ("--output json --modle hi", "--modle"),
        ("run --modle x hi --output=events", "--modle"),
        ("run --output json", "PROMPT"),
        ("sessions resume a --continue --output json", "does not take"),
    ] {
        let ran = run(line);
        assert_eq!((ran.status, ran.json()["stop"].as_str()), (2, Some("failed")), "{line}");
        assert!(ran.json()["error"].as_str().unwrap().contains(cause), "{}", ran.stdout);
    }
    for line in ["run --modle x", "run -- --output json", "tools list --modle --output json"] {
        assert_eq!(run(line).stdout, "", "{line}");
    }
    assert!(!run("run --output json --help").stdout.contains("tool_calls"));
}
