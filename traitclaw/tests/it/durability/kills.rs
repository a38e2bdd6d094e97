//! Processes that are killed, or that want the same session.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use traitclaw::driver::Entry;
use traitclaw::prelude::*;
use traitclaw::session::{SessionStore, SqliteStore, StoreError};
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw::{Cause, FnTool, Run};

use super::{CHILD, Process};
use crate::support::*;

const TURNS: usize = 4;

/// Tells the parent how far the child is, in one write so that no kill can tear the line.
fn report(line: impl std::fmt::Display) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// A tool that appends its `line` and its idempotency key to a file.
fn appender(name: &'static str, policy: ToolPolicy, folder: &Path) -> FnTool {
    let file = folder.join("effects");
    let run = move |arguments: Value, cx: ToolContext| {
        let line = arguments["line"].as_str().unwrap().to_owned();
        report("calling");
        let mut file = File::options().create(true).append(true).open(&file).unwrap();
        file.write_all(format!("{line} {}\n", cx.idempotency_key()).as_bytes()).unwrap();
        async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            Ok(line)
        }
    };
    FnTool::new(name, "Appends a line.", json!({"type": "object"}), run).policy(policy)
}

/// Each turn has a call on its own, two side by side, and a sub-agent with one more.
fn appending_agent(folder: &Path) -> Agent {
    let append = || appender("append", ToolPolicy::new(), folder);
    let below = ScriptedModel::from_fn(|sent| match sent.messages.len() {
        1 => Ok(call_reply([("append", json!({"line": sent.last_text()}))])),
        _ => Ok(text_reply(sent.last_text())),
    });
    let model = ScriptedModel::from_fn(|sent| {
        report(json!(sent.messages));
        let turn = sent.messages.len() / 5;
        let calls = [("append", "line"), ("beside", "line"), ("put", "line"), ("below", "prompt")]
            .map(|(name, field)| (name, json!({field: format!("{name}-{turn}")})));
        Ok(if turn < TURNS { call_reply(calls) } else { text_reply("Done.") })
    });
    agent_on(&model)
        .tool(append())
        .tool(appender("beside", ToolPolicy::new().concurrent(), folder))
        .tool(appender("put", ToolPolicy::new().concurrent().idempotent(), folder))
        .tool(agent_on(&below).tool(append()).build().unwrap().as_tool("below", "Appends."))
        .store(SqliteStore::open(folder.join("s.db")).unwrap())
        .build()
        .unwrap()
}

async fn start_or_resume(folder: &Path) {
    report("starting");
    let agent = appending_agent(folder);
    let Err(error) = agent.resume("s").await else { return };
    let unbegun = matches!(
        error.cause(),
        Some(Cause::NothingToResume | Cause::Store(StoreError::NotFound(_)))
    );
    assert!(unbegun, "{error}");
    agent.request("Go.").session("s").await.unwrap();
}

/// The journal, read from a copy, so that the next child meets the files as the kill left them.
async fn journal(folder: &Path) -> Vec<Entry> {
    let copy = tempfile::tempdir().unwrap();
    for name in
        ["s.db", "s.db-wal", "s.db-journal"].into_iter().filter(|name| folder.join(name).exists())
    {
        std::fs::copy(folder.join(name), copy.path().join(name)).unwrap();
    }
    match SqliteStore::open(copy.path().join("s.db")).unwrap().read(&"s".into()).await {
        Err(StoreError::NotFound(_)) => Vec::new(),
        entries => entries.unwrap(),
    }
}

/// Checks the file against what the model was told, and counts the outcomes that were unknown.
fn check_effects(folder: &Path, run: &Run) -> usize {
    assert_eq!((run.stopped(), run.tool_calls().len()), (Some(Stop::Finished), TURNS * 4));
    let effects = std::fs::read_to_string(folder.join("effects")).unwrap();
    let mut unknown = 0;
    for (at, call) in run.tool_calls().into_iter().enumerate() {
        let (line, result) = (format!("{}-{}", call.name, at / 4), call.result.unwrap());
        let mut times: Vec<_> =
            effects.lines().filter(|effect| effect.starts_with(&line)).collect();
        if call.name == "put" {
            // It may be repeated, under the same key.
            times.dedup();
        }
        if call.name != "put" && result.contains("outcome is unknown") {
            assert!(times.len() <= 1, "{times:?}");
            unknown += 1;
        } else {
            assert_eq!((times.len(), &result), (1, &line), "{times:?}");
        }
    }
    unknown
}

#[tokio::test]
async fn two_hundred_kills_lose_no_message_and_repeat_no_effect() {
    if let Some(folder) = std::env::var_os(CHILD) {
        return start_or_resume(&PathBuf::from(folder)).await;
    }
    let mut random = fastrand::Rng::with_seed(7);
    let (mut kills, mut runs, mut unknown) = (0, 0, 0);
    while kills < 200 {
        let (folder, mut committed) = (tempfile::tempdir().unwrap(), Vec::new());
        loop {
            // Counted from the child's own progress, so that a busy machine moves no kill past the end.
            let (mut child, mut lines) = Process::start(folder.path());
            let mut said: Vec<_> = lines.by_ref().take(random.usize(1..8)).collect();
            std::thread::sleep(Duration::from_micros(random.u64(..4000)));
            child.0.kill().unwrap();
            let status = child.0.wait().unwrap();
            said.extend(lines);
            assert!(!said.concat().contains("panicked"), "{said:#?}");

            let entries = journal(folder.path()).await;
            assert!(entries.starts_with(&committed), "the journal was rewritten");
            let run = Run::replay(entries.clone());
            for sent in
                said.iter().filter_map(|line| serde_json::from_str::<Vec<Message>>(line).ok())
            {
                assert!(run.messages().starts_with(&sent), "the model saw a message that is lost");
            }
            if run.stopped().is_some() {
                (runs, unknown) = (runs + 1, unknown + check_effects(folder.path(), &run));
                break;
            }
            assert_eq!(status.signal(), Some(9), "{said:#?}");
            (kills, committed) = (kills + 1, entries);
        }
    }
    println!("{kills} kills in {runs} runs left {unknown} outcomes unknown.");
    assert!(unknown > 0, "no kill met a call in flight");
}

#[tokio::test]
async fn two_processes_cannot_drive_one_session() {
    let (log, folder) = (Log::default(), tempfile::tempdir().unwrap());
    let open = |folder: &Path| SqliteStore::open(folder.join("s.db")).unwrap();
    if let Some(shared) = std::env::var_os(CHILD) {
        drop(folder);
        let model = ScriptedModel::new().calls("slow", json!({"ms": 60_000}));
        let agent =
            agent_on(&model).tool(log.writer("slow")).store(open(shared.as_ref())).build().unwrap();
        let announce = async {
            log.until("+slow").await;
            report("calling");
        };
        return drop(tokio::join!(agent.request("Go.").session("s").run(), announce));
    }
    let (child, mut lines) = Process::start(folder.path());
    assert_eq!(lines.next().unwrap(), "calling");

    let (store, model) = (open(folder.path()), ScriptedModel::new().says("Other.").says("Done."));
    let agent = agent_on(&model).tool(log.writer("slow")).store(store.clone()).build().unwrap();
    for request in [agent.resume("s"), agent.request("Me too.").session("s")] {
        assert!(matches!(store_error(&request.await.unwrap_err()), StoreError::Busy(_)));
    }
    assert!(matches!(store.delete(&"s".into()).await, Err(StoreError::Busy(_))));
    assert_eq!(store.load(&"s".into()).await.unwrap().messages().len(), 2);
    agent.request("Go.").session("other").await.unwrap();

    drop(child);
    assert!(result_texts(&agent.resume("s").await.unwrap())[0].contains("outcome is unknown"));
    assert!(log.lines().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_share_commits_each_keep_their_own_journal() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("s.db")).unwrap();
    let model = ScriptedModel::from_fn(|sent| Ok(text_reply(sent.last_text())));
    let agent = agent_on(&model).store(store.clone()).build().unwrap();
    let runs = (0..200).map(|id| {
        let (agent, id) = (agent.clone(), id.to_string());
        tokio::spawn(async move {
            agent.request("First").session(&id).await.unwrap();
            (agent.request(id.clone()).session(&id).await.unwrap().run, id)
        })
    });
    for run in runs.collect::<Vec<_>>() {
        let (run, id) = run.await.unwrap();
        assert_eq!((store.load(&id.as_str().into()).await.unwrap(), run.content()), (run, id));
    }
}
