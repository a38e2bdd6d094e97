use std::path::Path;
use std::sync::Arc;

use traitclaw::{Agent, Model};
use traitclaw_providers::{Record, Replay};

use crate::server::{KEY, Server};
use crate::support::Protocol::Anthropic;
use crate::support::{OBAN, Tides};

const PROMPT: &str = "High tide? My password is hunter2.";

fn agent(model: impl Model) -> Agent {
    Agent::builder().model(model).tool(Tides.with(Arc::default())).build().unwrap()
}

async fn record(path: &Path) {
    let server =
        Server::start([Anthropic.calls(OBAN, false), Anthropic.says("At 06:12, hunter2.")]).await;
    let model = Record::new(server.model(Anthropic.spec()), path).hide("hunter2");
    assert_eq!(agent(model).run(PROMPT).await.unwrap().content, "At 06:12, hunter2.");
}

#[tokio::test]
async fn a_recording_holds_no_secret_and_replays_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/tides.jsonl");
    record(&path).await;
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(![KEY, "hunter2", "password", "127.0.0.1:"].iter().any(|s| text.contains(s)), "{text}");

    for form in
        [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")), text.trim().into()]
    {
        std::fs::write(&path, form).unwrap();
        let output = agent(Replay::open(&path).unwrap().hide("hunter2")).run(PROMPT).await.unwrap();
        assert_eq!(output.content, "At 06:12, ***.");
        assert_eq!(output.tool_calls[0].result.as_deref(), Some("06:12 in Oban"));
    }
}

#[tokio::test]
async fn a_changed_request_is_named_unless_replies_go_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tides.jsonl");
    record(&path).await;
    let error = agent(Replay::open(&path).unwrap()).run("Low tide?").await.unwrap_err();
    assert!(error.to_string().contains("other messages; record it again"), "{error}");
    let output = agent(Replay::open(&path).unwrap().in_order()).run("Low tide?").await.unwrap();
    assert_eq!(output.tool_calls.len(), 1);
}

/// The sample is never written again: a recording must replay in every later release.
#[tokio::test]
async fn format_1_replays_and_a_later_format_is_named() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/recording-v1.jsonl");
    let output = agent(Replay::open(&sample).unwrap().hide("hunter2")).run(PROMPT).await.unwrap();
    assert_eq!(output.content, "At 06:12, ***.");

    let later = tempfile::NamedTempFile::new().unwrap();
    let text = std::fs::read_to_string(sample).unwrap();
    std::fs::write(&later, text.replace(r#""format":1"#, r#""format":2"#)).unwrap();
    let error = Replay::open(later.path()).err().unwrap();
    assert!(error.message.contains("format 2; upgrade"), "{error}");
}
