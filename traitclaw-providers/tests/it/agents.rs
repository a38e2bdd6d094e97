//! Whole runs, over each protocol.

use std::collections::HashMap;
use std::sync::Arc;

use traitclaw::AgentBuilder;
use traitclaw::prelude::*;
use traitclaw_providers::connect;

use crate::recordings::values_of;
use crate::server::{Answer, Server};
use crate::support::Protocol::{Anthropic, Chat, Gemini, Responses};
use crate::support::{OBAN, PROTOCOLS, Tides};

mod no_fields {
    use traitclaw::prelude::*;

    /// Look up the next high tide here.
    #[derive(Tool)]
    pub(super) struct Tides {}

    #[async_trait]
    impl ToolExecute for Tides {
        type Output = &'static str;
        async fn execute(&self) -> Result<&'static str, ToolError> {
            Ok("06:12")
        }
    }
}

#[tokio::test]
async fn f10_empty_arguments_run_once_and_are_replayed_as_an_object() {
    for (protocol, stream) in PROTOCOLS.into_iter().flat_map(|p| [(p, false), (p, true)]) {
        for needs_a_field in [false, true] {
            let server = Server::start([protocol.calls("", stream), protocol.says("Done.")]).await;
            let builder = Agent::builder().model(server.model(protocol.spec())).streaming(stream);
            let builder = match needs_a_field {
                true => builder.tool(Tides.with(Arc::default())),
                false => builder.tool(no_fields::Tides),
            };
            let output = builder.build().unwrap().run("High tide?").await.unwrap();
            let [call] = &output.tool_calls[..] else { panic!("{protocol:?}") };
            let expected = if needs_a_field { "harbour" } else { "06:12" };
            assert!(
                call.result.as_deref().unwrap().contains(expected)
                    && call.is_error == needs_a_field
            );
            let sent = server.last().json();
            let turns = values_of(&sent, &["messages", "input", "contents"])[0];
            let replayed = values_of(turns, &["arguments", "input", "args"])[0];
            assert!(*replayed == "{}" || *replayed == json!({}), "{sent}");
        }
    }
}

#[derive(Debug, PartialEq, Param, serde::Deserialize)]
struct Times {
    by_harbour: HashMap<String, String>,
}

#[tokio::test]
async fn f14_a_server_that_mimics_a_provider_gets_no_output_schema_beside_tools() {
    for protocol in PROTOCOLS {
        let server = Server::start([protocol.calls(OBAN, false), Answer::json(400, "")]).await;
        let builder = Agent::builder().model(server.model(protocol.spec()));
        let agent = builder.tool(Tides.with(Arc::default())).build().unwrap();
        agent.run_as::<Times>("High tide?").await.unwrap_err();
        let sent = server.last();
        let formats = ["response_format", "format", "responseMimeType"];
        assert!(
            values_of(&sent.json(), &formats).is_empty() && sent.body.contains("06:12 in Oban")
        );
    }
}

#[tokio::test]
async fn an_output_type_that_anthropic_cannot_take_natively_goes_by_the_output_tool() {
    let server = Server::start([Answer::json(400, "")]).await;
    let model = connect(Anthropic.spec(), server.options().native_output(true)).unwrap();
    Agent::builder().model(model).build().unwrap().run_as::<Times>("High tide?").await.unwrap_err();
    let sent = server.last().json();
    assert!(sent["output_config"].is_null() && sent["tools"][0].is_object(), "{sent}");
}

#[tokio::test]
async fn a_paused_turn_goes_back_with_nothing_after_it() {
    let search =
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    let paused = Answer::json(200, json!({"content": [search], "stop_reason": "pause_turn"}));
    let server = Server::start([paused, Anthropic.says("At 06:12.")]).await;
    let builder =
        Agent::builder().model(server.model(Anthropic.spec())).tool(Tides.with(Arc::default()));
    let builder = builder.web_fetch().web_search_with(WebSearchTool::new().max_uses(2));
    let agent = builder.tool_search(ToolSearchTool::regex()).build().unwrap();
    assert_eq!(agent.run("High tide?").await.unwrap().content, "At 06:12.");

    let sent = server.last().json();
    assert_eq!(
        sent["messages"].as_array().unwrap()[1..],
        [json!({"role": "assistant", "content": [search]})]
    );
    let names = ["tides", "web_fetch", "web_search", "tool_search_tool_regex"];
    assert_eq!(values_of(&sent["tools"], &["name"]), names);
    assert_eq!(
        (&sent["tools"][0]["defer_loading"], &sent["tools"][2]["max_uses"]),
        (&json!(true), &json!(2))
    );
}

#[tokio::test]
async fn build_refuses_what_a_provider_cannot_honour() {
    let blocked = || WebSearchTool::new().blocked_domains(["example.com"]);
    let new = AgentBuilder::default;
    let cases = [
        (Chat, new().web_search(), "web_search"),
        (Responses, new().web_fetch(), "web_fetch"),
        (Responses, new().web_search_with(blocked()), "blocked_domains"),
        (Responses, new().settings(|s| s.stop_sequences.push("END".into())), "stop_sequences"),
        (Gemini, new().web_fetch_with(WebFetchTool::new().max_uses(1)), "max_uses"),
        (Anthropic, new().web_search_with(blocked().allowed_domains(["example.org"])), "together"),
        (Anthropic, new().settings(|s| s.seed = Some(1)), "seed"),
    ];
    let server = Server::start([Chat.says("Hi.")]).await;
    for (protocol, builder, option) in cases {
        let error = builder.model(server.model(protocol.spec())).build().err().unwrap().to_string();
        assert!(error.contains(option) && error.contains(protocol.spec()), "{error}");
    }
}
