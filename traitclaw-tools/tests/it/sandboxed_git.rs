//! Real git in the real sandbox, in a repository that tracks guarded files.

use std::process::Command;

use serde_json::json;

use crate::harness::Project;
use crate::sandbox::sandboxed;
use crate::shell::command;

/// Runs `line` as the user would, outside the sandbox.
fn outside(project: &Project, line: &str) -> String {
    let mut shell = Command::new("sh");
    let output = shell.args(["-ec", line]).current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn repository() -> Option<Project> {
    let files = ["a", "secrets/c.txt", ".npmrc", "tests/é t.pem", ".github/workflows/ci.yml"];
    let project = sandboxed(&files.map(|path| (path, "one\n")))?;
    outside(
        &project,
        "git init -qb main; git config user.name A; git config user.email a@example.com
         git config alias.ci commit; git add -A; git commit -qm First",
    );
    Some(project.under(json!({"deny": ["Read(secrets/**)"]})))
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_leaves_hidden_files_alone() {
    let Some(project) = repository() else { return };
    project.put(".npmrc", "hush\n");
    let index = outside(&project, "git ls-files -v");
    let look = || command("git status --short && git diff HEAD");
    assert_eq!(project.ok("Bash", look()).await, "(no output)");
    for line in [
        "echo 2 >> a && git add -A && git commit -qm Second",
        "echo 3 >> a && git -c core.abbrev=9 commit -qam Third",
        "echo 4 >> a && git stash -q && git stash pop -q && cd tests && git commit -qm Fourth ..",
        "echo 5 >> a && git rm -rq --cached . && git add . && git commit -qm Fifth",
        "echo 6 >> a && PATH=$PWD/tests:$PATH git commit -qam Sixth",
        "echo 7 >> a && git ci -qm Seventh .",
        "git switch -qc other HEAD~ && git merge -q main && git reset -q --hard",
    ] {
        project.ok("Bash", command(line)).await;
        assert_eq!(outside(&project, "git diff --name-only HEAD~ HEAD"), "a\n", "{line}");
        assert_eq!(outside(&project, "git status --short"), " M .npmrc\n", "{line}");
        assert_eq!(outside(&project, "git ls-files -v"), index, "{line}");
    }
    outside(&project, "cd .git/hooks; echo 'sleep 300' > post-commit; chmod +x post-commit");
    let killed = json!({"command": "echo 8 >> a; git commit -qam Eighth; :", "timeout": 2000});
    project.fails("Bash", killed, "Timed out").await;
    assert_eq!(outside(&project, "git status --short"), " M .npmrc\n");
    assert!(!project.path(".git/index.lock").exists());
    assert_eq!(outside(&project, "git ls-files -v"), index);

    let reader = project.under(json!({"mode": "read-only", "deny": ["Read(secrets/**)"]}));
    assert_eq!(reader.ok("Bash", look()).await, "(no output)");
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_called_by_its_path_deletes_no_hidden_file() {
    let Some(project) = repository() else { return };
    outside(&project, "git rm -qr .npmrc tests; git commit -qm Second");
    let git = outside(&project, "command -v git");
    let line = format!("echo 2 >> a; {0} add -A; {0} commit -qam Third", git.trim());
    project.ok("Bash", command(&line)).await;
    assert_eq!(outside(&project, "git diff --name-only HEAD~ HEAD"), "a\n");
    if outside(&project, "id -u") == "0\n" {
        outside(&project, "chown 1234 a");
        project.ok("Bash", command("echo 3 >> a")).await;
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_does_not_begin_what_a_guard_would_break() {
    let Some(project) = repository() else { return };
    outside(
        &project,
        "git switch -qc ci; echo 2 > .github/workflows/ci.yml; git commit -qam CI
         git switch -qc editor main; mkdir .vscode; echo {} > .vscode/settings.json
         git add -A; git commit -qm Editor; git switch -q main",
    );
    for line in [
        "checkout ci",
        "switch editor",
        "merge ci",
        "cherry-pick ci",
        "reset --hard ci",
        "worktree add wt",
    ] {
        project.fails("Bash", command(&format!("git {line}")), "dangerouslyDisableSandbox").await;
        assert_eq!(outside(&project, "git status --short --branch"), "## main\n", "{line}");
    }
    project.fails("Bash", command("git pull -q . ci"), "dangerouslyDisableSandbox").await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn log_counts_lines_of_all_but_hidden_files() {
    let Some(project) = repository() else { return };
    outside(&project, "echo 2 > .npmrc; git commit -qam Second");
    let log = project.ok("Git", json!({"action": "log", "stat": true})).await;
    assert!(log.contains("Second") && log.contains("ci.yml"), "{log}");
    assert!(!log.contains("c.txt") && !log.contains(".npmrc"), "{log}");
    let log = project.ok("Git", json!({"action": "log", "stat": true, "limit": 1})).await;
    assert!(log.contains("Second") && !log.contains('|'), "{log}");
}
