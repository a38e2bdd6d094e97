//! Agents as tools.

use std::time::Duration;

use traitclaw::driver::Entry;
use traitclaw::prelude::*;
use traitclaw::session::{Journal, MemoryStore, SessionInfo, SessionKey, SessionStore, StoreError};
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, Run};

use crate::limits::worker;
use crate::support::*;

fn parent_of(child: &Agent) -> AgentBuilder {
    let model = ScriptedModel::from_fn(|sent| Ok(traitclaw::testing::text_reply(sent.last_text())));
    agent_on(&model.calls("child", json!({"prompt": "Do it"})))
        .tool(child.as_tool("child", "Delegates."))
}

#[tokio::test]
async fn f24_an_approval_two_agents_down_reaches_the_caller() {
    for (approve, in_session) in [(true, false), (false, false), (true, true), (false, true)] {
        let log = Log::default();
        let model = ScriptedModel::new()
            .calls("draft", "{}")
            .calls("publish", json!({"say": "post 7"}))
            .says("Over.");
        let child = agent_on(&model)
            .tool(log.writer("draft"))
            .tool(log.guarded("publish"))
            .build()
            .unwrap();
        let top = parent_of(&parent_of(&child).build().unwrap())
            .store(MemoryStore::new())
            .build()
            .unwrap();
        let request = top.request("Go");
        let error = if in_session { request.session("s") } else { request }.await.unwrap_err();

        let pending = error.pending().next().unwrap();
        assert_eq!(
            (&*pending.call.name, &*pending.call.arguments),
            ("publish", r#"{"say":"post 7"}"#)
        );
        let saved: Run =
            serde_json::from_str(&serde_json::to_string(error.run()).unwrap()).unwrap();
        let resumed = if in_session { top.resume("s") } else { top.resume(saved) };
        let output = if approve {
            resumed.approve(&pending.id)
        } else {
            resumed.deny(&pending.id, "not yet")
        }
        .await
        .unwrap();

        assert_eq!((log.count("+draft"), log.count("+publish")), (1, usize::from(approve)));
        assert!(model.requests()[2].last_text().contains(if approve {
            "post 7"
        } else {
            "not yet"
        }));
        assert_eq!((&*output.content, output.usage.input_tokens), ("Over.", 70));
    }
}

#[tokio::test]
async fn f18_a_sub_agent_at_its_limit_reports_its_work_as_unfinished() {
    let child = agent_on(&worker(5)).tool(Log::default().writer("t")).max_turns(3).build().unwrap();
    let output = parent_of(&child).build().unwrap().run("Go").await.unwrap();
    assert!(
        output.tool_calls[0].is_error
            && output.content.contains("unfinished")
            && output.content.contains("step 2")
    );
}

#[tokio::test]
async fn a_sub_agent_never_has_more_than_its_parent() {
    let log = Log::default();
    let child = || {
        agent_on(&worker(1))
            .tool(log.writer("t"))
            .mode(Permission::FullAccess)
            .allow("t")
            .build()
            .unwrap()
    };
    let error = parent_of(&child())
        .mode(Permission::ReadOnly)
        .build()
        .unwrap()
        .run("Go")
        .await
        .unwrap_err();
    assert_eq!(error.stop(), Stop::ApprovalNeeded);
    parent_of(&child()).deny("t").build().unwrap().run("Go").await.unwrap();
    assert!(log.lines().is_empty());
}

#[tokio::test]
async fn a_budget_is_shared_with_sub_agents() {
    let log = Log::default();
    let child = agent_on(&worker(50)).tool(log.writer("t")).build().unwrap();
    let error = parent_of(&child).max_tokens(60).build().unwrap().run("Go").await.unwrap_err();
    assert_eq!(
        (error.stop(), error.run().usage().total_tokens(), log.count("+t")),
        (Stop::TokenLimit, 60, 3)
    );
}

/// A store with one connection, which a write holds for a while.
#[derive(Clone, Default)]
struct OneConnection(MemoryStore, std::sync::Arc<tokio::sync::Mutex<()>>);

struct SlowJournal(Box<dyn Journal>, OneConnection);

#[async_trait]
impl Journal for SlowJournal {
    async fn append(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let _connection = self.1.1.lock().await;
        tokio::time::sleep(Duration::from_millis(10)).await;
        self.0.append(entries).await
    }
}

#[async_trait]
impl SessionStore for OneConnection {
    async fn open(
        &self,
        key: &SessionKey,
        create: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError> {
        let (entries, journal) = self.0.open(key, create).await?;
        Ok((entries, Box::new(SlowJournal(journal, self.clone()))))
    }

    async fn read(&self, key: &SessionKey) -> Result<Vec<Entry>, StoreError> {
        self.0.read(key).await
    }

    async fn list(&self, owner: Option<&str>) -> Result<Vec<SessionInfo>, StoreError> {
        self.0.list(owner).await
    }

    async fn delete(&self, key: &SessionKey) -> Result<(), StoreError> {
        self.0.delete(key).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_parents_commit_does_not_wait_for_ever_on_its_sub_agents() {
    let child = |calls| agent_on(&worker(calls)).tool(Log::default().writer("t")).build().unwrap();
    let model = ScriptedModel::new()
        .calls_all(["quick", "slow"].map(|name| (name, json!({"prompt": "Go"}))))
        .says("Done.");
    let agent = agent_on(&model)
        .tool(child(0).as_tool("quick", "Delegates.").concurrent())
        .tool(child(5).as_tool("slow", "Delegates.").concurrent())
        .store(OneConnection::default());
    let run = agent.build().unwrap().request("Go").session("s").run();
    assert_eq!(
        tokio::time::timeout(Duration::from_secs(60), run).await.unwrap().unwrap().content,
        "Done."
    );
}

#[tokio::test]
async fn a_sub_agents_approver_cannot_widen_its_parents_mode() {
    let log = Log::default();
    let child = |tool| {
        agent_on(&worker(1))
            .tool(tool)
            .approver(|_: Pending, _: ToolContext| async { Decision::ApproveAlways })
            .build()
            .unwrap()
    };
    let error = parent_of(&child(log.writer("t")))
        .mode(Permission::ReadOnly)
        .build()
        .unwrap()
        .run("Go")
        .await
        .unwrap_err();
    assert_eq!((error.stop(), log.count("+t")), (Stop::ApprovalNeeded, 0));

    parent_of(&child(log.guarded("t"))).build().unwrap().run("Go").await.unwrap();
    assert_eq!(log.count("+t"), 1);
}

/// Has one agent write and another review
#[tool_fn]
async fn pipeline(#[tool(state)] agents: [Agent; 2], cx: ToolContext) -> Result<String, ToolError> {
    let draft = agents[0].request("Write").run_within(&cx).await?.content;
    Ok(format!("{draft}, {}", agents[1].request("Review").run_within(&cx).await?.content))
}

#[tokio::test]
async fn two_sub_agents_of_one_call_each_keep_their_own_work() {
    for in_session in [false, true] {
        let log = Log::default();
        let child = |tool, name, answer| {
            agent_on(&ScriptedModel::new().calls(name, "{}").says(answer))
                .tool(tool)
                .build()
                .unwrap()
        };
        let agents = [
            child(log.writer("draft"), "draft", "written"),
            child(log.guarded("sign"), "sign", "reviewed"),
        ];
        let model = ScriptedModel::new().calls("pipeline", "{}").says("Done.");
        let top =
            agent_on(&model).tool(Pipeline.with(agents)).store(MemoryStore::new()).build().unwrap();
        let error = if in_session { top.request("Go").session("s") } else { top.request("Go") }
            .await
            .unwrap_err();

        let id = pending_id(&error);
        let output =
            if in_session { top.resume("s") } else { top.resume(error) }.approve(id).await.unwrap();
        assert_eq!(
            (result_texts(&output), log.count("+draft"), log.count("+sign")),
            (vec!["written, reviewed"], 1, 1)
        );
    }
}
