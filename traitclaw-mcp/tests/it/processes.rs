use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use traitclaw_mcp::{McpServer, McpServers, McpToolRegistry, ServerConfig};

use crate::support::mock::Mock;
use crate::support::{assert_has, call, child, eventually, names, registry};

/// A field of `/proc/PID/stat`, counted from the state.
fn stat(pid: u32, field: usize) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(field)?.into())
}

/// Whether it has ended, and is no zombie of ours. An orphan is for init to reap.
fn is_gone(pid: u32) -> bool {
    let [state, parent, threads] = [0, 1, 17].map(|field| stat(pid, field));
    // It shows as a zombie while its other threads still hold its pipes.
    state.is_none_or(|state| state == "Z")
        && threads.is_none_or(|threads| threads == "1")
        && parent.is_none_or(|parent| parent != std::process::id().to_string())
}

/// A server that outlasts the end of its input and `SIGTERM`, behind a shell.
async fn stubborn() -> McpToolRegistry {
    let mock = Mock { ignores_end_of_input: true, ..Mock::with_tools(&["pid"]) };
    registry(mock.behind_a_shell().connect()).await
}

/// The server, its shell, and the leader of their group.
async fn family(tools: &McpToolRegistry) -> [u32; 3] {
    let server = call(tools, "pid", json!({})).await.text().parse().unwrap();
    let relative = |field| stat(server, field).unwrap().parse().unwrap();
    [server, relative(1), relative(2)]
}

async fn assert_all_go(pids: &[u32]) {
    eventually("the processes are gone", || pids.iter().copied().all(is_gone)).await;
}

#[tokio::test]
async fn f26_close_ends_the_wrapper_and_the_server() {
    let tools = stubborn().await;
    let pids = family(&tools).await;
    tools.close().await;
    assert!(is_gone(pids[1]));
    assert_all_go(&pids).await;
    assert_has(call(&tools, "pid", json!({})).await.text(), "has been closed");
}

#[tokio::test]
async fn f26_drop_ends_the_wrapper_and_the_server() {
    let pids = family(&stubborn().await).await;
    assert_all_go(&pids).await;
}

#[tokio::test]
async fn f26_a_reconnect_leaves_nothing_of_the_old_server() {
    let tools = stubborn().await;
    let old = family(&tools).await;
    // Its child is left holding the pipes.
    let shell = rustix::process::Pid::from_raw(old[1].cast_signed()).unwrap();
    rustix::process::kill_process(shell, rustix::process::Signal::KILL).unwrap();
    assert_all_go(&old).await;
    // Gives the client its turn to read the end of the output.
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert_ne!(family(&tools).await, old);
}

#[tokio::test]
async fn f26_a_failed_handshake_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (mut pids, mut seconds) = (String::new(), 1);
    // On a busy machine, the time may be up before the server has said who it is.
    while pids.is_empty() {
        let silent = McpServer::command("sh").args(["-c", "sleep 120 & echo $$ $! > pids; wait"]);
        let starting = silent.cwd(folder.path()).startup_timeout(Duration::from_secs(seconds));
        let error = starting.connect().await.unwrap_err();
        assert_has(error, &format!("did not answer within {seconds}s"));
        pids = std::fs::read_to_string(folder.path().join("pids")).unwrap_or_default();
        seconds *= 2;
    }
    assert_all_go(&pids.split_whitespace().map(|pid| pid.parse().unwrap()).collect::<Vec<_>>())
        .await;
}

pub(crate) async fn own_a_server() {
    let tools = stubborn().await;
    eprintln!("{}", json!(family(&tools).await));
    tokio::time::sleep(Duration::from_secs(120)).await;
}

#[tokio::test]
async fn f26_a_server_does_not_outlive_an_owner_that_is_killed() {
    let line = child::command_line();
    let mut command = tokio::process::Command::new(&line[0]);
    command.args(&line[1..]).env(child::ROLE, "owner").stdout(Stdio::null());
    let mut owner = command.stderr(Stdio::piped()).spawn().unwrap();
    let told = BufReader::new(owner.stderr.take().unwrap()).lines().next_line().await;
    let pids: [u32; 3] = serde_json::from_str(&told.unwrap().unwrap()).unwrap();
    owner.kill().await.unwrap();
    assert_all_go(&pids).await;
}

fn dying(log: &Path) -> Mock {
    let mut mock = Mock { log: Some(log.into()), ..Mock::with_tools(&["die_once", "next"]) };
    mock.tools[0]["annotations"] = json!({"idempotentHint": true});
    mock
}

#[tokio::test]
async fn a_call_in_flight_when_the_server_dies_is_not_sent_twice() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let tools = registry(dying(log.path()).stdio().connect()).await;
    let lost = call(&tools, "die_once", json!({})).await;
    assert_has(lost.text(), "was not sent again");
    assert_has(lost.text(), "out of memory");
    assert_eq!(call(&tools, "next", json!({})).await.text(), ":next");
    assert_eq!(std::fs::read_to_string(log).unwrap(), "die_once\nnext\n");
}

#[tokio::test]
async fn an_idempotent_call_to_a_trusted_server_is_sent_again() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let tools = registry(dying(log.path()).stdio().trusted().connect()).await;
    assert_eq!(call(&tools, "die_once", json!({})).await.text(), ":die_once");
}

#[tokio::test]
async fn an_old_server_that_exits_when_probed_is_started_again() {
    let mock = Mock { exits_unless_initialize_is_first: true, ..Mock::with_tools(&["a"]) };
    assert_eq!(
        mock.stdio().connect().await.unwrap().revision(),
        Some(traitclaw_mcp::Revision::V2025_11_25)
    );
}

#[tokio::test]
async fn a_failed_start_shows_the_command_and_output_but_no_keys() {
    let script = "echo usage: x; printf '\\033[2Jbad key %s\\n' $KEY >&2; exit 7";
    let server = McpServer::command("sh").args(["-c", script, "--api-key", "hunter2-hunter2"]);
    let error = server.env("KEY", "sk-0123456789").connect().await.unwrap_err().to_string();
    for part in ["sh -c echo usage", "exit status: 7", "\nusage: x", "bad key ***", "--api-key ***"]
    {
        assert_has(&error, part);
    }
    assert!(!error.contains("sk-0") && !error.contains("hunter2") && !error.contains('\x1b'));
    assert_has(McpServer::stdio("no-such-server", &[]).await.unwrap_err(), "was not found");
}

#[tokio::test]
async fn a_server_sees_a_minimal_environment_and_its_folder() {
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some());
    let folder = tempfile::tempdir().unwrap();
    let server = Mock::with_tools(&["env", "cwd"]).stdio().env("GIVEN", "yes").cwd(folder.path());
    let tools = registry(server.connect()).await;
    let env: Value = serde_json::from_str(&call(&tools, "env", json!({})).await.text()).unwrap();
    assert!(env["GIVEN"] == "yes" && env["PATH"].is_string() && env["CARGO_PKG_NAME"].is_null());
    let cwd = call(&tools, "cwd", json!({})).await;
    assert_eq!(Path::new(&*cwd.text()), folder.path().canonicalize().unwrap());
}

#[tokio::test]
async fn servers_start_side_by_side_and_one_failure_need_not_stop_the_rest() {
    // Each waits for the other to have started.
    let folder = tempfile::tempdir().unwrap();
    let waiting = |own: &str, other: &str| {
        let mut config = Mock::with_tools(&["t"]).config();
        let script = format!("touch {own}; until [ -e {other} ]; do sleep 0.05; done; exec \"$@\"");
        let program = config.command.replace("sh".into()).unwrap();
        config.args.splice(0..0, ["-c".into(), script, "sh".into(), program]);
        config.cwd = Some(folder.path().into());
        config
    };
    let broken = ServerConfig::stdio("false", &[]);
    let configs = [("a", waiting("a", "b")), ("b", waiting("b", "a")), ("c", broken)];
    let (tools, failures) = McpServers::new(configs.clone()).start_available().await;
    assert_eq!((names(&tools).await, failures.len()), (vec!["a__t".into(), "b__t".into()], 1));
    assert_has(McpServers::new(configs).start().await.unwrap_err(), "`c` (false)");
}
