//! One suite that every store passes.

use traitclaw::Failure;
use traitclaw::driver::Entry;
use traitclaw::prelude::*;
use traitclaw::session::{MemoryStore, SessionKey, SessionStore, StoreError};
use traitclaw::testing::{ScriptedModel, text_reply};

use crate::support::*;

fn echo() -> ScriptedModel {
    ScriptedModel::from_fn(|sent| Ok(text_reply(format!("{} messages", sent.messages.len()))))
}

async fn continues_forks_lists_exports_and_deletes(store: impl SessionStore + Clone) {
    let agent = agent_on(&echo()).store(store.clone()).build().unwrap();
    agent.request("First").session("a").await.unwrap();
    store.fork(&"a".into(), "b").await.unwrap();
    let a = agent.request("Second").session("a").await.unwrap();
    let b = agent.request("Other").session("b").await.unwrap();
    assert_eq!((&*a.content, &*b.content), ("3 messages", "3 messages"));
    assert_ne!(a.run.id(), b.run.id());
    assert_eq!(store.load(&"a".into()).await.unwrap(), a.run);
    assert!(matches!(store.fork(&"a".into(), "b").await, Err(StoreError::Exists(_))));

    let listed: Vec<_> = store
        .list(None)
        .await
        .unwrap()
        .into_iter()
        .map(|info| (info.id, info.title, info.stop))
        .collect();
    assert_eq!(
        listed,
        ["b", "a"].map(|id| (id.to_owned(), "First".to_owned(), Some(Stop::Finished)))
    );
    assert!(store.export(&"a".into()).await.unwrap().contains("Second"));

    store.delete(&"a".into()).await.unwrap();
    assert!(matches!(store_error(&agent.resume("a").await.unwrap_err()), StoreError::NotFound(_)));
    assert_eq!(agent.resume("b").await.unwrap().content, "3 messages");
}

async fn enforces_its_owner_and_records_who_approved(store: impl SessionStore + Clone) {
    let agent = agent_on(&echo().calls("t", "{}"))
        .tool(Log::default().guarded("t"))
        .store(store.clone())
        .build()
        .unwrap();
    let id = pending_id(&agent.request("Go").session("s").owner("ann").await.unwrap_err());
    for stranger in [agent.resume("s").owner("bob"), agent.resume("s")] {
        assert!(matches!(
            store_error(&stranger.approve(&id).await.unwrap_err()),
            StoreError::NotOwner(_)
        ));
    }
    assert!(
        store.read(&"s".into()).await.is_err()
            && store.delete(&SessionKey::owned("s", "bob")).await.is_err()
    );
    assert!(
        store.list(None).await.unwrap().is_empty()
            && store.list(Some("ann")).await.unwrap().len() == 1
    );

    agent.resume("s").owner("ann").approve(&id).by("carol").await.unwrap();
    let entries = store.read(&SessionKey::owned("s", "ann")).await.unwrap();
    assert!(
        entries
            .iter()
            .any(|entry| matches!(entry, Entry::CallDecided { by: Some(by), .. } if by == "carol"))
    );
}

async fn lets_one_run_drive_and_recovers_what_was_in_flight(store: impl SessionStore + Clone) {
    let log = Log::default();
    let slow = json!({"until": "dropped"});
    let child = agent_on(&echo().calls("inner", "{}").calls("get", &slow))
        .tool(log.writer("inner"))
        .tool(log.reader("get"));
    let calls = [
        ("done", json!({})),
        ("send", slow.clone()),
        ("put", slow),
        ("child", json!({"prompt": "Go"})),
    ];
    let agent = agent_on(&echo().calls_all(calls))
        .tool(log.writer("done"))
        .tool(log.probe("send", ToolPolicy::new().concurrent()))
        .tool(log.probe("put", ToolPolicy::new().concurrent().idempotent()))
        .tool(child.build().unwrap().as_tool("child", "Delegates.").concurrent());
    let agent = agent.store(store.clone()).build().unwrap();

    let mut run = agent.request("Go").session("s").into_future();
    let all_started = async {
        for line in ["+send", "+put", "+get"] {
            log.until(line).await
        }
    };
    tokio::select! { biased; () = all_started => {}, _ = &mut run => panic!("the run ended") }
    assert!(matches!(store_error(&agent.resume("s").await.unwrap_err()), StoreError::Busy(_)));
    assert!(matches!(store.delete(&"s".into()).await, Err(StoreError::Busy(_))));
    drop(run);
    log.push("dropped");

    let output = agent.resume("s").await.unwrap();
    assert_eq!(
        ["+done", "+send", "+put", "+inner", "+get"].map(|line| log.count(line)),
        [1, 1, 2, 1, 2]
    );
    let failures: Vec<_> =
        results(output.run.messages()).iter().map(|result| result.failure).collect();
    assert_eq!(failures, [None, Some(Failure::Interrupted), None, None]);
    assert_eq!(store.list(None).await.unwrap().len(), 1);
}

async fn resumes_in_no_wider_a_mode(store: impl SessionStore + Clone) {
    let log = Log::default();
    let agent = |mode| {
        agent_on(&echo().calls("t", "{}")).tool(log.writer("t")).mode(mode).store(store.clone())
    };
    agent(Permission::ReadOnly)
        .max_turns(0)
        .build()
        .unwrap()
        .request("Go")
        .session("s")
        .await
        .unwrap_err();
    let error = agent(Permission::FullAccess).build().unwrap().resume("s").await.unwrap_err();
    assert_eq!(error.stop(), Stop::ApprovalNeeded);
}

async fn approves_a_call_once_whichever_way_it_is_resumed(store: impl SessionStore + Clone) {
    let log = Log::default();
    let agent = agent_on(&echo().calls("t", "{}").calls("t", "{}"))
        .tool(log.guarded("t"))
        .store(store.clone())
        .build()
        .unwrap();
    let error = agent.request("Go").session("s").owner("ann").await.unwrap_err();
    agent.request("Go").session("other").await.unwrap_err();
    let (id, copy) = (pending_id(&error), error.run().clone());
    assert_eq!(agent.resume("other").approve(&id).await.unwrap_err().stop(), Stop::Failed);

    agent.resume(error).approve(&id).await.unwrap();
    assert!(agent.resume("s").owner("ann").approve(&id).await.is_err());
    assert!(agent.resume(copy.clone()).approve(&id).await.is_err());
    assert_eq!(log.count("+t"), 1);

    let stored = || async { store.read(&SessionKey::owned("s", "ann")).await.unwrap().len() };
    let before = stored().await;
    agent.resume(agent.request("Aside").continuing(copy).await.unwrap().run).await.unwrap();
    assert_eq!(stored().await, before);
}

macro_rules! suite {
    ($($test:ident),*) => {
        mod memory {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::MemoryStore::new()).await;
            })*
        }

        #[cfg(feature = "sqlite")]
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(traitclaw::session::SqliteStore::open(folder.path().join("s.db")).unwrap()).await;
            })*
        }
    };
}

suite!(
    approves_a_call_once_whichever_way_it_is_resumed,
    continues_forks_lists_exports_and_deletes,
    enforces_its_owner_and_records_who_approved,
    lets_one_run_drive_and_recovers_what_was_in_flight,
    resumes_in_no_wider_a_mode
);
