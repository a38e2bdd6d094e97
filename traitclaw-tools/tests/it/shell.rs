use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Project;

pub(crate) fn command(line: &str) -> Value {
    json!({"command": line})
}

/// One project with the sandbox, where it can be had, and one without.
fn both() -> [Project; 2] {
    [true, false].map(|on| {
        Project::new(&[]).options(|w| w.sandbox(on)).under(json!({"mode": "full-access"}))
    })
}

/// A loop that shows that it is alive.
const BEAT: &str = "bash -c 'while :; do echo >> beat; sleep 0.02; done'";

async fn assert_no_beat(project: &Project) {
    let before = project.bytes("beat");
    tokio::time::sleep(Duration::from_millis(300)).await;
    assert_eq!(project.bytes("beat"), before);
}

#[tokio::test]
async fn f29_a_grandchild_does_not_hold_the_call_or_outlive_it() {
    for project in both() {
        assert_eq!(project.ok("Bash", command("sleep 300 & echo ready")).await, "ready");
        let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
        let line = format!("echo begun; {detach} {BEAT} | cat");
        let (mut text, mut timeout) = (String::new(), 500);
        // On a busy machine, the time may be up before the first beat.
        while !project.path("beat").exists() {
            let call = json!({"command": line, "timeout": timeout});
            (text, timeout) = (project.fails("Bash", call, "Timed out").await, timeout * 2);
        }
        assert!(text.starts_with("begun"), "{text}");
        assert_no_beat(&project).await;
    }
}

#[tokio::test]
async fn output_is_in_order_and_bounded() {
    for project in both() {
        project
            .fails("Bash", command("echo a; echo b >&2; exit 3"), "a\nb\n[Exit status 3.]")
            .await;
        project.fails("Bash", command(" "), "blank").await;
        let text = project.ok("Bash", command("yes é | head -n 2000000; echo FAILED: 2")).await;
        assert!(
            text.len() <= 64 << 10 && text.ends_with("FAILED: 2") && !text.contains('\u{fffd}')
        );
    }
}

#[tokio::test]
async fn background_commands_belong_to_their_conversation() {
    for project in both() {
        let start = |line: &str| json!({"command": line, "run_in_background": true});
        project.ok("Bash", start("echo done")).await;
        assert_eq!(
            project.ok("TaskOutput", json!({"task_id": "shell_1"})).await,
            "done\n[Status: completed]"
        );
        project.ok("Bash", start("sleep 300")).await;
        let (stranger, second) = (project.under(json!({})), json!({"shell_id": "shell_2"}));
        stranger.fails("KillShell", second.clone(), "no background command").await;
        assert_eq!(project.ok("KillShell", second).await, "[Status: stopped]");
        project.ok("Bash", start(BEAT)).await;
        project.ok("Bash", command("until [ -e beat ]; do sleep 0.02; done")).await;
        drop(project);
        assert_no_beat(&stranger).await;
    }
}

#[tokio::test]
async fn f30_every_command_inside_is_judged() {
    let rules = json!({"allow": ["Bash(echo *)"], "deny": ["Bash(touch *)"]});
    for project in both().map(|project| project.under(rules.clone())) {
        for line in [
            "echo hi && touch mark",
            "echo hi; touch mark",
            "echo hi | touch mark",
            "echo hi\ntouch mark",
            "echo $(touch mark)",
            "echo `touch mark`",
            "env A=1 /usr/bin/t'ou'ch mark",
            "sh -c 'touch mark'",
            "cat <(touch mark)",
            "eval touch mark",
        ] {
            project.fails("Bash", command(line), "denies").await;
        }
        for line in [
            "echo 'open",
            "a=touch; $a mark",
            "echo touch mark | sh",
            "cat <<E\n`touch mark`\nE",
            "tou\\\nch mark",
            "echo ${a:-`touch mark`}",
            "{touch,mark}",
        ] {
            project.fails("Bash", command(line), "This call").await;
        }
        assert!(!project.path("mark").exists());
        assert_eq!(project.ok("Bash", command("echo \"a && b\"")).await, "a && b");
    }
}

#[tokio::test]
async fn outside_the_sandbox_a_rule_allows_only_what_it_names() {
    let project = Project::new(&[(".env", "A=1")]).options(|w| w.sandbox(false));
    let project = project.under(json!({"allow": ["Bash(echo:*)", "Bash(cat:*)"]}));
    project.ok("Bash", command("echo a 2>&1 | cat")).await;
    for line in ["ls", "echo a > file", "PATH=. echo", "echoes", "cat .env"] {
        project.fails("Bash", command(line), "needs approval").await;
    }
}

#[tokio::test]
#[ignore = "needs python3 and node"]
async fn interpreters_keep_their_state() {
    for project in both() {
        for (language, set, error, exit) in [
            ("python", "x = 20", "1/0", "exit(4)"),
            ("javascript", "let x = await 20", "null.a", "process.exit(4)"),
        ] {
            let code = |code: &str| json!({"language": language, "code": code});
            project.ok("REPL", code(set)).await;
            project.fails("REPL", code(error), "Error").await;
            assert_eq!(project.ok("REPL", code("x + 22")).await, "42");
            project.fails("REPL", code(exit), "status 4").await;
        }
    }
}

#[tokio::test]
#[ignore = "needs pwsh"]
async fn powershell_runs() {
    for project in both() {
        assert_eq!(project.ok("PowerShell", command("1..3 | % { $_ * 2 }")).await, "2\n4\n6");
    }
}

#[tokio::test]
#[ignore = "needs git"]
async fn git_hides_guarded_files_and_runs_no_program() {
    for project in both() {
        let setup = "git init -q; echo old | tee a .env; echo '* filter=f diff=f' > .gitattributes; git add .
            git -c user.name=A -c user.email=a@example.com commit -qm First; echo new | tee a .env
            for key in filter.f.clean diff.f.textconv diff.external core.fsmonitor; do git config $key 'touch ran; cat'; done";
        project.put("../setup", setup);
        project
            .ok("Bash", json!({"command": "bash ../setup", "dangerouslyDisableSandbox": true}))
            .await;
        let project = project.under(json!({"mode": "read-only"}));
        for (action, word) in
            [("status", " M a"), ("diff", "+new"), ("show", "+old"), ("log", "First")]
        {
            let text = project.ok("Git", json!({"action": action})).await;
            assert!(text.contains(word) && !text.contains(".env"), "{text}");
        }
        assert!(
            project
                .ok("Git", json!({"action": "blame", "path": "a", "revision": "HEAD"}))
                .await
                .contains("old")
        );
        project.ok("Git", json!({"action": "blame", "path": "a"})).await;
        project.fails("Git", json!({"action": "blame", "path": ".env"}), "secret").await;
        for revision in ["HEAD:.env", "--output=ran"] {
            project
                .fails("Git", json!({"action": "show", "revision": revision}), "not a commit")
                .await;
        }
        assert!(!project.path("ran").exists());
    }
}
