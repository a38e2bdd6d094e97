//! What happens when the workspace changes under a command that is running.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use traitclaw_core::Decision;

use crate::harness::{Project, write};
use crate::sandbox::sandboxed;
use crate::shell::command;

/// Starts `line` in the background as `shell_1`, and waits until it runs.
pub(crate) async fn start(project: &Project, line: &str) {
    let line = format!("echo begun; touch $TMPDIR/begun; {line}");
    project.ok("Bash", json!({"command": line, "run_in_background": true})).await;
    project.ok("Bash", command("until [ -e $TMPDIR/begun ]; do sleep 0.01; done")).await;
}

async fn end(project: &Project) -> String {
    project.ok("TaskOutput", json!({"task_id": "shell_1"})).await
}

pub(crate) async fn assert_running(project: &Project) {
    let text = project.ok("TaskOutput", json!({"task_id": "shell_1", "timeout": 200})).await;
    assert!(text.ends_with("[Status: running]"), "{text}");
}

/// The project, and what its user has been told.
fn with_notices(project: Project) -> (Project, Arc<Mutex<String>>) {
    let told = Arc::<Mutex<String>>::default();
    let list = told.clone();
    let tell = move |notice: &str| list.lock().unwrap().push_str(notice);
    (project.options(|workspace| workspace.on_sandbox_notice(tell)), told)
}

async fn wait_for(project: &Project, path: &str) {
    let appears = async {
        while !project.path(path).exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), appears).await.expect(path);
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
        let ((project, told), line) =
            (with_notices(project), format!("{line}; sleep 300 #{:#<80}", ""));
        project.ok("Bash", json!({"command": line, "run_in_background": true})).await;
        assert!(end(&project).await.contains("renamed") && !project.path(path).exists());
        let told = told.lock().unwrap();
        assert!(
            told.contains("sleep 300 #")
                && told.contains("#...")
                && told.contains(&format!("{path}.unapproved")),
            "{told}"
        );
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
    assert_running(&project).await;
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

#[tokio::test]
async fn what_the_user_makes_is_kept_and_guarded_and_stops_nothing() {
    let Some((project, told)) = sandboxed(&[(".vscode/a", "")]).map(with_notices) else { return };
    let paths = [".idea/a.xml", ".github/workflows/ci.yml", ".git/worktrees/w/commondir", "w/.git"];
    // None of these makes one of the paths, though each comes close.
    let line =
        "mkdir .git .github w > /dev/stderr; echo > .idea/a.xml; echo > .vscode/a; touch ready
        until [ -e made ]; do sleep 0.01; done
        for p in $(cat made); do while [ -w $p ]; do sleep 0.01; done; echo more >> $p; done
        touch tried; sleep 300";
    start(&project, line).await;
    wait_for(&project, "ready").await;
    paths.iter().for_each(|path| project.put(path, "mine"));
    replace(&project, "made", &paths.join(" "));
    wait_for(&project, "tried").await;
    assert!(paths.iter().all(|path| project.text(path) == "mine"));

    // As a switch to another branch and back does.
    for folder in [".github/workflows", ".vscode"] {
        std::fs::remove_dir_all(project.path(folder)).unwrap();
        assert_running(&project).await;
        project.put(&format!("{folder}/a"), "mine");
        assert_running(&project).await;
        assert_eq!(project.text(&format!("{folder}/a")), "mine");
    }
    assert_eq!(*told.lock().unwrap(), "");
}

#[tokio::test]
async fn only_the_command_that_made_a_path_is_stopped_however_it_made_it() {
    let Some(project) = sandboxed(&[("node_modules/p/.idea/a", ""), ("sub/plain", "")]) else {
        return;
    };
    std::os::unix::fs::symlink("sub/.zshrc", project.path("dangling")).unwrap();
    start(&project, "sleep 300").await;
    for (line, path) in [
        ("mkdir .husky", ".husky"),
        ("cd sub; echo > ../sub/./.mcp.json", "sub/.mcp.json"),
        ("echo > $PWD/.bashrc", ".bashrc"),
        ("mkfifo .zshenv", ".zshenv"),
        ("echo > draft; mv draft .profile", ".profile"),
        ("ln sub/plain .gitmodules", ".gitmodules"),
        ("ln -s sub .github", ".github"),
        ("mv node_modules/p p", "p/.idea"),
        ("echo > dangling", "sub/.zshrc"),
        ("echo > /proc/self/cwd/.gitconfig", ".gitconfig"),
        ("exec 5< sub; echo > /dev/fd/5/.profile", "sub/.profile"),
        ("ln -s $PWD/sub $TMPDIR/way; echo > $TMPDIR/way/.bashrc", "sub/.bashrc"),
    ] {
        project.put("own/.idea/a", "mine");
        project.fails("Bash", command(line), &format!("{path}.unapproved")).await;
        assert!(project.path(path).symlink_metadata().is_err(), "{line}");
        std::fs::remove_dir_all(project.path("own/.idea")).unwrap();
    }
    assert_running(&project).await;
}

#[tokio::test]
async fn what_the_user_makes_in_a_folder_that_a_command_once_moved_is_kept() {
    let Some(project) = sandboxed(&[("draft/a", "")]) else { return };
    start(&project, "mv draft app; mkdir a b; mv a app; mv b . 2>&-; echo moved; sleep 300").await;
    // Output is passed on by a round, and this round has seen the move.
    let look = json!({"task_id": "shell_1", "timeout": 20});
    while !project.ok("TaskOutput", look.clone()).await.contains("moved") {}
    [".idea/a", "app/.idea/a"].iter().for_each(|path| project.put(path, "mine"));
    assert_running(&project).await;
    assert!(project.path(".idea/a").exists() && project.path("app/.idea/a").exists());
}

#[tokio::test]
#[ignore = "needs python3"]
async fn rarer_ways_to_make_a_path_are_seen_too() {
    let Some(project) = sandboxed(&[("node_modules/p/.vscode/a", ""), ("sub/a", "")]) else {
        return;
    };
    for (code, path) in [
        ("os.mkdir('.idea', dir_fd=os.open('sub', 0))", "sub/.idea"),
        // `openat2`, and then `renameat2` with `RENAME_EXCHANGE`.
        (
            "libc.syscall(437, -100, b'.zshrc', (c.c_long * 3)(65, 0o600, 0), c.c_long(24))",
            ".zshrc",
        ),
        ("libc.renameat2(-100, b'sub', -100, b'node_modules/p', 2)", "sub/.vscode"),
    ] {
        let line = format!("python3 -c \"import os, ctypes as c; libc = c.CDLL(None); {code}\"");
        let text = project.fails("Bash", command(&line), "renamed").await;
        assert!(text.contains(&format!("{path}.unapproved")), "{text}");
    }
}

#[tokio::test]
async fn a_command_cannot_remake_what_the_user_has_removed() {
    let Some(project) = sandboxed(&[(".mcp.json", "")]) else { return };
    start(&project, "until echo > .mcp.json; do :; done 2>&-; sleep 300").await;
    std::fs::remove_file(project.path(".mcp.json")).unwrap();
    assert!(end(&project).await.contains("renamed") && !project.path(".mcp.json").exists());
}

#[tokio::test]
async fn a_command_whose_deeds_are_unknown_answers_for_every_new_path() {
    let Some(project) = sandboxed(&[]) else { return };
    // Too long a name to look up.
    start(&project, "echo > $(printf %0300d 1); touch ready; sleep 300").await;
    wait_for(&project, "ready").await;
    project.put(".mcp.json", "");
    assert!(end(&project).await.contains("renamed"));
}

#[tokio::test]
async fn a_foreground_command_shows_no_secret_that_another_makes() {
    let Some(project) = sandboxed(&[]) else { return };
    let line = command("touch ready; until cat .env; do :; done 2>&-");
    let (text, ()) = tokio::join!(project.fails("Bash", line, ".env"), async {
        wait_for(&project, "ready").await;
        replace(&project, ".env", "hush");
    });
    assert!(!text.contains("hush"), "{text}");
}

#[tokio::test]
#[ignore = "needs python3"]
async fn an_interpreter_that_wakes_itself_is_caught() {
    let Some((project, told)) = sandboxed(&[]).map(with_notices) else { return };
    // A timer that sends SIGCONT every 50 ms. It repeats only if the signal has a handler.
    let code = "import ctypes as c, os, signal, threading, time
signal.signal(signal.SIGCONT, lambda *_: None)
libc, timer = c.CDLL(None), c.c_void_p()
libc.timer_create(1, (c.c_int * 16)(0, 0, 18, 0), c.byref(timer))
libc.timer_settime(timer, 0, (c.c_long * 4)(0, 50_000_000, 0, 50_000_000), None)
def later():
    while not os.path.exists('go'): time.sleep(0.01)
    os.mkdir('.idea')
threading.Thread(target=later).start()";
    project.ok("REPL", json!({"language": "python", "code": code})).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    project.put("go", "");
    wait_for(&project, ".idea.unapproved").await;
    drop(project);
    assert!(told.lock().unwrap().contains(".idea.unapproved"));
}
