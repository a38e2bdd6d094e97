use traitclaw::tools::LanguageServer;

use super::*;

fn ask(action: &str, file: &str, line: u32, symbol: &str) -> Value {
    json!({"action": action, "file_path": file, "line": line, "symbol": symbol})
}

#[cfg(unix)]
#[tokio::test]
async fn only_configured_servers_start_and_a_failing_one_is_explained() {
    let folder = Folder::new();
    folder.write("a.py", "x = 1");
    folder.write("a.rs", "");
    let slow_to_say_why = "exec >&-; sleep 1; echo out of order >&2";
    let server = LanguageServer::new("sh", &["-c", slow_to_say_why], &["py"]);
    let agent = folder.agent(&ScriptedModel::new()).language_server("python", server).allow("LSP");
    let caller = Caller::new(agent);
    assert_has(&caller.text("LSP", ask("symbols", "a.rs", 1, "")).await, "No server handles");
    assert_has(&caller.text("LSP", ask("hover", "a.py", 9, "x")).await, "has 1 lines");
    assert_has(&caller.text("LSP", ask("hover", "a.py", 1, "x")).await, "out of order");
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs pyright-langserver in TRAITCLAW_TEST_PYRIGHT"]
async fn pyright_answers_follows_edits_obeys_rules_and_ends() {
    let folder = Folder::new();
    folder.write(
        "shapes.py",
        "def area(side: int) -> int:\r\n    \"\"\"Of a square.\"\"\"\r\n    return side * side\r\n",
    );
    folder.write("main.py", "from shapes import area\nprint('🙂🙂', area('two'))\n");
    folder.write("hidden/use.py", "from shapes import area\narea(7)\n");
    let program = std::path::PathBuf::from(std::env::var("TRAITCLAW_TEST_PYRIGHT").unwrap());
    let mut server = LanguageServer::new(program.to_str().unwrap(), &["--stdio"], &["py"]);
    server
        .env
        .insert("PATH".into(), format!("{}:/usr/bin:/bin", program.parent().unwrap().display()));
    // Tells its processes from others, since it leaves the folder that it starts in.
    let root = folder.workspace().root().to_owned();
    server.env.insert("SERVES".into(), root.display().to_string());
    let agent = folder.agent(&ScriptedModel::new()).language_server("python", server);
    let caller =
        Caller::new(agent.deny("Read(hidden/**)").approver(|_, _| async { Decision::Approve }));
    let lsp = |action, file| caller.text("LSP", ask(action, file, 2, "area"));

    assert_eq!(lsp("definition", "main.py").await, "shapes.py:1:5  def area(side: int) -> int:");
    let references = lsp("references", "main.py").await;
    assert_has(&references, "main.py:2:13  print(");
    assert!(!references.contains("hidden"), "{references}");
    assert_has(&lsp("hover", "main.py").await, "Of a square.");
    assert_has(&lsp("symbols", "shapes.py").await, "1:5  Function area");
    assert_has(&lsp("diagnostics", "main.py").await, "2:18  Error: Argument of type");
    assert_has(&lsp("hover", "hidden/use.py").await, "not allowed");

    let at_work = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let here = processes.filter(|process| {
            let variables = std::fs::read_to_string(process.path().join("environ"));
            variables.is_ok_and(|all| all.contains(&format!("SERVES={}\0", root.display())))
                || process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == root)
        });
        Vec::from_iter(here.map(|process| process.file_name()))
    };
    let signal = |name| {
        let mut kill = std::process::Command::new("sh");
        kill.args(["-c", "kill -s $0 $@", name]).args(at_work()).status().unwrap();
    };
    // A server that is slow to speak of a change has not yet found the old problem to stand.
    signal("STOP");
    folder.write("shapes.py", "def area(side: str) -> str:\n    return side\n");
    let (problems, ()) = tokio::join!(lsp("diagnostics", "main.py"), async {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        signal("CONT");
    });
    assert_eq!(problems, "No problems.");

    assert!(!at_work().is_empty());
    drop(caller);
    assert_eq!(at_work().len(), 0);
}
