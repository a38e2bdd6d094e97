//! Real git in the real sandbox, in a repository that tracks guarded files.

use std::process::Command;

use serde_json::json;

use crate::harness::Project;
use crate::sandbox::sandboxed;
use crate::shell::command;
use crate::warden::{assert_running, start};

/// Runs `line` as the user would, outside the sandbox.
fn outside(project: &Project, line: &str) -> String {
    let mut shell = Command::new("sh");
    let output = shell.args(["-ec", line]).current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

const INIT: &str = "git init -qb main; git config user.name A; git config user.email a@example.com
    git add -A; git commit -qm First";

/// A repository that tracks a protected file, and these.
fn repository(more: &[&str]) -> Option<Project> {
    let project = sandboxed(&[("a", "one\n"), (".github/workflows/ci.yml", "one\n")])?;
    more.iter().for_each(|path| project.put(path, "hush\n"));
    outside(&project, INIT);
    Some(project.under(json!({"deny": ["Read(secrets/**)"]})))
}

fn git_by_path(project: &Project) -> String {
    outside(project, "command -v git").trim().into()
}

/// Git is refused with the reason, by any path, and the repository's files cannot be read.
async fn assert_hidden(project: &Project, reason: &str) {
    let (git, before) = (git_by_path(project), outside(project, "git log --all --format=%H"));
    project.fails("Bash", command("git log -p --all --reflog"), reason).await;
    let line = format!("echo 2 >> a; {git} add -A; {git} commit -qm Lost .; {git} log -p --all");
    assert!(!project.fails("Bash", command(&line), "Exit status").await.contains("hush"));
    assert_eq!(project.ok("Bash", command("find .git -type f")).await, "(no output)");
    assert_eq!(outside(project, "git log --all --format=%H"), before);
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_repository_that_tracks_a_hidden_file_is_hidden() {
    for (path, reason) in [(".env", ".env"), ("t/é t.pem", "é t.pem"), ("secrets/c", "\"secrets\"")]
    {
        let Some(project) = repository(&[path]) else { return };
        assert_hidden(&project, reason).await;
        assert!(project.ok("Git", json!({"action": "log"})).await.contains("First"));
        let trusted = project.under(json!({"allow": [format!("Read(./{path})")]}));
        trusted.ok("Bash", command("git commit -qm Second a")).await;
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_secret_anywhere_in_the_history_hides_it() {
    for afterwards in [
        "git commit -qm Oops; git rm -q .env; git commit -qm Gone",
        "git commit -qm Oops; git reset -q --hard HEAD~",
        "git switch -qc other; git commit -qm Oops; git switch -q main",
        "git stash -q",
        "git commit -qm Oops; git rm -q .env; git commit -qm Gone; git gc -q",
    ] {
        let Some(project) = repository(&[]) else { return };
        project.ok("Bash", command("git log")).await;
        outside(&project, &format!("echo hush > .env; git add .env; {afterwards}"));
        assert_hidden(&project, ".env").await;
    }
}

/// As the next process finds it, with nothing but the cache from the last.
fn restarted(project: &Project) -> Project {
    let cache = project.path("../cache");
    std::fs::create_dir_all(&cache).unwrap();
    project.clone().options(|workspace| workspace.history_cache(cache))
}

const LEAK: &str = "echo hush > .env; git add .env; git commit -qm Oops
    git rm -q .env; git commit -qm Gone";

#[tokio::test]
#[ignore = "needs git"]
async fn a_kept_listing_spares_reading_old_commits() {
    let Some(project) = repository(&[]) else { return };
    outside(&project, "for n in 2 3; do echo $n > a; git commit -qam Next; done");
    restarted(&project).ok("Bash", command("git log")).await;
    // Whoever reads the first commit again fails.
    outside(&project, "rm -f .git/objects/$(git rev-parse HEAD~2^{tree} | sed 's|..|&/|')");
    outside(&project, "echo 4 > a; git commit -qam Next");
    restarted(&project).ok("Bash", command("git log")).await;
    outside(&project, "for file in ../cache/*; do echo '{' > $file; done");
    restarted(&project).fails("Bash", command("git log"), "could not be checked").await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_kept_listing_follows_new_commits_other_rules_and_a_rewrite() {
    let Some(project) = repository(&[]) else { return };
    restarted(&project).ok("Bash", command("git log")).await;
    outside(&project, LEAK);
    let allowed = project.under(json!({"allow": ["Read(./.env)"]}));
    assert!(restarted(&allowed).ok("Bash", command("git log -p")).await.contains("hush"));
    assert_hidden(&restarted(&project), ".env").await;
    outside(&project, "git reset -q --hard HEAD~2; git reflog expire --expire=now --all");
    restarted(&project).ok("Bash", command("git log")).await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_secret_that_deepening_a_shallow_clone_brings_hides_it() {
    let Some(origin) = repository(&[]) else { return };
    outside(&origin, LEAK);
    for restarts in [false, true] {
        let Some(project) = sandboxed(&[]).as_ref().map(restarted) else { return };
        outside(
            &project,
            &format!("git clone -q --depth 1 'file://{}' .", origin.path("").display()),
        );
        project.ok("Bash", command("git log")).await;
        outside(&project, "git fetch -q --unshallow");
        assert_hidden(&if restarts { restarted(&project) } else { project }, ".env").await;
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_works_beside_a_secret_that_it_never_held() {
    let Some(project) = repository(&[]) else { return };
    project.put(".gitignore", ".env\nsecrets\n");
    [".env", "secrets/c"].iter().for_each(|path| project.put(path, "hush"));
    for git in ["git", &git_by_path(&project)] {
        let line =
            format!("echo 2 >> a && {git} add -A && {git} commit -qm Next && {git} stash -q");
        project.ok("Bash", command(&line)).await;
        assert_eq!(outside(&project, "git status --short"), "");
    }
    project.ok("Bash", command("mkdir new && cd new && git init -q")).await;
    project.ok("Bash", command("cd new && git status")).await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn repositories_within_and_around_the_workspace_count() {
    let Some(project) = repository(&[]) else { return };
    project.put("inner/.env", "hush");
    outside(&project, &format!("cd inner; {INIT}"));
    project.fails("Bash", command("cd inner; git log -p"), ".env").await;
    project.ok("Bash", command("git log")).await;

    let Some(project) = sandboxed(&[("config", "hush")]) else { return };
    outside(&project, &format!("cd ..; {INIT}"));
    project.ok("Bash", command("git log")).await;
    outside(&project, "ln -s config .env");
    project.fails("Bash", command("git log -p"), "project/config").await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_does_not_begin_what_a_guard_would_break() {
    let Some(project) = repository(&[]) else { return };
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
    let by_path = format!("{} checkout -q ci", git_by_path(&project));
    project.fails("Bash", command(&by_path), "kept git from changing").await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn log_counts_lines_of_all_but_hidden_files() {
    let Some(project) = repository(&["secrets/c.txt", ".npmrc"]) else { return };
    outside(&project, "echo 2 > .npmrc; git commit -qam Second");
    let log = project.ok("Git", json!({"action": "log", "stat": true})).await;
    assert!(log.contains("Second") && log.contains("ci.yml"), "{log}");
    assert!(!log.contains("c.txt") && !log.contains(".npmrc"), "{log}");
    let log = project.ok("Git", json!({"action": "log", "stat": true, "limit": 1})).await;
    assert!(log.contains("Second") && !log.contains('|'), "{log}");
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_secret_in_the_history_of_the_enclosing_project_hides_it() {
    let Some(project) = sandboxed(&[("a", ""), ("../api/.env", "hush")]) else { return };
    outside(&project, &format!("cd ..; {INIT}; git rm -q api/.env; git commit -qm Gone"));
    let text = project.fails("Bash", command("git log -p"), "api/.env").await;
    assert!(!text.contains("hush"));
    let rule = text.split('`').find(|part| part.starts_with("Read(")).unwrap();
    assert!(text.find(rule) < text.find("dangerouslyDisableSandbox"));
    project.under(json!({"allow": [rule]})).ok("Bash", command("git log -p")).await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn a_failure_names_the_guard_in_its_way() {
    let Some(project) = repository(&[]) else { return };
    project.put("test/t.pem", "");
    for (line, note) in [
        ("git stash -u", "`Read(./test/t.pem)`"),
        ("git add test/t.pem", "`Read(./test/t.pem)`"),
        ("git remote add origin ../other", "protects \".git/config\""),
    ] {
        project.fails("Bash", command(line), note).await;
    }
    let Some(project) = sandboxed(&[("a", "")]) else { return };
    outside(&project, &format!("cd ..; {INIT}"));
    project
        .fails("Bash", command("echo 2 > a; git commit -am Next"), "outside the workspace")
        .await;
}

#[tokio::test]
#[ignore = "needs git"]
async fn the_user_may_use_git_while_a_command_runs() {
    let Some(project) = repository(&[]) else { return };
    outside(&project, "git switch -qc bare; git rm -qr .github; git commit -qm Bare");
    start(&project, "sleep 300").await;
    for line in [
        "switch -q main",
        "worktree add -q wt",
        "-C wt status",
        "switch -q bare",
        "worktree remove wt",
    ] {
        outside(&project, &format!("git {line}"));
        assert_running(&project).await;
        assert_eq!(outside(&project, "find . -name '*.unapproved'"), "", "{line}");
    }
}
