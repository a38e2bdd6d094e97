//! No panic in a program's own code loses the run.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use traitclaw::driver::{Entry, Next, Work};
use traitclaw::prelude::*;
use traitclaw::session::{Journal, SessionInfo, SessionKey, SessionStore, StoreError};
use traitclaw::testing::{ScriptedModel, check_history};
use traitclaw::{AgentBuilder, Cause, ToolSet};

use crate::support::*;

/// An agent that calls `t`, then answers.
fn worker(log: &Log) -> AgentBuilder {
    agent_on(&ScriptedModel::new().calls("t", "{}").says("Done.").says("Done."))
        .tool(log.writer("t"))
}

fn panic_once() -> impl Fn() + Send + Sync {
    let has_panicked = AtomicBool::new(false);
    move || assert!(has_panicked.swap(true, Relaxed), "secret")
}

#[tokio::test]
async fn a_model_hook_that_panics_has_refused() {
    let (before, after) = (panic_once(), panic_once());
    let before = worker(&Log::default()).before_model(move |_, _| {
        before();
        Ok(())
    });
    let after = worker(&Log::default()).after_model(move |_, _| {
        after();
        Ok(())
    });
    for agent in [before.build().unwrap(), after.build().unwrap()] {
        let error = agent.run("Go").await.unwrap_err();
        assert_eq!(error.stop(), Stop::Blocked);
        assert_eq!(agent.resume(error).await.unwrap().content, "Done.");
    }
}

#[tokio::test]
async fn a_tool_hook_that_panics_has_refused_and_its_message_stays_from_the_model() {
    let log = Log::default();
    let before = worker(&log).before_tool(|_, _| panic!("secret"));
    let after = worker(&log).after_tool(|_, _, _| panic!("secret"));
    for (agent, runs) in [(before, 0), (after, 1)] {
        let output = agent.build().unwrap().run("Go").await.unwrap();
        assert!(result_texts(&output)[0].ends_with("the hook panicked"));
        assert_eq!(log.count("+t"), runs);
    }
}

#[tokio::test]
async fn a_call_whose_approver_panics_waits() {
    let log = Log::default();
    let agent = worker(&log).ask("t").approver(|_, _| async { panic!("no terminal") });
    let agent = agent.build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    let id = pending_id(&error);
    assert_eq!((error.stop(), log.count("+t")), (Stop::ApprovalNeeded, 0));
    agent.resume(error).approve(id).await.unwrap();
    assert_eq!(log.count("+t"), 1);
}

#[tokio::test]
async fn a_listener_that_panics_changes_nothing() {
    let agent = worker(&Log::default()).build().unwrap();
    let output = agent.request("Go").on_event(|_| panic!("closed pipe")).await.unwrap();
    assert_eq!(result_texts(&output), ["t"]);
}

#[tokio::test]
async fn a_check_that_panics_stops_the_run_with_its_work() {
    let (log, once) = (Log::default(), panic_once());
    let agent = worker(&log).until(move |_| {
        once();
        async { Ok(()) }
    });
    let agent = agent.build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    assert!(matches!(error.cause(), Some(Cause::Panicked(message)) if message == "secret"));
    check_history(error.run().messages()).unwrap();
    assert_eq!(agent.resume(error).await.unwrap().content, "Done.");
    assert_eq!(log.count("+t"), 1);
}

#[tokio::test]
async fn a_model_that_panics_stops_the_run_under_either_driver() {
    let agent = agent_on(&ScriptedModel::from_fn(|_| panic!("broken"))).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    assert_eq!((error.stop(), error.run().messages().len()), (Stop::Failed, 1));

    let mut run = error.into_run();
    run.resume();
    let step = agent.resume(run).step(Work::Advance).await;
    assert_eq!(step.next, Next::Stopped(Stop::Failed));
}

struct Broken;

impl ToolRegistry for Broken {
    fn tools(&self) -> ToolSet {
        panic!("broken")
    }
}

#[async_trait]
impl Journal for Broken {
    async fn append(&mut self, _: Vec<Entry>) -> Result<(), StoreError> {
        panic!("broken")
    }
}

#[async_trait]
impl SessionStore for Broken {
    async fn open(
        &self,
        key: &SessionKey,
        _: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError> {
        assert_eq!(key.id, "opens");
        Ok((Vec::new(), Box::new(Broken)))
    }

    async fn read(&self, _: &SessionKey) -> Result<Vec<Entry>, StoreError> {
        panic!("broken")
    }

    async fn list(&self, _: Option<&str>) -> Result<Vec<SessionInfo>, StoreError> {
        panic!("broken")
    }

    async fn delete(&self, _: &SessionKey) -> Result<(), StoreError> {
        panic!("broken")
    }
}

#[tokio::test]
async fn a_registry_or_store_that_panics_gives_the_run_back() {
    let agent = worker(&Log::default()).store(Broken).build().unwrap();
    let earlier = agent.run("Go").await.unwrap().run;
    let error = agent.request("More").continuing(earlier.clone()).registry(Broken).await;
    assert_eq!(error.unwrap_err().into_run(), earlier);

    for session in ["opens", "does not open"] {
        let error = agent.request("Go").session(session).await.unwrap_err();
        assert!(matches!(error.cause(), Some(Cause::Panicked(_))), "{error}");
    }
}
