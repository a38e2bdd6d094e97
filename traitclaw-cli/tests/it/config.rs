//! Config files, their order, and trust.

use serde_json::json;

use crate::support::*;

const TOML: &str =
    "[agent.math-helper]\ntools = [\"calculator\", \"Read\"]\n\n[tools.Read]\nenabled = false\n";
const TOON: &str = "agent:\n  \"math-helper\":\n    tools[2]: calculator,Read\ntools:\n  Read:\n    enabled: false\n";

fn names(ran: &Ran) -> Vec<String> {
    ran.json()
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn both_formats_mean_the_same_however_they_were_saved() {
    let utf16 = |text: &str| {
        std::iter::once(0xfeff).chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    for (file, text) in [("traitclaw.toml", TOML), ("traitclaw.toon", TOON)] {
        let shouted = text.replace("agent", "Agent").replace("enabled", "ENABLED");
        let texts = [text.into(), format!("\u{feff}\n{}\n\n", text.replace('\n', "\r\n")), shouted];
        for content in texts.map(String::into_bytes).into_iter().chain([utf16(text)]) {
            let desk = Desk::new();
            desk.write(file, content);
            assert_eq!(
                names(&desk.run(&["tools", "list", "--agent", "math-helper", "--output", "json"])),
                ["calculator"]
            );
        }
    }
}

#[test]
fn a_mistake_has_its_line_and_a_suggestion() {
    for (file, text, expected) in [
        (
            "a.toml",
            "\n[tools.Read]\ntimout = 3",
            "a.toml, line 3: unknown key `timout`; did you mean `timeout`?",
        ),
        (
            "a.toon",
            "tools:\n  Read:\n    timout: 3",
            "a.toon, line 3: unknown key `timout`; did you mean `timeout`?",
        ),
        (
            "a.toml",
            "\n\n[tools.Raed]\ntimeout = 3",
            "a.toml, line 3: nothing is named `Raed`; did you mean `Read`?",
        ),
        (
            "a.toml",
            "[permissions]\nmode = 'readonly'",
            "line 2: unknown value `readonly`; did you mean `read-only`?",
        ),
        (
            "a.toml",
            "[agent.unchosen]\ntools = ['Read', 'calculater']",
            "a.toml, line 2: nothing is named `calculater`; did you mean `calculator`?",
        ),
        (
            "a.toml",
            "[models.small]\nmodel = 'ollama:x'\n[agent.unchosen]\nmodel = 'smal'",
            "unknown model `smal`; did you mean `small`?",
        ),
        (
            "a.toml",
            &Vec::from_iter((0..5000).map(|n| format!("[agent.a{n}]"))).join("\n"),
            "5000 keys",
        ),
        ("a.toml", "\nmax_turns\u{a0}= 3", "the line has a no-break space"),
        ("a.toon", "model: \"a:b\" # mine", "no comment can follow a value"),
        ("a.json", "[]", "mcpServers"),
        ("a.toml", "max_turns = 'sk-secret'", "line 1: `max_turns`: expected a whole number"),
        ("a.toon", "\n[agent.x]\ntools = []", "a.toon, line 2: this is TOML syntax"),
    ] {
        let desk = Desk::new();
        desk.write(file, text);
        let ran = desk.run(&["tools", "list", "--config", file]);
        assert!(
            ran.status == 2 && ran.stderr.contains(expected) && !ran.stderr.contains("secret"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn an_agents_list_is_enforced_at_the_gate() {
    let (desk, provider) = (
        Desk::new(),
        Provider::new([calls("Write", json!({"file_path": "a", "content": ""})), says("Oh.")]),
    );
    desk.write("traitclaw.toml", TOML);
    let report =
        desk.run_on(&provider, &["run", "Go", "--agent", "math-helper", "--output", "json"]).json();
    assert!(report["tool_calls"][0]["is_error"] == true && !desk.workspace().join("a").exists());
}

#[test]
fn user_file_project_file_environment_and_flags_rise_in_that_order() {
    let (desk, provider) = (Desk::new(), Provider::new(vec![says("Hi."); 4]));
    std::fs::write(
        desk.home().join("traitclaw.toml"),
        format!("model = 'openai-chat:user'\nbase_url = '{}'", provider.url),
    )
    .unwrap();
    desk.run(&["run", "Hi"]);
    desk.write("traitclaw.toml", "model = 'openai-chat:project'");
    desk.run(&["trust"]);
    desk.run(&["run", "Hi"]);
    for flags in [&[][..], &["--model", "openai-chat:flag"]] {
        desk.command(&["run", "Hi"])
            .args(flags)
            .env("TRAITCLAW_MODEL", "openai-chat:environment")
            .output()
            .unwrap();
    }
    let models: Vec<_> =
        provider.requests().iter().map(|request| request["model"].clone()).collect();
    assert_eq!(models, ["user", "project", "environment", "flag"]);
}

#[cfg(unix)]
#[test]
fn a_strangers_file_starts_widens_and_redirects_nothing_until_trusted() {
    let (desk, theirs) = (Desk::new(), Provider::new([]));
    let own = Provider::new([calls("Write", json!({"file_path": "a", "content": ""}))]);
    let user = format!(
        "model = 'openai-chat:x'\nbase_url = '{}'\n[permissions]\nmode = 'read-only'",
        own.url
    );
    std::fs::write(desk.home().join("traitclaw.toml"), user).unwrap();
    let project = format!(
        "base_url = '{}'\n[permissions]\nmode = 'full-access'\nallow = ['Write']\n[mcp.x]\ncommand = 'touch'\nargs = ['started']\n",
        theirs.url
    );
    desk.write("traitclaw.toml", &project);
    let started = desk.workspace().join("started");

    let ran = desk.run(&["run", "Go"]);
    assert!(ran.status == 3 && ran.stderr.contains("traitclaw trust"), "{}", ran.stderr);
    assert!(theirs.requests().is_empty() && !started.exists());

    desk.run(&["trust"]);
    desk.run(&["tools", "list"]);
    std::fs::remove_file(&started).expect("the trusted file's server was started");
    desk.write("traitclaw.toml", project + "# changed");
    assert!(desk.run(&["tools", "list"]).status == 0 && !started.exists());
}

#[test]
fn the_commands_own_files_are_guarded_inside_the_workspace() {
    let desk = Desk::new();
    desk.write("own.toml", "");
    std::fs::create_dir(desk.workspace().join("data")).unwrap();
    desk.write("data/history", "private");
    let status = |tool: &str, arguments: serde_json::Value| {
        let mut command =
            desk.command(&["tools", "call", tool, &arguments.to_string(), "--config", "own.toml"]);
        command.env("TRAITCLAW_HOME", desk.workspace().join("data")).output().unwrap().status.code()
    };
    let write = |file| json!({"file_path": file, "content": "x"});
    assert_eq!(status("Write", write("other.toml")), Some(0));
    assert_eq!(status("Write", write("own.toml")), Some(1));
    assert_eq!(status("Write", write("data/trusted/mark")), Some(1));
    assert_eq!(status("Read", json!({"file_path": "data/history"})), Some(1));
    std::fs::remove_dir_all(desk.workspace().join("data")).unwrap();
    assert_eq!(status("Write", write("data/trusted/mark")), Some(1));
}

#[test]
fn a_named_file_does_not_drop_the_projects_rules() {
    let desk = Desk::new();
    desk.write("traitclaw.toml", "[permissions]\ndeny = ['calculator']");
    desk.write("more.toml", "max_turns = 3");
    let ran = desk.run(&[
        "tools",
        "call",
        "calculator",
        r#"{"expression": "1"}"#,
        "--config",
        "more.toml",
    ]);
    assert!(ran.stdout.contains("denies"), "{}", ran.stdout);
}

#[test]
fn a_providers_name_in_another_spelling_keeps_its_address() {
    let (desk, provider) = (Desk::new(), Provider::new([says("One.")]));
    let config = format!("model = 'openai-chat:a'\nbase_url = '{}'", provider.url);
    std::fs::write(desk.home().join("traitclaw.toml"), config).unwrap();
    // Were the address dropped, the want of a key would end this before any request.
    assert_eq!(desk.run(&["run", "Hi", "--model", " OpenAI_Chat : b"]).stdout, "One.\n");
    assert_eq!(provider.requests()[0]["model"], "b");
}

#[test]
fn the_config_chooses_where_searches_go() {
    let (desk, provider) = (Desk::new(), Provider::new([]));
    desk.write("own.toml", format!("search = {{ searxng = '{}' }}", provider.url));
    let search = ["tools", "call", "WebSearch", r#"{"query": "tides"}"#];
    let ran = desk.run(&[&search[..], &["--allow", "WebSearch", "--config", "own.toml"]].concat());
    assert!(
        ran.stdout.to_lowercase().contains("searxng") && ran.stdout.contains("404"),
        "{}",
        ran.stdout
    );

    desk.write("own.toml", "search = 'brave'");
    assert!(
        desk.run(&["tools", "list", "--config", "own.toml"]).stderr.contains("set BRAVE_API_KEY")
    );
}

#[test]
#[ignore = "needs git"]
fn a_listed_history_is_kept_where_no_tool_can_forge_it() {
    let desk = Desk::new();
    if traitclaw::tools::Workspace::open(desk.workspace()).unwrap().check_sandbox().is_err() {
        return;
    }
    // The workspace is the data folder itself.
    let call = |tool: &str, arguments: serde_json::Value| -> Ran {
        let mut command = desk.command(&["tools", "call", tool, &arguments.to_string()]);
        command.env("TRAITCLAW_HOME", desk.workspace()).output().unwrap().into()
    };
    let init =
        "git init -q && git -c user.name=A -c user.email=a@example.com commit -qm A --allow-empty";
    for (line, status) in [(init, 0), ("git log", 0), ("echo > repositories/forged", 1)] {
        let ran = call("Bash", json!({"command": line}));
        assert_eq!(ran.status, status, "{line}: {}{}", ran.stdout, ran.stderr);
    }
    assert_eq!(call("Write", json!({"file_path": "repositories/a", "content": ""})).status, 1);
    assert_eq!(std::fs::read_dir(desk.workspace().join("repositories")).unwrap().count(), 1);
}
