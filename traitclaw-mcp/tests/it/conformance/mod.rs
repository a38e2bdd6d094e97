//! The official conformance suite: its stable release, and the prerelease that knows 2026-07-28.

pub(crate) mod client;
mod server;

use tokio::process::Command;

use crate::support::{child, listen, node_script};

/// Runs `RELEASE SIDE [OPTION...]`. The suite fails on a failure that is not expected, and on an
/// expected one that has gone.
pub(crate) async fn run_suite(role: &str) {
    let words: Vec<_> = role.split(' ').collect();
    let [release, side, options @ ..] = &words[..] else { panic!("no such role: {role}") };
    let [node, script] = node_script(&format!("conformance-{release}"));
    let expected = format!(
        "{}/tests/it/conformance/expected-failures-{release}.yml",
        env!("CARGO_MANIFEST_DIR")
    );
    let scratch = tempfile::tempdir().unwrap();
    let mut suite = Command::new(node);
    suite
        .args([&script, *side, "--expected-failures", &expected])
        .args(options)
        .current_dir(&scratch);
    match *side {
        "server" => suite.args(["--url", &listen(server::fixture().http()).await]),
        _ => suite
            .args(["--command", &child::command_line().join(" "), "--timeout", "120000"])
            .env(child::ROLE, "conformance client"),
    };
    assert!(suite.status().await.unwrap().success());
}

#[tokio::test]
#[ignore = "needs Node, the conformance suite and bubblewrap"]
async fn our_server_conforms() {
    child::run_isolated("stable server --suite all").await;
    child::run_isolated("next server --suite all").await;
}

#[cfg(feature = "oauth-jwt")]
#[tokio::test]
#[ignore = "needs Node, the conformance suite and bubblewrap"]
async fn our_client_conforms() {
    // All but `sse-retry`, which the stable release fails if a busy machine is 200 ms late. The
    // prerelease runs it without that bound.
    for suite in ["auth", "backcompat", "extensions"] {
        child::run_isolated(&format!("stable client --suite {suite}")).await;
    }
    for scenario in ["initialize", "tools_call", "elicitation-sep1034-client-defaults"] {
        child::run_isolated(&format!("stable client --scenario {scenario}")).await;
    }
    child::run_isolated("next client --suite all").await;
}
