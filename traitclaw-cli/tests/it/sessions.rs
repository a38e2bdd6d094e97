//! `traitclaw sessions`, `--session` and `--continue`.

use serde_json::json;

use crate::support::*;

fn writes() -> serde_json::Value {
    calls("Write", json!({"file_path": "note.txt", "content": "hi"}))
}

#[test]
fn another_process_approves_with_the_same_model_mode_and_workspace() {
    let (desk, provider) = (
        Desk::new(),
        Provider::new([
            writes(),
            calls("Write", json!({"file_path": "b", "content": ""})),
            says("Fine."),
        ]),
    );
    let ran = desk.run_on(&provider, &["run", "Write it", "--mode", "read-only", "--session", "s"]);
    assert_eq!(ran.status, 3);
    let first =
        ran.stderr.split_once("traitclaw sessions approve s ").unwrap().1.lines().next().unwrap();
    assert_eq!(
        desk.run(&["sessions", "list", "--output", "json"]).json()[0]["stop"],
        "approval_needed"
    );

    let elsewhere =
        desk.command(&["sessions", "approve", "s"]).current_dir(desk.home()).output().unwrap();
    assert_eq!(elsewhere.status.code(), Some(3));
    assert_eq!(std::fs::read_to_string(desk.workspace().join("note.txt")).unwrap(), "hi");

    assert_eq!(desk.run(&["sessions", "approve", "s", first]).status, 1);
    assert_eq!(desk.run(&["sessions", "deny", "s", "--reason", "enough"]).stdout, "Fine.\n");
    assert!(desk.run(&["sessions", "show", "s"]).stdout.contains("enough"));
    assert!(!desk.workspace().join("b").exists());
}

#[test]
fn continue_goes_on_in_the_workspaces_latest_session() {
    let (desk, provider) = (Desk::new(), Provider::new([says("One."), says("Two.")]));
    assert_eq!(desk.run_on(&provider, &["run", "Hi", "--continue"]).status, 2);
    let id = desk.run_on(&provider, &["run", "First", "--output", "json"]).json()["session"]
        .as_str()
        .unwrap()
        .to_owned();
    let elsewhere = ["run", "Other", "--workspace", "../home"];
    assert_eq!(desk.run_on(&Provider::new([says("Tick.")]), &elsewhere).status, 0);
    assert_eq!(desk.run(&["run", "Second", "--continue"]).stdout, "Two.\n");
    assert_eq!(provider.requests()[1]["messages"][2]["content"], "One.");

    assert_eq!(desk.run(&["sessions", "rm", &id]).status, 0);
    assert_eq!(desk.run(&["sessions", "resume", &id]).status, 1);
}

#[test]
fn a_key_is_never_stored() {
    let (desk, provider) = (Desk::new(), Provider::new([says("Hi.")]));
    desk.command(&["run", "Hi", "--session", "s"])
        .args(provider.flags())
        .env("OPENAI_API_KEY", "sk-made-up")
        .output()
        .unwrap();
    let export = desk.run(&["sessions", "export", "s"]).stdout;
    assert!(export.contains("Hi.") && !export.contains("sk-made-up"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_the_session_resumable() {
    use std::io::BufRead;

    let (desk, provider) = (
        Desk::new(),
        Provider::new([calls("Sleep", json!({"duration_ms": 60_000})), says("Awake.")]),
    );
    let mut child =
        desk.command(&["run", "Nap", "--session", "s"]).args(provider.flags()).spawn().unwrap();
    let mut progress = std::io::BufReader::new(child.stderr.take().unwrap()).lines();
    progress.find(|line| line.as_ref().unwrap().contains("Sleep")).unwrap().unwrap();
    signal("INT", &child);

    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(desk.run(&["sessions", "resume", "s"]).stdout, "Awake.\n");
}

#[test]
fn a_session_never_moves_to_another_server_unasked() {
    let (desk, provider) =
        (Desk::new(), Provider::new([says("One."), says("Two."), says("Three.")]));
    desk.run_on(&provider, &["run", "Hi", "--session", "s"]);
    assert_eq!(
        desk.run(&["run", "Hi", "--session", "s", "--model", "openai-chat:other"]).stdout,
        "Two.\n"
    );

    let with_password = provider.url.replace("://", "://ann:hunter2@");
    desk.run(&["run", "Hi", "--session", "s", "--base-url", &with_password]);
    assert!(!desk.run(&["sessions", "export", "s"]).stdout.contains("hunter2"));
    assert!(desk.run(&["run", "Hi", "--session", "s"]).stderr.contains("give --base-url again"));
}

#[test]
fn an_agent_with_a_lower_mode_lowers_a_continued_session() {
    let (desk, provider) = (Desk::new(), Provider::new([says("Hi."), writes()]));
    desk.write("traitclaw.toml", "[agent.reviewer]\nmode = 'read-only'");
    desk.run_on(&provider, &["run", "Hi"]);
    assert_eq!(desk.run(&["run", "Write", "--continue", "--agent", "reviewer"]).status, 3);
}
