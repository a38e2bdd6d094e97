//! Rules are checked against the agent's tools when it is built.

use traitclaw::BuildError;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

use crate::support::*;

#[test]
fn a_rule_that_names_no_tool_fails_the_build() {
    let agent = || agent_on(&ScriptedModel::new()).tool(Log::default().writer("drop_table"));
    for built in [agent().deny("delete_table"), agent().ask("purge(x)"), agent().allow("zap")] {
        assert!(matches!(built.build(), Err(BuildError::RuleTool { .. })));
    }
    assert!(agent().only([""; 0]).deny("DropTable").deny("read_result").build().is_ok());
}

#[test]
fn a_rule_for_a_built_in_holds_or_names_the_feature() {
    let error = agent_on(&ScriptedModel::new()).deny("Read(a.txt)").build().err();
    let names_feature = error.map(|error| error.to_string().contains("the `tools` feature"));
    assert_eq!(names_feature, (!cfg!(feature = "tools")).then_some(true));
}

#[tokio::test]
async fn a_tool_that_is_denied_outright_is_offered_to_no_one() {
    let log = Log::default();
    let with_tools = |model| {
        let names = ["files__read", "files__write", "clock"];
        names.into_iter().fold(agent_on(model), |agent, name| agent.tool(log.writer(name)))
    };
    let inner = ScriptedModel::new().calls("files__write", "{}").says("No.");
    let model = ScriptedModel::new()
        .calls("files__read", "{}")
        .calls("below", json!({"prompt": "Write."}))
        .says("Done.");
    let below = with_tools(&inner).build().unwrap().as_tool("below", "Works.");
    let agent = with_tools(&model).tool(below).deny("files__*").deny("clock(utc)");
    let agent = agent.build().unwrap();
    agent.run("Go").await.unwrap();
    let offer = || agent.gate(Default::default()).offered(agent.registry().tools());
    assert!(offer().is_same(&offer()), "runs share one encoding");

    for (model, offered) in [(&model, &["clock", "below"][..]), (&inner, &["clock"])] {
        let sent = model.requests();
        assert_eq!(Vec::from_iter(sent[0].tools.iter().map(|tool| &*tool.name)), offered);
        assert!(results(&sent[1].messages)[0].text().contains("the rule `files__*` denies it"));
    }
    assert!(log.lines().is_empty());
}

#[tokio::test]
async fn a_rule_holds_for_a_tool_that_comes_later() {
    let (log, plugins) = (Log::default(), DynamicRegistry::new());
    let agent = agent_on(&ScriptedModel::new()).registry(plugins.clone());
    let agent = agent.later_tools(["purge"]).deny("purge").build().unwrap();
    plugins.register(log.writer("purge")).unwrap();
    assert!(agent.call_tool("purge", "{}").await.text().contains("denies it"));
}

#[test]
fn a_rule_may_name_a_tool_of_any_sub_agent_below() {
    let agent = || agent_on(&ScriptedModel::new());
    let inner = agent().tool(Log::default().writer("publish")).build().unwrap();
    let middle = agent().tool(inner.as_tool("inner", "Works")).build().unwrap();
    assert!(agent().tool(middle.as_tool("middle", "Works")).deny("publish").build().is_ok());
}

#[test]
fn a_rule_that_the_providers_own_tool_would_escape_fails_the_build() {
    let agent = agent_on(&ScriptedModel::new()).later_tools(["WebFetch"]).web_fetch();
    let built = agent.deny("WebFetch(domain:example.com)").build();
    assert!(matches!(built, Err(BuildError::RuleOnServerTool(_))));
}

#[cfg(feature = "tools")]
#[test]
fn a_sub_agents_list_is_checked_like_a_rule() {
    let clerk = |tool| traitclaw::SubAgent::new("clerk", "files things").only([tool]);
    let with = |tool| agent_on(&ScriptedModel::new()).later_tools(["file"]).sub_agent(clerk(tool));
    assert_eq!(
        ["Read", "file", "Raed"].map(|tool| with(tool).build().is_ok()),
        [true, true, false]
    );
}
