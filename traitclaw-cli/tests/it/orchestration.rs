//! Planning, delegating and scheduling through the command.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs git and a working sandbox"]
fn plan_delegate_edit_test_get_killed_resume_finish() {
    let desk = Desk::new();
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=T", "-c", "user.email=t@example.com"])
            .args(arguments.split(' '));
        let ran = Ran::from(git.current_dir(desk.workspace()).output().unwrap());
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        ran.stdout
    };
    desk.write("sum.sh", "add() { echo $(($1 - $2)); }\n");
    desk.write(
        "test.sh",
        ". ./sum.sh\necho ran >> runs.log\n[ \"$(add 2 3)\" = 5 ] && echo PASS\n",
    );
    desk.write(".gitignore", "*.log\n");
    for step in ["init -q", "add .", "commit -qm start"] {
        git(step);
    }

    let searcher = Provider::new([
        calls("Grep", json!({"pattern": "add 2"})),
        calls("Sleep", json!({"duration_ms": 1})),
        // It is in the middle of this when it is killed.
        calls("Bash", json!({"command": "touch searching.log; sleep 300"})),
        says("test.sh uses add."),
    ]);
    let config = agent_on("searcher", &searcher, "['Grep', 'Sleep', 'Bash']");
    std::fs::write(desk.home().join("traitclaw.toml"), config).unwrap();
    let edit = json!({"file_path": "sum.sh", "old_string": "$1 - $2", "new_string": "$1 + $2"});
    let search = json!({"description": "Find uses", "prompt": "Who uses add?", "subagent_type": "searcher", "run_in_background": true});
    let outside = desk.home().join("escaped");
    let lead = Provider::new([
        calls("Plan", json!({"action": "start"})),
        calls("Read", json!({"file_path": "sum.sh"})),
        calls("Edit", edit.clone()),
        calls("Plan", json!({"action": "complete", "plan": "Fix the sign in sum.sh"})),
        calls("Task", search),
        calls("Edit", edit),
        calls("Bash", json!({"command": format!("touch {}; sh test.sh", outside.display())})),
        calls("Bash", json!({"command": "touch waiting.log; sleep 300"})),
        calls("TaskOutput", json!({"task_id": "task_1"})),
        says("Fixed."),
    ]);

    let planned = desk.run_on(&lead, &["run", "Fix add", "--session", "s"]);
    assert_eq!((planned.status, git("status --short")), (3, String::new()), "{}", planned.stderr);
    let mut working = desk.command(&["sessions", "approve", "s"]).spawn().unwrap();
    wait_for("both commands", || {
        ["waiting.log", "searching.log"].iter().all(|f| desk.workspace().join(f).exists())
    });
    working.kill().unwrap();
    working.wait().unwrap();

    let finished = desk.run(&["sessions", "resume", "s", "--output", "json"]);
    let output = finished.json();
    assert_eq!((finished.status, &output["content"]), (0, &json!("Fixed.")), "{output}");
    let result = |at: usize| output["tool_calls"][at]["result"].as_str().unwrap();
    for (at, part) in
        [(2, "while planning"), (6, "PASS"), (7, "interrupted"), (8, "test.sh uses add.")]
    {
        assert!(result(at).contains(part), "{}", result(at));
    }
    assert_eq!(git("status --short"), " M sum.sh\n");
    assert_eq!(std::fs::read_to_string(desk.workspace().join("runs.log")).unwrap(), "ran\n");
    assert_eq!(
        (outside.exists(), lead.requests().len(), searcher.requests().len()),
        (false, 10, 4)
    );
}

#[test]
fn a_configured_agent_is_a_type_of_sub_agent_with_its_own_model_and_tools() {
    let (desk, helper) = (Desk::new(), Provider::new([says("Four.")]));
    std::fs::write(desk.home().join("traitclaw.toml"), agent_on("sums", &helper, "['calculator']"))
        .unwrap();
    let task = json!({"description": "Add", "prompt": "2+2", "subagent_type": "sums"});
    let lead = Provider::new([calls("Task", task), says("It is four.")]);
    assert_eq!(desk.run_on(&lead, &["run", "Go"]).stdout, "It is four.\n");
    assert!(lead.requests()[0]["tools"].to_string().contains("- sums: Finds things"));
    let tools = &helper.requests()[0]["tools"];
    assert_eq!((&tools[0]["function"]["name"], &tools[1]), (&json!("calculator"), &Value::Null));
}

#[test]
fn one_firing_runs_once_with_two_workers_and_as_its_creator() {
    let desk = Desk::new();
    let provider = Provider::new([
        calls(
            "Cron",
            json!({"action": "create", "schedule": "0 0 1 1 *", "prompt": "Write a note"}),
        ),
        says("Scheduled."),
        calls("Write", json!({"file_path": "note", "content": ""})),
    ]);
    let creator =
        ["run", "Go", "--session", "cron_1", "--mode", "read-only", "--tools", "Cron,Write"];
    assert_eq!(desk.run_on(&provider, &creator).status, 3);
    assert_eq!(desk.run(&["sessions", "approve", "cron_1"]).status, 0);
    let idle = desk.run(&["worker", "--once"]);
    assert!(
        idle.stderr.contains("Write a note") && provider.requests().len() == 2,
        "{}",
        idle.stderr
    );

    // As if it last fired in 1970.
    let folder = std::fs::read_dir(desk.home().join(".traitclaw/cron")).unwrap();
    let job = folder.map(|entry| entry.unwrap().path()).next().unwrap();
    std::fs::write(job.with_extension("fired"), "0").unwrap();
    let worker = || desk.command(&["worker", "--once"]).current_dir(desk.home()).spawn();
    let mut statuses = [worker(), worker()]
        .map(|worker| Ran::from(worker.unwrap().wait_with_output().unwrap()).status);
    statuses.sort();
    assert_eq!((statuses, provider.requests().len()), ([0, 3], 3));
    assert!(!desk.workspace().join("note").exists());

    // The job's session is the latest, and the user's is named like one.
    assert_eq!(
        desk.run(&["run", "Go", "--continue", "--output", "json"]).json()["session"],
        "cron_1"
    );
}

#[test]
fn an_option_that_would_have_no_effect_is_wrong_usage() {
    let desk = Desk::new();
    for line in [
        "worker --once --mode read-only",
        "--deny Bash worker --once",
        "trust --config other.toml",
        "sessions resume a --session b",
        "tools list --continue",
    ] {
        let ran = desk.run(&Vec::from_iter(line.split(' ')));
        assert!(ran.status == 2 && ran.stderr.contains("does not take"), "{line}: {}", ran.stderr);
    }
    assert_eq!(desk.run(&["worker", "--once", "--output", "json"]).status, 0);
    let help = desk.run(&["worker", "--help"]).stdout;
    assert!(help.contains("--output") && !help.contains("--mode"), "{help}");
}

#[cfg(unix)]
#[test]
fn a_language_server_needs_trust_and_sees_no_key() {
    let (desk, shelf) = (Desk::new(), Desk::new());
    shelf.write("SKILL.md", "---\nname: far\ndescription: Far away\n---\nBody");
    let server = "[lsp.python]\ncommand = 'sh'\nargs = ['-c', 'echo key=$OPENAI_API_KEY. >&2']\nextensions = ['py']";
    desk.write("traitclaw.toml", format!("skills = ['{}']\n{server}", shelf.workspace().display()));
    desk.write("a.py", "");
    let lsp = || {
        let mut call =
            desk.command(&["tools", "call", "LSP", r#"{"action":"symbols","file_path":"a.py"}"#]);
        let ran = Ran::from(
            call.args(["--allow", "LSP"]).env("OPENAI_API_KEY", "made-up").output().unwrap(),
        );
        ran.stdout + &ran.stderr
    };
    let skill = || desk.run(&["tools", "call", "Skill", r#"{"skill":"far"}"#]).status;
    assert!(
        lsp().contains("left out: lsp, skills") && lsp().contains("No server handles"),
        "{}",
        lsp()
    );
    assert_eq!(skill(), 1);
    desk.run(&["trust"]);
    assert!(lsp().contains("key=."), "{}", lsp());
    assert_eq!(skill(), 0);
}

#[test]
#[ignore = "needs pyright-langserver in TRAITCLAW_TEST_PYRIGHT"]
fn a_language_server_ends_without_a_word() {
    let (desk, program) = (Desk::new(), std::env::var("TRAITCLAW_TEST_PYRIGHT").unwrap());
    let path = std::path::Path::new(&program).parent().unwrap().display();
    let config = format!(
        "[lsp.python]\ncommand = '{program}'\nargs = ['--stdio']\nextensions = ['py']\nenv.PATH = '{path}:/usr/bin:/bin'"
    );
    std::fs::write(desk.home().join("traitclaw.toml"), config).unwrap();
    desk.write("a.py", "def f(): pass");
    let ran = desk.run(&["tools", "call", "LSP", r#"{"action":"symbols","file_path":"a.py"}"#]);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("1:5  Function f\n", ""));
}
