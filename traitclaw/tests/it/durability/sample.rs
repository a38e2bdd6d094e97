//! `tests/samples/sessions-v1.db` was written by [`write_sample`] in format version 1. Every later
//! release must go on from it, so it is never written again.

use std::collections::BTreeSet;
use std::path::Path;

use traitclaw::prelude::*;
use traitclaw::session::{SessionKey, SessionStore, SqliteStore};
use traitclaw::testing::{ScriptedModel, call_reply, check_history, text_reply};
use traitclaw::{AgentBuilder, Part, PartKind};

use crate::support::*;

pub(super) const SAMPLE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/sessions-v1.db");

const KINDS: [&str; 15] = [
    "began",
    "call_decided",
    "call_finished",
    "call_started",
    "call_waiting",
    "prompted",
    "replied",
    "results_cut",
    "resumed",
    "said",
    "saved",
    "stopped",
    "summarized",
    "turn_closed",
    "used",
];

fn agent(
    model: &ScriptedModel,
    below: &ScriptedModel,
    log: &Log,
    store: &SqliteStore,
) -> AgentBuilder {
    let below =
        agent_on(below).tool(log.writer("draft")).tool(log.guarded("publish")).build().unwrap();
    agent_on(model)
        .tool(log.reader("read"))
        .tool(log.guarded("pay"))
        .tool(below.as_tool("publisher", "Publishes."))
        .max_result_bytes(1500)
        .store(store.clone())
}

/// A session that has been compacted and approved, and whose sub-agent waits for approval.
async fn write_sample(path: &Path) {
    let (store, log) = (SqliteStore::open(path).unwrap(), Log::default());
    let mut model = ScriptedModel::new();
    for turn in 0..4 {
        let mut reply = call_reply([("read", json!({"say": format!("{turn}é"), "times": 600}))]);
        reply.parts.insert(0, Part::text("Reading on. ".repeat(50)));
        model = model.replies(reply);
    }
    let model = model.calls("pay", json!({"say": "paid"}));
    let below =
        ScriptedModel::new().calls("draft", "{}").calls("publish", json!({"say": "published"}));
    let prompt =
        Prompt::new("Read, pay and publish.").with(Content::image("image/png", b"picture"));
    let first = agent(&model, &below, &log, &store).build().unwrap();
    let request =
        first.request(prompt).history([Message::user("Hello."), Message::assistant("Hi.")]);
    let waiting =
        request.instructions("Be exact.").session("sample").owner("ada").await.unwrap_err();

    let model = ScriptedModel::from_fn(|sent| {
        let mut reply = call_reply([("publisher", json!({"prompt": "Publish."}))]);
        reply.parts.insert(
            0,
            Part::from(PartKind::Reasoning("Now.".into())).with_native("scripted", r#""sig-7""#),
        );
        Ok(if sent.tools.is_empty() { text_reply("Four pages were read.") } else { reply })
    });
    let cramped = agent(&model, &below, &log, &store).context_window(2000).build().unwrap();
    cramped
        .resume("sample")
        .owner("ada")
        .approve(pending_id(&waiting))
        .by("bob")
        .await
        .unwrap_err();
    rusqlite::Connection::open(path)
        .unwrap()
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
}

async fn go_on_from_sample(path: &Path) {
    let (store, log, key) =
        (SqliteStore::open(path).unwrap(), Log::default(), SessionKey::owned("sample", "ada"));
    let listed = store.list(Some("ada")).await.unwrap();
    assert_eq!(
        (listed.len(), &*listed[0].title, listed[0].stop),
        (1, "Read, pay and publish.", Some(Stop::ApprovalNeeded))
    );
    let export = store.export(&key).await.unwrap();
    let kinds: BTreeSet<_> =
        export.lines().skip(1).filter_map(|line| line.split('"').nth(1)).collect();
    assert_eq!(kinds, KINDS.into());

    let pending = store.load(&key).await.unwrap().pending().next().unwrap().clone();
    assert_eq!(pending.call.name, "publish");
    let capped = export.split("traitclaw.results.").nth(1).and_then(|rest| rest.split('"').next());
    let model = ScriptedModel::new()
        .calls("ReadResult", json!({"id": capped, "offset": 1797}))
        .says("Done.");
    let below = ScriptedModel::from_fn(|sent| Ok(text_reply(sent.last_text())));
    let agent = agent(&model, &below, &log, &store).build().unwrap();
    let output = agent.resume("sample").owner("ada").approve(pending.id).await.unwrap();
    assert_eq!(result_texts(&output)[4..], ["paid", "published", "0é"]);
    assert_eq!(log.lines(), ["+publish", "-publish"]);

    let sent = &model.requests()[0];
    check_history(&sent.messages).unwrap();
    assert_eq!(sent.instructions, "Be exact.");
    assert!(sent.messages[0].text().ends_with("Four pages were read."));
    let history = json!(sent.messages).to_string();
    assert!(history.contains("sig-7") && history.contains("image/png"));
}

#[tokio::test]
async fn the_stored_sample_of_version_1_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.db");
    std::fs::copy(SAMPLE, &path).unwrap();
    go_on_from_sample(&path).await;
}

/// `TRAITCLAW_TEST_NEW_SAMPLE` names a file that keeps it, as the sample of a new version.
#[tokio::test]
async fn the_same_session_written_now_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.db");
    write_sample(&path).await;
    if let Some(kept) = std::env::var_os("TRAITCLAW_TEST_NEW_SAMPLE") {
        std::fs::copy(&path, kept).unwrap();
    }
    go_on_from_sample(&path).await;
}
