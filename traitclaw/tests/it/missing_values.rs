//! A decision is not spent by a request that lacks a value.

use traitclaw::prelude::*;
use traitclaw::session::MemoryStore;
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, Failure, FnTool, MissingValue, Need, ToolDefinition, Values};

use crate::support::*;

struct Tenant;

type Lookup = fn(&ToolContext) -> Result<(), ToolError>;

const PLAIN: Lookup = |cx| Ok(cx.value::<Tenant>().map(drop)?);

/// An agent that calls `pay`, which needs approval, and then answers.
fn paying(log: &Log, lookup: Lookup) -> AgentBuilder {
    let mut definition = ToolDefinition::new("pay", "Pays.", "{}");
    definition.policy = ToolPolicy::new().approval();
    let log = log.clone();
    let pay = FnTool::from_definition(definition, move |_, cx| {
        std::future::ready(lookup(&cx).map(|()| log.push("paid")))
    });
    agent_on(&ScriptedModel::new().calls("pay", "{}").says("Done.")).tool(pay)
}

/// Approves twice without the value, and then with it.
async fn survives(agent: AgentBuilder, log: &Log) {
    let agent = agent.store(MemoryStore::new()).build().unwrap();
    let mut error = agent.request("Go").session("s").value(Tenant).await.unwrap_err();
    for _ in 0..2 {
        error = agent.resume("s").approve(pending_id(&error)).await.unwrap_err();
        assert_eq!((error.stop(), log.count("paid")), (Stop::ApprovalNeeded, 0));
        assert!(error.to_string().contains("::Tenant`"), "{error}");
    }
    let output = agent.resume("s").value(Tenant).approve(pending_id(&error)).await.unwrap();
    assert_eq!((output.tool_calls[0].is_error, log.count("paid")), (false, 1));
}

#[tokio::test]
async fn the_call_waits_again_however_the_error_is_wrapped() {
    #[derive(Debug, thiserror::Error)]
    #[error(transparent)]
    struct Own(MissingValue);

    let lookups: [Lookup; 4] = [
        PLAIN,
        |cx| Ok(cx.value::<Tenant>().map(drop).map_err(Own)?),
        |cx| Ok(cx.value::<Tenant>().map(drop).map_err(anyhow::Error::from)?),
        |cx| Ok(anyhow::Context::context(cx.value::<Tenant>().map(drop), "whose account?")?),
    ];
    for lookup in lookups {
        let log = Log::default();
        survives(paying(&log, lookup), &log).await;
    }
}

#[tokio::test]
async fn so_it_does_when_a_hook_misses_the_value() {
    let log = Log::default();
    let agent = paying(&log, |_| Ok(()));
    survives(agent.before_tool(|_, values| Ok(values.get::<Tenant>().map(drop)?)), &log).await;
}

#[tokio::test]
async fn and_within_a_sub_agent() {
    let log = Log::default();
    let below = paying(&log, PLAIN).build().unwrap().as_tool("below", "Works.");
    let model = ScriptedModel::new().calls("below", json!({"prompt": "Pay"})).says("Done.");
    survives(agent_on(&model).tool(below), &log).await;
}

#[tokio::test]
async fn and_for_a_tool_that_paused() {
    let log = Log::default();
    let agent = paying(&log, |cx| match cx.resumed() {
        None => {
            let pending = Pending::new(Need::Approval, cx.call().clone(), "Sure?");
            Err(ToolError::pause(pending, json!(7)))
        }
        Some((state, _)) if *state == 7 => PLAIN(cx),
        Some(_) => Err("the state is lost".into()),
    });
    survives(agent.allow("pay"), &log).await;
}

#[tokio::test]
async fn a_call_that_was_tried_is_not_said_to_have_had_no_effects() {
    let agent = paying(&Log::default(), PLAIN).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    let id = pending_id(&error);
    let error = agent.resume(error).approve(id).await.unwrap_err();
    assert!(error.pending().next().unwrap().reason.contains("may have had some effects"));
    let output = agent.request("Forget it").continuing(error.into_run()).await.unwrap();
    assert_eq!(results(output.run.messages())[0].failure, Some(Failure::Interrupted));
}

#[tokio::test]
async fn an_error_that_only_reads_like_it_goes_to_the_model() {
    let quoting: Lookup = |_| Err(Values::default().get::<u8>().unwrap_err().to_string().into());
    let agent = paying(&Log::default(), quoting).build().unwrap();
    let error = agent.run("Go").await.unwrap_err();
    let id = pending_id(&error);
    assert!(agent.resume(error).approve(id).await.unwrap().tool_calls[0].is_error);
}

#[tokio::test]
async fn an_approval_after_an_edit_that_was_not_carried_out_runs_the_edited_call() {
    for (is_below, hook_misses) in [(false, false), (false, true), (true, false), (true, true)] {
        let log = Log::default();
        let (paid, checked) = (log.clone(), log.clone());
        let mut definition = ToolDefinition::new("pay", "Pays.", "{}");
        definition.policy = ToolPolicy::new().approval();
        let pay = FnTool::from_definition(definition, move |arguments, cx| {
            std::future::ready(PLAIN(&cx).map(|()| paid.push(format!("paid {}", arguments["sum"]))))
        });
        let model = ScriptedModel::new().calls("pay", json!({"sum": 900})).says("Done.");
        let mut agent = agent_on(&model).tool(pay).before_tool(move |call, values| {
            if hook_misses {
                values.get::<Tenant>()?;
            }
            checked.push(call.arguments.clone());
            Ok(())
        });
        if is_below {
            let model = ScriptedModel::new().calls("below", json!({"prompt": "Pay"})).says("Done.");
            agent = agent_on(&model).tool(agent.build().unwrap().as_tool("below", "Works."));
        }
        let agent = agent.store(MemoryStore::new()).build().unwrap();

        let error = agent.request("Go").session("s").value(Tenant).await.unwrap_err();
        let edit = Decision::Edit(json!({"sum": 9}));
        let error = agent.resume("s").decide(pending_id(&error), edit).await.unwrap_err();
        assert_eq!(error.pending().next().unwrap().call.arguments, r#"{"sum":9}"#);
        agent.resume("s").value(Tenant).approve(pending_id(&error)).await.unwrap();
        assert_eq!((log.count("paid 9"), log.count("paid 900")), (1, 0));
        assert!(log.count(r#"{"sum":9}"#) > 0, "the hook saw the edit");
    }
}
