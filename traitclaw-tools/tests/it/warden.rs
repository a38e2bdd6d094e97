//! What happens when the workspace changes under a command that is running.

use std::time::Duration;

use serde_json::json;
use traitclaw_core::Decision;

use crate::harness::{Project, write};
use crate::sandbox::sandboxed;
use crate::shell::command;

/// Starts `line` in the background as `shell_1`, and waits until it runs.
async fn start(project: &Project, line: &str) {
    let line = format!("echo begun; touch $TMPDIR/begun; {line}");
    project.ok("Bash", json!({"command": line, "run_in_background": true})).await;
    project.ok("Bash", command("until [ -e $TMPDIR/begun ]; do sleep 0.01; done")).await;
}

async fn end(project: &Project) -> String {
    project.ok("TaskOutput", json!({"task_id": "shell_1"})).await
}

/// As editors save a file.
fn replace(project: &Project, path: &str, text: &str) {
    project.put("../draft", text);
    std::fs::rename(project.path("../draft"), project.path(path)).unwrap();
}

#[tokio::test]
async fn a_background_command_shows_no_secret_that_comes_later() {
    for (before, path) in [("other", ".env"), (".env", ".env"), ("a/other", "a/b.key")] {
        let Some(project) = sandboxed(&[(before, "old")]) else { return };
        start(&project, &format!("while :; do read x < {path}; echo $x; done 2>&-")).await;
        replace(&project, path, "hush\n");
        let text = end(&project).await;
        assert!(text.ends_with("[Status: stopped]") && text.contains(path), "{text}");
        assert!(!text.contains("hush"));
    }
}

#[tokio::test]
async fn a_command_may_make_a_secret_and_use_it() {
    let Some(project) = sandboxed(&[]) else { return };
    assert_eq!(project.ok("Bash", command("echo own > .env; sleep 0.2; cat .env")).await, "own");
}

#[tokio::test]
async fn a_background_command_is_gone_before_we_write_a_guarded_file() {
    for path in [".env", ".vscode/tasks.json"] {
        let Some(project) = sandboxed(&[]) else { return };
        let project = project.deciding(Decision::Approve);
        start(&project, &format!("until [ -e {path} ]; do :; done; cp {path} copy")).await;
        assert!(!project.ok("Write", write("plain", "")).await.contains("stopped"));
        assert!(project.ok("Write", write(path, "hush")).await.contains("stopped"));
        assert!(end(&project).await.ends_with("[Status: stopped]"));
        assert!(project.text(path) == "hush" && !project.path("copy").exists());
    }
}

#[tokio::test]
async fn a_new_protected_path_is_set_aside_while_the_command_would_run() {
    for (line, path) in [
        ("echo a > traitclaw.toml", "traitclaw.toml"),
        ("mkdir -p a/.git/hooks; sleep 0.1; echo a > a/.git/hooks/pre-commit", "a/.git/hooks"),
    ] {
        let Some(project) = sandboxed(&[]) else { return };
        project.fails("Bash", command(&format!("{line}; sleep 300")), "renamed").await;
        assert!(!project.path(path).exists());

        let Some(project) = sandboxed(&[]) else { return };
        let line = format!("{line}; sleep 300");
        project.ok("Bash", json!({"command": line, "run_in_background": true})).await;
        assert!(end(&project).await.contains("renamed") && !project.path(path).exists());
    }
}

#[tokio::test]
async fn a_protected_file_that_is_replaced_is_guarded_again() {
    let Some(project) = sandboxed(&[(".git/config", "old")]) else { return };
    let line = "until [ -e replaced ]; do sleep 0.01; done
        while [ -w .git/config ]; do sleep 0.01; done; echo more >> .git/config; echo survived";
    start(&project, line).await;
    replace(&project, ".git/config", "new");
    project.put("replaced", "");
    let text = end(&project).await;
    assert!(text.contains("survived") && text.ends_with("[Status: completed]"), "{text}");
    assert_eq!(project.text(".git/config"), "new");
}

#[tokio::test]
async fn what_an_approved_command_makes_is_kept() {
    let Some(project) = sandboxed(&[]) else { return };
    let project = project.deciding(Decision::Approve);
    start(&project, "sleep 300").await;
    let line = "mkdir .vscode; sleep 0.1; mkdir .idea";
    project.ok("Bash", json!({"command": line, "dangerouslyDisableSandbox": true})).await;
    assert!(end(&project).await.ends_with("[Status: stopped]"));
    assert!(project.path(".vscode").exists() && project.path(".idea").exists());
}

#[tokio::test]
#[ignore = "needs python3"]
async fn an_interpreter_reads_no_secret_that_comes_between_its_calls() {
    let Some(project) = sandboxed(&[]) else { return };
    let code = |code: &str| json!({"language": "python", "code": code});
    let copier = "import os; os.system('(until cp .env copy; do sleep 0.01; done) 2>&- &')";
    project.ok("REPL", code(copier)).await;
    project.put(".env", "hush");
    tokio::time::sleep(Duration::from_millis(200)).await;
    project.fails("REPL", code("open('.env').read()"), "restarted").await;
    assert!(!project.path("copy").exists());
    project.fails("REPL", code("open('.mcp.json', 'w').close()"), "renamed").await;
}
