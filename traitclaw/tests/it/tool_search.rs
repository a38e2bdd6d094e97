use serde_json::Value;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, FnTool, RegisteredTool, Run, ToolChoice, ToolSet};

fn tool(name: &str, description: &str, schema: Value) -> RegisteredTool {
    let done = format!("{name} ran");
    let run = move |_, _| std::future::ready(Ok(done.clone()));
    RegisteredTool::new(FnTool::new(name.to_owned(), description.to_owned(), schema, run))
}

/// 2,000 tools, of which five are worth finding.
fn tools() -> ToolSet {
    let zip = json!({"properties": {"zip": {"type": "string", "description": "The postal code"}}});
    let notable = [
        tool("refund_invoice", "Pays back what a customer paid", json!({})),
        tool("getWeatherForecast", "Says whether it will rain", zip),
        tool("listHTTPProxies", "Lists them", json!({})),
        tool("tenki", "明日の天気を調べる", json!({})),
        tool("clock", "Tells the time", json!({})),
    ];
    let filler =
        (0..1995).map(|n| tool(&format!("record_{n}"), "Gets a customer record", json!({})));
    filler.chain(notable).collect()
}

fn builder(model: &ScriptedModel, search: ToolSearchTool) -> AgentBuilder {
    Agent::builder().model(model.clone()).registry(tools()).tool_search(search)
}

fn searching(queries: impl IntoIterator<Item = impl Into<Value>>) -> ScriptedModel {
    let search = |model: ScriptedModel, query| model.calls("ToolSearch", json!({"query": query}));
    queries.into_iter().map(Into::<Value>::into).fold(ScriptedModel::new(), search)
}

async fn results(search: ToolSearchTool, queries: &[&str]) -> Vec<String> {
    let model = searching(queries.iter().copied()).says("Done");
    let output = builder(&model, search).build().unwrap().run("Go").await.unwrap();
    output.tool_calls.into_iter().map(|call| call.result.unwrap()).collect()
}

fn first(result: &str) -> &str {
    result.lines().nth(1).and_then(|line| line[2..].split(':').next()).unwrap_or(result)
}

#[tokio::test]
async fn two_thousand_tools_send_a_handful_and_the_list_only_grows() {
    let model = searching(["refund", "rain", "refund"]).calls("refund_invoice", "{}").says("Done");
    let agent = builder(&model, ToolSearchTool::bm25().keep(["Clock"])).build().unwrap();
    let output = agent.run("Refund Acme").await.unwrap();
    assert_eq!(output.tool_calls[3].result.as_deref(), Some("refund_invoice ran"));
    let all = ["clock", "ToolSearch", "refund_invoice", "getWeatherForecast"];
    let sent = model.requests();
    for (request, count) in sent.iter().zip([2, 3, 4, 4, 4]) {
        assert_eq!(request.tool_names(), all[..count]);
        assert_eq!(request.tools, sent[4].tools[..count]);
        assert!(request.settings.tool_search.is_none());
    }
}

#[tokio::test]
async fn bm25_reads_names_descriptions_and_parameters() {
    let cases = [
        ("refund a customer's invoices", "refund_invoice"),
        ("weather", "getWeatherForecast"),
        ("postal code", "getWeatherForecast"),
        ("http proxy", "listHTTPProxies"),
        ("天気", "tenki"),
        ("record_77", "record_77"),
        ("zebra", "No tool matches. Try other or fewer words."),
    ];
    let results = results(ToolSearchTool::bm25(), &cases.map(|(query, _)| query)).await;
    assert_eq!(results.iter().map(|r| first(r)).collect::<Vec<_>>(), cases.map(|(_, tool)| tool));
}

#[tokio::test]
async fn a_regex_matches_names_first_and_a_bad_one_is_explained() {
    let queries = ["weather|^ZIP$", "customer|^clock", "(", "(.{900}){900}"];
    let results = results(ToolSearchTool::regex(), &queries).await;
    assert_eq!([first(&results[0]), first(&results[1])], ["getWeatherForecast", "clock"]);
    assert!(results[1].ends_with("Narrow the search to see others."));
    assert!(results[2..].iter().all(|result| result.contains("cannot be used")));
}

#[tokio::test]
async fn found_tools_stay_with_their_conversation_when_it_is_saved() {
    let model = searching(["refund"]).says("Found").says("Again").says("Other");
    let new_agent = || builder(&model, ToolSearchTool::bm25()).build().unwrap();
    let agent = new_agent();
    let saved = serde_json::to_string(&agent.run("Go").await.unwrap().run).unwrap();
    let run: Run = serde_json::from_str(&saved).unwrap();
    new_agent().request("More").continuing(run).await.unwrap();
    agent.run("Someone else").await.unwrap();
    let sent = model.requests();
    assert_eq!(sent[2].tool_names(), ["ToolSearch", "refund_invoice"]);
    assert_eq!(sent[3].tool_names(), ["ToolSearch"]);
}

#[tokio::test]
async fn a_tool_that_the_request_leaves_out_is_neither_found_nor_run() {
    let model = searching(["refund"]).says("Found").calls("ToolSearch", json!({"query": "refund"}));
    let model = model.calls("refund_invoice", "{}").says("No");
    let agent = builder(&model, ToolSearchTool::bm25()).build().unwrap();
    let earlier = agent.run("Go").await.unwrap().run;
    let output = agent.request("More").continuing(earlier).only(["clock"]).await.unwrap();
    assert!(output.tool_calls[0].result.as_ref().unwrap().starts_with("No tool matches"));
    assert!(output.tool_calls[1].is_error);
}

#[tokio::test]
async fn the_oldest_found_tools_make_way() {
    let model = searching((10..24).map(|tens| format!("^record_{tens}[0-4]$"))).says("Done");
    builder(&model, ToolSearchTool::regex()).build().unwrap().run("Go").await.unwrap();
    let last = model.requests().pop().unwrap();
    let names = last.tool_names();
    assert_eq!((names.len(), names[1], names[64]), (65, "record_111", "record_234"));
}

#[tokio::test]
async fn a_model_with_its_own_search_gets_every_tool_and_they_take_no_room() {
    let model = ScriptedModel::new().calls("clock", "{}").calls("FinalAnswer", r#"{"value":true}"#);
    let model =
        model.with_info(|info| (info.native_tool_search, info.context_window) = (true, Some(4000)));
    let agent = builder(&model, ToolSearchTool::bm25()).build().unwrap();
    assert!(agent.run_as::<bool>("Is it noon?").await.unwrap());
    let sent = model.requests().pop().unwrap();
    let search = sent.settings.tool_search.as_ref().unwrap();
    assert!(search.defers("clock") && !search.defers("FinalAnswer"));
    assert_eq!((sent.tools.len(), sent.messages.len()), (2001, 3));
}

#[tokio::test]
async fn a_tool_that_must_be_called_is_not_deferred() {
    let model = ScriptedModel::new().says("Noon");
    let agent = builder(&model, ToolSearchTool::bm25()).build().unwrap();
    agent.request("Time?").tool_choice(ToolChoice::Tool("clock".into())).await.unwrap();
    assert_eq!(model.requests()[0].tool_names(), ["clock", "ToolSearch"]);
}

#[test]
fn a_misspelt_name_is_an_error_from_build() {
    let built = builder(&ScriptedModel::new(), ToolSearchTool::bm25().keep(["clokc"])).build();
    assert!(built.unwrap_err().to_string().contains("did you mean `clock`"));
}

#[tokio::test]
async fn a_denied_tool_is_not_found() {
    let model = searching(["refund"]).says("Done");
    let agent = builder(&model, ToolSearchTool::bm25()).deny("refund_*").build().unwrap();
    let output = agent.run("Go").await.unwrap();
    assert!(output.tool_calls[0].result.as_ref().unwrap().starts_with("No tool matches"));
}
