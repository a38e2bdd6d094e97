//! Which of the configured MCP servers a command needs.

use crate::support::*;

const SUM: &str = r#"{"expression": "6 * 7"}"#;
const BROKEN: &str = "
[mcp.broken-one]
command = 'no-such-program'
[tools.broken-one__write]
timeout = 5
[permissions]
deny = ['broken-one__delete', 'mcp__broken-one', 'ReadMcpResource', 'Read(secret)']
[agent.writer]
tools = ['broken-one__write', 'calculator']
";

fn with_broken_server() -> Desk {
    let desk = Desk::new();
    std::fs::write(desk.home().join("traitclaw.toml"), BROKEN).unwrap();
    desk
}

#[test]
fn one_that_no_chosen_tool_comes_from_is_not_started() {
    let desk = with_broken_server();
    for arguments in [
        &["tools", "call", "calculator", SUM][..],
        &["tools", "list", "--tools", "Read"],
        &["tools", "list", "--tools", "none"],
        &["tools", "list", "--tools", "calculator", "--agent", "writer"],
    ] {
        let ran = desk.run(arguments);
        assert_eq!((ran.status, &*ran.stderr), (0, ""), "{arguments:?}");
    }
}

#[test]
fn a_run_goes_on_without_one_that_fails_and_keeps_its_other_rules() {
    let read = calls("Read", serde_json::json!({"file_path": "secret"}));
    let provider = Provider::new([read, says("Hi.")]);
    let ran = with_broken_server().run_on(&provider, &["run", "Hi"]);
    assert!(ran.status == 0 && ran.stderr.contains("`broken-one`"), "{}", ran.stderr);
    assert!(provider.requests()[1]["messages"].to_string().contains("denies"));
}

#[test]
fn one_whose_tool_was_asked_for_must_start() {
    let desk = with_broken_server();
    for flags in [["--tools", "broken-one__write"], ["--agent", "writer"]] {
        let ran = desk.run(&[&["tools", "list"][..], &flags].concat());
        assert!(ran.status == 1 && ran.stderr.contains("error: cannot connect"), "{}", ran.stderr);
    }
}

#[test]
fn one_rule_covers_a_whole_server() {
    let desk = Desk::new();
    let (program, home) = (env!("CARGO_BIN_EXE_traitclaw"), desk.home());
    let args = ["mcp", "serve", "--tools", "calculator"];
    let server =
        serde_json::json!({"command": program, "args": args, "env": {"TRAITCLAW_HOME": home}});
    desk.write("servers.json", serde_json::json!({"mcpServers": {"sums": server}}).to_string());
    for rule in ["sums__*", "mcp__sums"] {
        let call = ["tools", "call", "sums__calculator", SUM, "--config", "servers.json"];
        let ran = desk.run(&[&call[..], &["--deny", rule]].concat());
        assert!(ran.stdout.contains("denies"), "{}", ran.stderr);
    }
}

#[test]
fn a_session_outlives_a_server_that_its_rules_name() {
    let (desk, provider) = (with_broken_server(), Provider::new([says("One."), says("Two.")]));
    desk.run_on(&provider, &["run", "Hi", "--deny", "broken-one__write"]);
    std::fs::remove_file(desk.home().join("traitclaw.toml")).unwrap();
    assert_eq!(desk.run(&["run", "Hi", "--continue"]).stdout, "Two.\n");
}

#[test]
fn the_tools_of_an_untrusted_files_server_are_no_mistakes() {
    let desk = Desk::new();
    desk.write("traitclaw.toml", BROKEN);
    let ran = desk.run(&["tools", "list"]);
    assert!(ran.status == 0 && !ran.stderr.contains("connect"), "{}", ran.stderr);
}
