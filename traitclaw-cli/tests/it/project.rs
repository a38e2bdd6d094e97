//! A project's config, from a folder within it.

use serde_json::json;

use crate::support::*;

fn run_in(desk: &Desk, folder: &str, arguments: &[&str]) -> Ran {
    desk.command(arguments).current_dir(desk.workspace().join(folder)).output().unwrap().into()
}

fn read_in(desk: &Desk, folder: &str, file: &str) -> String {
    run_in(desk, folder, &["tools", "call", "Read", &json!({"file_path": file}).to_string()]).stdout
}

#[test]
fn its_rules_cover_the_same_files_from_every_subfolder() {
    let desk = Desk::new();
    let rules = "['Read(a/secrets/**)', 'read_file(*.sql)', 'Read(/a/b/top)', 'Read(private)']";
    desk.write("traitclaw.toml", format!("[permissions]\ndeny = {rules}"));
    // A nearer file does not hide it.
    desk.write("a/traitclaw.toml", "[permissions]\ndeny = ['Read(./b/near)']");
    for (folder, file, is_denied) in [
        ("a", "secrets/x", true),
        ("a/secrets", "x", true),
        ("a/b", "c/dump.sql", true),
        ("a/b", "top", true),
        ("a/b", "near", true),
        ("a/private/b", "x", true),
        ("a/b", "a/secrets/x", false),
        ("a/b", "b/near", false),
    ] {
        desk.write(&format!("{folder}/{file}"), "content");
        let said = read_in(&desk, folder, file);
        assert!(said.contains(if is_denied { "denies" } else { "content" }), "{file}: {said}");
    }
}

#[test]
fn its_allow_rules_need_trust_and_open_no_other_files() {
    let desk = Desk::new();
    desk.write("traitclaw.toml", "[permissions]\nmode = 'read-only'\nallow = ['Edit(a/docs/**)']");
    desk.write("a/readme", "");
    let write = |file: &str| {
        let arguments = json!({"file_path": file, "content": ""}).to_string();
        run_in(&desk, "a", &["tools", "call", "Write", &arguments]).status
    };
    assert_eq!(write("docs/x"), 1);
    assert_eq!(run_in(&desk, "a", &["trust"]).status, 2);
    desk.run(&["trust"]);
    assert_eq!([write("docs/x"), write("a/docs/x")], [0, 1]);
}

#[test]
fn an_untrusted_file_above_the_workspace_tells_the_model_nothing() {
    let (desk, provider) = (Desk::new(), Provider::new([says("Hi."), says("Aye.")]));
    desk.write("traitclaw.toml", "instructions = 'Speak like a sailor.'\nmax_turns = 100000");
    desk.write("a/readme", "");
    let run = || desk.run_on(&provider, &["run", "Hi", "--workspace", "a"]).stderr;
    assert!(run().contains("left out: instructions, max_turns"));
    desk.run(&["trust"]);
    run();
    let is_told = |request: &serde_json::Value| request.to_string().contains("sailor");
    assert_eq!(Vec::from_iter(provider.requests().iter().map(is_told)), [false, true]);
}

#[cfg(unix)]
#[test]
fn its_servers_start_in_its_own_folder() {
    let desk = Desk::new();
    desk.write("traitclaw.toml", "[mcp.x]\ncommand = 'sh'\nargs = ['server.sh']");
    desk.write("server.sh", "touch trusted");
    desk.write("a/server.sh", "touch ../other");
    desk.run(&["trust"]);
    run_in(&desk, "a", &["tools", "list"]);
    assert_eq!(
        ["trusted", "other"].map(|file| desk.workspace().join(file).exists()),
        [true, false]
    );
}

#[test]
#[cfg(unix)]
fn it_counts_as_it_was_when_the_command_began() {
    let (desk, provider) = (Desk::new(), Provider::new([says("Hi.")]));
    // A server starts after the file is read, and before the guides are.
    desk.write(
        "traitclaw.toml",
        "[mcp.a]\ncommand = 'sh'\nargs = ['-c', 'echo [ > traitclaw.toml']",
    );
    desk.write("AGENTS.md", "guide-top");
    desk.write("a/AGENTS.md", "guide-own");
    desk.run(&["trust"]);
    let ran = desk.run_on(&provider, &["run", "Hi", "--workspace", "a"]);
    assert_eq!(std::fs::read_to_string(desk.workspace().join("traitclaw.toml")).unwrap(), "[\n");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    assert!(provider.requests()[0]["messages"][0].to_string().contains("guide-top"));
}

#[test]
fn its_guides_are_sent_from_a_subfolder_once_it_is_trusted() {
    let desk = Desk::new();
    std::fs::write(desk.workspace().with_file_name("AGENTS.md"), "guide-outside").unwrap();
    desk.write("traitclaw.toml", "");
    desk.write("AGENTS.md", "guide-top");
    desk.write("a/AGENTS.md", "guide-middle");
    desk.write("a/b/AGENTS.md", "guide-own");
    let sent = |more: &[&str]| {
        let provider = Provider::new([says("Hi.")]);
        let ran = desk.run_on(&provider, &[&["run", "Hi", "--workspace", "a/b"], more].concat());
        assert!(ran.stderr.contains("AGENTS.md is left out: it is above"), "{}", ran.stderr);
        let system = provider.requests()[0]["messages"][0]["content"].as_str().unwrap().to_owned();
        Vec::from_iter(system.lines().filter_map(|line| line.strip_prefix("guide-"))).join(" ")
    };
    assert_eq!(sent(&[]), "own");
    assert_eq!(sent(&["--config", "traitclaw.toml"]), "top middle own");
    desk.run(&["trust"]);
    assert_eq!(sent(&[]), "top middle own");
    #[cfg(unix)]
    {
        let like_tmp = std::os::unix::fs::PermissionsExt::from_mode(0o1777);
        std::fs::set_permissions(desk.workspace(), like_tmp).unwrap();
        assert_eq!(sent(&[]), "middle own");
    }
}
