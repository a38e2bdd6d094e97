//! Our requests, against each provider's own schema and limits.

use serde_json::{Map, Value, json};
use traitclaw::prelude::*;
use traitclaw::{
    Effort, OutputSchema, RegisteredTool, ToolChoice, ToolSet, UserLocation, WebFetchTool,
    WebSearchTool,
};
use traitclaw_providers::connect;

use crate::histories::awkward_history;
use crate::recordings::{folder, values_of};
use crate::server::Server;
use crate::support::{PROTOCOLS, Protocol, request, send, test_data};

pub(crate) struct RequestSchema(jsonschema::Validator);

impl RequestSchema {
    pub(crate) fn of(protocol: Protocol) -> Self {
        let path = test_data(&format!("wire/specs/{}.request.schema.json", folder(protocol)));
        let schema = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        Self(jsonschema::validator_for(&schema).unwrap())
    }

    pub(crate) fn fits(&self, request: &Value) -> bool {
        self.0.is_valid(request)
    }
}

/// A tool with one required field and six optional ones, so that only a few can be strict.
struct Wide(String);

#[async_trait]
impl Tool for Wide {
    fn name(&self) -> &str {
        &self.0
    }

    fn description(&self) -> &str {
        "Has many options."
    }

    fn input_schema(&self) -> Value {
        let optional =
            (0..6).map(|n| (format!("option_{n}"), json!({"type": ["integer", "null"]})));
        let properties: Map<_, _> =
            optional.chain([("id".into(), json!({"type": "string"}))]).collect();
        json!({"type": "object", "properties": properties, "required": ["id"]})
    }

    async fn execute(&self, _: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Err(ToolError::fatal(std::fmt::Error))
    }
}

fn forty_tools() -> ToolSet {
    (0..40).map(|n| RegisteredTool::new(Wide(format!("tool_{n}")))).collect()
}

const QUOTE: &str = r#"{"type":"object","properties":{"cents":{"type":"integer"},"note":{"type":"string"}},"required":["cents"]}"#;

#[tokio::test]
#[ignore = "needs the request schemas in TRAITCLAW_TEST_DATA"]
async fn every_setting_and_kind_of_content_gives_a_valid_request() {
    let history = awkward_history();
    let choices = [
        ToolChoice::Auto,
        ToolChoice::None,
        ToolChoice::Required,
        ToolChoice::Tool("tool_1".into()),
    ];
    for protocol in PROTOCOLS {
        let schema = RequestSchema::of(protocol);
        let server = Server::start([protocol.says("Done.")]).await;
        for (at, choice) in choices.iter().enumerate() {
            let model =
                connect(protocol.spec(), server.options().strict_tools(at % 2 == 0)).unwrap();
            let mut request = request(&history, at < 2);
            (request.instructions, request.tool_choice) = ("Be brief.".into(), choice.clone());
            *request.tools.to_mut() = forty_tools();
            let settings = request.settings.to_mut();
            (settings.max_output_tokens, settings.top_p) = (Some(4000), Some(0.95));
            settings.reasoning = Some(if at < 2 { Effort::High } else { Effort::None });
            settings.output_schema = Some(OutputSchema::new("quote", QUOTE));
            let search = WebSearchTool::new().max_uses(2).allowed_domains(["example.org"]);
            let search = search.user_location(UserLocation::new().city("Oban").country("GB"));
            match protocol {
                Protocol::Chat => {
                    (settings.seed, settings.stop_sequences) = (Some(1), vec!["END".into()])
                }
                Protocol::Gemini => {
                    (settings.web_search, settings.web_fetch) =
                        (Some(WebSearchTool::new()), Some(WebFetchTool::new()));
                }
                Protocol::Responses | Protocol::Anthropic => {
                    settings.web_search = Some(search);
                    settings.tool_search = Some(ToolSearchTool::bm25().keep(["tool_1"]));
                    let fetch = WebFetchTool::new()
                        .blocked_domains(["example.com"])
                        .max_content_tokens(900);
                    settings.web_fetch = (protocol == Protocol::Anthropic).then_some(fetch);
                }
            }
            send(&*model, &request).await.result.unwrap();
            assert!(schema.fits(&server.last().json()), "{protocol:?} {choice:?}");
        }
    }
}

#[tokio::test]
async fn forty_strict_tools_keep_within_anthropics_limits() {
    let server = Server::start([Protocol::Anthropic.says("Done.")]).await;
    let model = connect(Protocol::Anthropic.spec(), server.options().strict_tools(true)).unwrap();
    let history = [Message::user("Go.")];
    let mut request = request(&history, false);
    *request.tools.to_mut() = forty_tools();
    request.settings.to_mut().output_schema = Some(OutputSchema::new("quote", QUOTE));
    send(&*model, &request).await.result.unwrap();

    let sent = server.last().json();
    let tools = sent["tools"].as_array().unwrap();
    let mut strict: Vec<_> =
        tools.iter().filter(|t| t["strict"] == true).map(|t| &t["input_schema"]).collect();
    assert!(tools.len() == 40 && (1..=20).contains(&strict.len()));
    strict.push(&sent["output_config"]["format"]["schema"]);
    let fields = |schema: &Value| schema["properties"].as_object().unwrap().clone();
    let optional = strict.iter().map(|s| fields(s).len() - s["required"].as_array().unwrap().len());
    let is_union = |field: &Value| field["type"].is_array() || field["anyOf"].is_array();
    assert!(optional.sum::<usize>() <= 24);
    assert!(strict.iter().flat_map(|s| fields(s).into_values()).filter(is_union).count() <= 16);
    assert!(values_of(&sent, &["cache_control"]).len() <= 4);
}
