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
    #[cfg(feature = "tools")]
    assert!(agent().deny("Bash(rm:*)").build().is_ok());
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
