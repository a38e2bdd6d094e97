//! The tools that the suite's scenarios call, made with the public interface alone.

use std::time::Duration;

use serde_json::{Value, json};
use traitclaw_core::{
    Content, DynamicRegistry, Media, Progress, Tool, ToolContext, ToolError, ToolOutput,
    async_trait,
};
use traitclaw_mcp::{Caller, ToolServer};

const NAMES: &str = "simple_text image_content audio_content embedded_resource \
    multiple_content_types tool_with_logging logging_tool error_handling tool_with_progress sampling \
    elicitation elicitation_sep1034_defaults elicitation_sep1330_enums streaming_elicitation \
    missing_capability reconnection trigger_tool_change header_parameter \
    input_required_result_elicitation input_required_result_sampling \
    input_required_result_list_roots input_required_result_request_state \
    input_required_result_multiple_inputs input_required_result_multi_round \
    input_required_result_tampered_state input_required_result_capabilities";

pub(super) fn fixture() -> ToolServer {
    let tools = DynamicRegistry::new();
    let names = NAMES.split_whitespace().map(|name| format!("test_{name}"));
    for name in names.chain(["json_schema_2020_12_tool".into()]) {
        tools.register(Scenario(name)).unwrap();
    }
    ToolServer::from_registry(tools.clone()).value(tools)
}

struct Scenario(String);

fn form(field: &str, kind: &str) -> Value {
    json!({"type": "object", "properties": {field: {"type": kind}}, "required": [field]})
}

fn document(kind: &str) -> Content {
    Content::Document(Media::new(kind, "{}"))
}

#[async_trait]
impl Tool for Scenario {
    fn name(&self) -> &str {
        &self.0
    }

    fn description(&self) -> &str {
        "Does what a conformance scenario expects"
    }

    fn input_schema(&self) -> Value {
        match self.name() {
            "test_sampling" => form("prompt", "string"),
            "test_elicitation" => form("message", "string"),
            "test_header_parameter" => json!({
                "type": "object",
                "properties": {"region": {"type": "string", "x-mcp-header": "Region"}},
            }),
            "json_schema_2020_12_tool" => rich_schema(),
            _ => json!({"type": "object"}),
        }
    }

    async fn execute(&self, arguments: Value, cx: &ToolContext) -> Result<ToolOutput, ToolError> {
        let caller = cx.value::<Caller>()?;
        let ask = async |name, form| {
            let message = arguments["message"].as_str().unwrap_or("Please answer");
            caller.elicit(name, message, form).await.map(|answer| format!("{answer:?}"))
        };
        let image = ToolOutput::image("image/png", b"\x89PNG");
        let name = self.name().trim_start_matches("test_");
        Ok(match name.trim_start_matches("input_required_result_") {
            "image_content" => image,
            "audio_content" => document("audio/wav").into(),
            "embedded_resource" => document("text/plain").into(),
            "multiple_content_types" => image.with("text").with(document("application/json")),
            "error_handling" => return Err("this tool always fails".into()),
            "tool_with_logging" | "logging_tool" | "tool_with_progress" => {
                for done in [0.0, 50.0, 100.0] {
                    caller.log(format!("{done}%"));
                    cx.progress(Progress::of(done, 100.0));
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                "done".into()
            }
            "trigger_tool_change" => {
                cx.value::<DynamicRegistry>()?.register_or_replace(Scenario("added".into()))?;
                "changed".into()
            }
            "sampling" | "missing_capability" | "capabilities" => {
                caller.sample("capital_question", "Name a capital", 100).await?.into()
            }
            "list_roots" => caller.roots("client_roots").await?.join("\n").into(),
            "elicitation" | "streaming_elicitation" => ask(
                "user_name",
                json!({"type": "object", "properties": {"name": {"type": "string"}}}),
            )
            .await?
            .into(),
            "elicitation_sep1034_defaults" => ask("defaults", defaults()).await?.into(),
            "elicitation_sep1330_enums" => ask("enums", enums()).await?.into(),
            "request_state" | "tampered_state" => {
                format!("state-ok {}", ask("confirm", form("ok", "boolean")).await?).into()
            }
            "multi_round" => {
                let first = ask("step1", form("name", "string")).await?;
                (first + &ask("step2", form("color", "string")).await?).into()
            }
            "multiple_inputs" => {
                let all = tokio::try_join!(
                    ask("user_name", form("name", "string")),
                    caller.sample("greeting", "Say hello", 50),
                    caller.roots("client_roots"),
                )?;
                format!("{all:?}").into()
            }
            _ => "Some text.".into(),
        })
    }
}

fn rich_schema() -> Value {
    let text = json!({"type": "string"});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {
            "$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text},
        }},
        "properties": {
            "name": text, "phone": text, "email": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    })
}

fn defaults() -> Value {
    json!({"type": "object", "properties": {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    }})
}

fn enums() -> Value {
    let options = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled =
        [1, 2, 3].map(|n| json!({"const": format!("value{n}"), "title": format!("No. {n}")}));
    json!({"type": "object", "properties": {
        "untitledSingle": options,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["A", "B", "C"]},
        "untitledMulti": {"type": "array", "items": options},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }})
}
