//! Permissions, full disks, damage and other formats.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use traitclaw::prelude::*;
use traitclaw::session::{FORMAT_VERSION, SessionKey, SessionStore, SqliteStore, StoreError};
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw::{Failure, Run};

use super::sample::SAMPLE;
use crate::support::*;

/// An agent that calls `write` three times, for results of `bytes` each.
fn writing(store: &SqliteStore, log: &Log, bytes: usize) -> Agent {
    let model = ScriptedModel::from_fn(move |sent| match sent.messages.len() / 2 {
        turn @ ..3 => Ok(call_reply([("write", json!({"say": turn.to_string(), "times": bytes}))])),
        _ => Ok(text_reply("Done.")),
    });
    agent_on(&model).tool(log.writer("write")).store(store.clone()).build().unwrap()
}

/// A closed database with the sessions `a` and `b`, and the run of `a`.
async fn two_sessions(path: &Path) -> Run {
    let agent = writing(&SqliteStore::open(path).unwrap(), &Log::default(), 100);
    agent.request("Other.").session("b").await.unwrap();
    let run = agent.request("Go.").session("a").await.unwrap().run;
    drop(agent);
    // The thread that made the last commit may be the one to close it, which removes this file.
    while path.with_file_name(format!("{}-wal", path.file_name().unwrap().display())).exists() {
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }
    run
}

fn count_private(path: &Path) -> usize {
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    1 + path
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| count_private(&entry.unwrap().path()))
        .sum::<usize>()
}

#[tokio::test]
async fn every_file_and_folder_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("new/deeper/s.db")).unwrap();
    writing(&store, &Log::default(), 1).request("Go.").session("a").await.unwrap();
    // Three folders, the database with its two side files, and two locks.
    let held = store.open(&"a".into(), false).await.unwrap();
    assert_eq!(count_private(&folder.path().join("new")), 8);
    drop(held);

    let touched = folder.path().join("touched.db");
    fs::File::create(&touched).unwrap().set_permissions(PermissionsExt::from_mode(0o644)).unwrap();
    let _store = SqliteStore::open(&touched).unwrap();
    count_private(&touched);
    count_private(&folder.path().join("touched.db-wal"));
}

#[tokio::test]
async fn a_newer_format_or_another_kind_of_file_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, foreign, text] = ["newer", "foreign", "text"].map(|name| folder.path().join(name));
    two_sessions(&newer).await;
    Connection::open(&newer)
        .unwrap()
        .pragma_update(None, "user_version", FORMAT_VERSION + 1)
        .unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    fs::write(&text, "Dear diary. ".repeat(100)).unwrap();
    for (path, words) in
        [(newer, "upgrade TraitClaw"), (foreign, "another program's"), (text, "not a database")]
    {
        let before = fs::read(&path).unwrap();
        let error = SqliteStore::open(&path).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert!(fs::read(&path).unwrap() == before);
    }
}

#[tokio::test]
async fn a_damaged_session_is_refused_and_the_others_go_on() {
    for damage in [
        "UPDATE entries SET entry = replace(entry, 'Go.', 'No.') WHERE session = 2",
        "DELETE FROM entries WHERE session = 2 AND position = 3",
        "DELETE FROM entries WHERE session = 2 AND position > 2",
    ] {
        let (folder, log) = (tempfile::tempdir().unwrap(), Log::default());
        let path = folder.path().join("s.db");
        two_sessions(&path).await;
        Connection::open(&path).unwrap().execute_batch(damage).unwrap();
        let store = SqliteStore::open(&path).unwrap();
        let agent = writing(&store, &log, 1);
        assert!(matches!(
            store_error(&agent.resume("a").await.unwrap_err()),
            StoreError::Damaged(_)
        ));
        assert_eq!(agent.request("More.").session("b").await.unwrap().content, "Done.");
        store.delete(&"a".into()).await.unwrap();
        assert!(log.lines().is_empty());
    }
}

#[tokio::test]
async fn changed_or_missing_bytes_never_give_a_wrong_history() {
    let folder = tempfile::tempdir().unwrap();
    // A new database has other ids and times in it each time, and so would get other damage.
    let (whole, key) = (fs::read(SAMPLE).unwrap(), SessionKey::owned("sample", "ada"));
    let load = async |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        SqliteStore::open(folder.path().join(name))?.load(&key).await
    };
    let run = load("whole", &whole).await.unwrap();
    let used: Vec<_> = (0..whole.len()).filter(|at| whole[*at] != 0).collect();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), 0);
    for case in 0..300 {
        let (mut bytes, at) = (whole.clone(), used[random.usize(1..used.len())]);
        match case % 10 {
            0 => bytes.truncate(at),
            1 => bytes[at..].iter_mut().take(512).for_each(|byte| *byte = 0),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
        match load(&case.to_string(), &bytes).await {
            Ok(loaded) => assert_eq!(loaded, run, "case {case}"),
            Err(StoreError::Damaged(_)) => refused += 1,
            // The damage has met the session's name or owner, or what marks the file as ours.
            Err(error) => assert!(
                matches!(error, StoreError::NotFound(_) | StoreError::NotOwner(_)) || at < 100,
                "case {case}: {error}"
            ),
        }
    }
    assert!(refused > 50, "{refused}");
}

/// A small file system of the test's own.
struct SmallDisk(tempfile::TempDir);

impl SmallDisk {
    fn mount() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut mount = Command::new("mount");
        assert!(
            mount
                .args(["-t", "tmpfs", "-o", "size=2m", "tmpfs"])
                .arg(folder.path())
                .status()
                .unwrap()
                .success()
        );
        Self(folder)
    }

    fn fill_but_for(&self, bytes: u64) {
        let filler = self.0.path().join("filler");
        fs::write(&filler, vec![1; 2 << 20]).unwrap_err();
        let filler = fs::File::options().write(true).open(filler).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - bytes).unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.0.path().join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        drop(Command::new("umount").arg("--lazy").arg(self.0.path()).status());
    }
}

#[tokio::test]
#[ignore = "needs root on Linux, to mount a small tmpfs"]
async fn a_disk_that_fills_at_any_point_stops_the_run_and_loses_nothing() {
    let elsewhere = tempfile::tempdir().unwrap();
    let original = elsewhere.path().join("s.db");
    let earlier = two_sessions(&original).await;
    let mut stopped_after = std::collections::BTreeSet::new();
    for room in (0..).step_by(16 << 10) {
        // A new one, since a deleted file that is closed late would make room on a used one.
        let (disk, log) = (SmallDisk::mount(), Log::default());
        let path = disk.0.path().join("s.db");
        fs::copy(&original, &path).unwrap();
        disk.fill_but_for(room);
        let failure = match SqliteStore::open(&path) {
            Err(error) => error.to_string(),
            Ok(store) => match writing(&store, &log, 20_000).request("Go.").session("c").await {
                Ok(_) => break,
                Err(error) => error.to_string(),
            },
        };
        assert!(failure.contains("the disk is full"), "with {room} bytes: {failure}");
        stopped_after.insert(log.count("+write"));

        disk.free();
        let store = SqliteStore::open(&path).unwrap();
        assert_eq!(store.load(&"a".into()).await.unwrap(), earlier);
        let agent = writing(&store, &log, 20_000);
        let begun = store.load(&"c".into()).await.is_ok_and(|run| !run.messages().is_empty());
        let output = if begun { agent.resume("c") } else { agent.request("Go.").session("c") }
            .await
            .unwrap();
        let failures =
            results(output.run.messages()).into_iter().filter_map(|result| result.failure);
        assert!(matches!(failures.collect::<Vec<_>>()[..], [] | [Failure::Interrupted]));
        assert_eq!(log.count("+write"), 3);
    }
    assert_eq!(Vec::from_iter(stopped_after), [0, 1, 2, 3]);
}

#[tokio::test]
#[ignore = "needs root on Linux, to mount a small tmpfs"]
async fn a_write_too_large_for_the_disk_fails_alone() {
    let disk = SmallDisk::mount();
    let store = SqliteStore::open(disk.0.path().join("s.db")).unwrap();
    let agent = agent_on(&ScriptedModel::from_fn(|_| Ok(text_reply("Done."))))
        .store(store)
        .build()
        .unwrap();
    let runs = (0..9).map(|id| {
        agent.request("x".repeat(if id == 4 { 3 << 20 } else { 1 })).session(id.to_string()).run()
    });
    let mut ended = futures_util::future::join_all(runs).await;
    assert!(matches!(store_error(&ended.remove(4).unwrap_err()), StoreError::Full));
    assert!(ended.iter().all(Result::is_ok), "{ended:?}");
}

#[tokio::test]
async fn a_lock_file_goes_with_its_run() {
    let folder = tempfile::tempdir().unwrap();
    two_sessions(&folder.path().join("s.db")).await;
    let left = folder.path().join("s.db.locks").read_dir().unwrap();
    assert_eq!(Vec::from_iter(left.map(|entry| entry.unwrap().file_name())), ["setup"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_has_one_writer_while_its_lock_file_comes_and_goes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.db");
    two_sessions(&path).await;
    let writer = std::sync::Arc::new(tokio::sync::Mutex::new(()));
    let contenders = (0..4).map(|_| {
        let (store, writer) = (SqliteStore::open(&path).unwrap(), writer.clone());
        tokio::spawn(async move {
            for _ in 0..500 {
                if let Ok(_held) = store.open(&"a".into(), false).await {
                    let _alone = writer.try_lock().expect("no other writer");
                    tokio::task::yield_now().await;
                }
            }
        })
    });
    futures_util::future::try_join_all(contenders).await.unwrap();
}
