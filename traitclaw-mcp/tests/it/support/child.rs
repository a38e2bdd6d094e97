//! This test program as a child process, in the role that its environment gives it.

use serde_json::json;
use traitclaw_mcp::{McpServer, Revision, ServerConfig, StdioBuilder};

use super::{call, mock, registry, tools};

pub(crate) const ROLE: &str = "TRAITCLAW_TEST_ROLE";

/// The command line that reaches [`a_child_process_serves_tools`].
pub(crate) fn command_line() -> Vec<String> {
    let program = std::env::current_exe().unwrap().display().to_string();
    let args = ["-q", "--nocapture", "--exact", "support::child::a_child_process_serves_tools"];
    [program].into_iter().chain(args.map(String::from)).collect()
}

pub(crate) fn server(role: &str) -> StdioBuilder {
    let line = command_line();
    McpServer::command(&line[0]).args(&line[1..]).env(ROLE, role)
}

pub(crate) fn config(role: &str) -> ServerConfig {
    let mut line = command_line();
    let mut config = ServerConfig::stdio(line.remove(0), &[]);
    config.args = line;
    config.env.insert(ROLE.into(), role.into());
    config
}

/// Plays `role` where only loopback exists, for peers that listen on every interface.
pub(crate) async fn run_isolated(role: &str) {
    let status = tokio::process::Command::new("bwrap")
        .args(["--dev-bind", "/", "/", "--proc", "/proc"])
        .args(["--unshare-net", "--unshare-pid", "--die-with-parent"])
        .args(command_line())
        .env(ROLE, role)
        .status();
    assert!(status.await.expect("needs bubblewrap").success(), "{role} failed");
}

async fn play(role: &str) {
    match role {
        "tools" => tools::server().serve_stdio().await.unwrap(),
        "mock" => mock::serve_stdio(),
        #[cfg(target_os = "linux")]
        "owner" => crate::processes::own_a_server().await,
        "everything over http" => crate::official::use_everything_over_http().await,
        "conformance client" => crate::conformance::client::run().await,
        other => crate::conformance::run_suite(other).await,
    }
}

/// Also shows that a server may print other things than messages, as the test harness does.
#[tokio::test]
async fn a_child_process_serves_tools() {
    if let Ok(role) = std::env::var(ROLE) {
        play(&role).await;
        std::process::exit(0);
    }
    let remote = registry(server("tools").connect()).await;
    assert_eq!(remote.servers()[0].revision(), Some(Revision::V2026_07_28));
    assert_eq!(call(&remote, "add", json!({"a": 2, "b": 3})).await.text(), r#"{"sum":5}"#);
}
