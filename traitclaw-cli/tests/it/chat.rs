//! `traitclaw chat`, through a pipe and in a real terminal.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

fn chat(desk: &Desk, provider: &Provider, input: &str) -> Ran {
    let mut child =
        desk.command(&["chat"]).args(provider.flags()).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn write(name: &str, content: &str) -> Value {
    calls("Write", json!({"file_path": name, "content": content}))
}

#[test]
fn a_pipe_is_one_prompt_a_line_in_one_conversation() {
    let provider = Provider::new([says("One."), says("Two."), says("A summary."), says("Three.")]);
    let ran =
        chat(&Desk::new(), &provider, "First\n\n/nope\nSecond\n/compact\n/etc/hosts is what?\n");
    assert_eq!((ran.status, &*ran.stdout), (0, "One.\nTwo.\nThree.\n"));
    assert!(
        ran.stderr.contains("no command /nope")
            && ran.stderr.contains("10 tokens in, 5 out; 45 so far"),
        "{}",
        ran.stderr
    );
    let last = provider.requests()[3]["messages"].to_string();
    assert!(
        last.contains("A summary.") && last.contains("Two.") && !last.contains("One."),
        "{last}"
    );
}

#[test]
fn undo_takes_back_the_last_turn_but_no_later_change() {
    let desk = Desk::new();
    desk.write("old.txt", "mine");
    let change = calls("Bash", json!({"command": "echo later > changed.txt"}));
    let edits = [
        calls("Read", json!({"file_path": "old.txt"})),
        write("old.txt", "1"),
        write("old.txt", "2"),
        write("new.txt", "n"),
        write("changed.txt", "c"),
        change,
    ];
    let provider = Provider::new(
        [write("kept.txt", "k"), says("Done.")]
            .into_iter()
            .chain(edits)
            .chain([says("Done."), says("Noted.")]),
    );
    std::fs::write(desk.home().join("traitclaw.toml"), "[permissions]\nmode = 'full-access'")
        .unwrap();
    let ran = chat(&desk, &provider, "First\nSecond\n/undo\nThird\n");

    let content = |name| std::fs::read_to_string(desk.workspace().join(name)).ok();
    let expected =
        [Some("k"), Some("mine"), None, Some("later\n")].map(|text| text.map(String::from));
    assert_eq!(
        ["kept.txt", "old.txt", "new.txt", "changed.txt"].map(content),
        expected,
        "{}",
        ran.stderr
    );
    assert!(
        provider.requests().last().unwrap()["messages"].to_string().contains("Restored old.txt.")
    );
}

#[test]
fn undo_removes_only_the_empty_folders_that_the_turn_made() {
    let desk = Desk::new();
    std::fs::create_dir(desk.workspace().join("old")).unwrap();
    std::fs::write(desk.home().join("traitclaw.toml"), "[permissions]\nmode = 'full-access'")
        .unwrap();
    let fill = calls("Bash", json!({"command": "echo later > used/other"}));
    let edits = [write("old/a/b/x", ""), write("old/a/y", ""), write("used/z", ""), fill];
    let provider = Provider::new(edits.into_iter().chain([says("Done.")]));
    let ran = chat(&desk, &provider, "Go\n/undo\n/undo\n");
    let exists = |name| desk.workspace().join(name).exists();
    assert_eq!(["old", "old/a", "used/z", "used/other"].map(exists), [true, false, false, true]);
    assert!(ran.stderr.contains("forgets it when you leave the chat"), "{}", ran.stderr);
}

/// The command in a tmux server of its own.
struct Screen<'a>(&'a Desk);

impl<'a> Screen<'a> {
    fn start(desk: &'a Desk, arguments: &[&str]) -> Self {
        let screen = Self(desk);
        let (home, folder) =
            (format!("TRAITCLAW_HOME={}", desk.home().display()), desk.workspace());
        let start = [
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "50",
            "-e",
            &home,
            "-c",
            folder.to_str().unwrap(),
        ];
        screen.tmux(&[&start, &[env!("CARGO_BIN_EXE_traitclaw"), "chat"][..], arguments].concat());
        screen.wait_for("\n>");
        screen
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output = Command::new("tmux")
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.0.home().join("tmux"))
            .args(arguments)
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    fn type_line(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    fn wait_for(&self, text: &str) -> String {
        let start = Instant::now();
        loop {
            let shown = self.tmux(&["capture-pane", "-p"]);
            if shown.contains(text) {
                return shown;
            }
            assert!(start.elapsed() < Duration::from_secs(240), "no {text:?} in:\n{shown}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn in_a_terminal_it_asks_listens_and_survives_ctrl_c() {
    let sleep = |ms: u64| calls("Sleep", json!({"duration_ms": ms}));
    let provider = Provider::new([
        write("a.txt", "hello\n"),
        sleep(200),
        says("# Done\n- **all** of it"),
        sleep(60_000),
        says("Still here."),
    ]);
    let desk = Desk::new();
    let screen = Screen::start(&desk, &[&provider.flags()[..], &["--mode", "read-only"]].concat());
    screen.type_line("Write it");
    assert!(screen.wait_for("[a]lways").contains("+hello"));
    provider.silent_during(|| {
        screen.type_line("o");
        screen.wait_for("✓ Write");
        screen.type_line("And be brief");
        screen.wait_for("And be brief");
    });
    screen.wait_for("Done\n• all of it\n30 tokens in, 15 out; 45 so far\n>");
    assert!(desk.workspace().join("a.txt").exists());
    assert!(provider.requests()[2]["messages"].to_string().contains("And be brief"));

    screen.type_line("Nap");
    screen.wait_for("60000");
    screen.tmux(&["send-keys", "C-c"]);
    screen.wait_for("60 so far\n>");
    screen.tmux(&["send-keys", "Up", "Enter"]);
    screen.wait_for("> Nap\nStill here.");
}

#[test]
#[ignore = "needs tmux"]
fn in_a_terminal_a_background_task_works_on_between_turns() {
    let desk = Desk::new();
    let wait = json!({"command": "until [ -e go ]; do sleep 0.1; done; echo once >> done"});
    let helper = Provider::new([calls("Bash", wait), says("All done.")]);
    let config = agent_on("waiter", &helper, "['Bash']");
    std::fs::write(desk.home().join("traitclaw.toml"), config).unwrap();
    let task = json!({"description": "Wait", "prompt": "Wait", "subagent_type": "waiter", "run_in_background": true});
    let read = calls("TaskOutput", json!({"task_id": "task_1"}));
    let lead =
        Provider::new([calls("Task", task), says("Started."), says("Hello."), read, says("Read.")]);
    let screen = Screen::start(&desk, &[&lead.flags()[..], &["--mode", "full-access"]].concat());
    screen.type_line("Start it");
    screen.wait_for("Background tasks are at work");
    screen.type_line("Hi");
    screen.wait_for("Hello.\nBackground tasks are at work");
    desk.write("go", "");
    screen.wait_for("have ended");
    screen.wait_for("so far\n>");
    assert_eq!(std::fs::read_to_string(desk.workspace().join("done")).unwrap(), "once\n");
    screen.type_line("And?");
    screen.wait_for("Read.");
    assert!(lead.requests()[4]["messages"].to_string().contains("All done."));
    assert_eq!(helper.requests().len(), 2);
}

#[cfg(unix)]
#[test]
fn a_chat_that_waits_for_a_line_can_be_terminated() {
    use std::io::BufRead;

    let (desk, provider) = (Desk::new(), Provider::new([says("One.")]));
    let mut child =
        desk.command(&["chat"]).args(provider.flags()).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"Hi\n").unwrap();
    let mut notes = std::io::BufReader::new(child.stderr.take().unwrap()).lines();
    notes.find(|line| line.as_ref().unwrap().contains("so far")).unwrap().unwrap();
    wait_for("its end", || {
        signal("TERM", &child);
        child.try_wait().unwrap().is_some()
    });
}

#[cfg(feature = "local")]
#[test]
#[ignore = "needs tmux, and downloads a model"]
fn in_a_terminal_the_embedded_model_calls_a_tool() {
    let desk = Desk::new();
    let screen = Screen::start(
        &desk,
        &[
            "--model",
            "local:HuggingFaceTB/SmolLM2-360M-Instruct",
            "--tools",
            "calculator",
            "--max-turns",
            "1",
        ],
    );
    screen.type_line("What is 8127 * 431?");
    let shown = screen.wait_for("so far");
    assert!(shown.contains("✓ calculator") && shown.contains("3502737"), "{shown}");
}

#[test]
fn a_piped_chat_fails_if_a_turn_does() {
    assert_eq!(chat(&Desk::new(), &Provider::new([]), "Go\n").status, 1);
}
