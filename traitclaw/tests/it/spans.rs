//! Spans by OpenTelemetry's GenAI conventions.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::instrument::WithSubscriber;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::{AgentBuilder, ModelError, ModelErrorKind};

use crate::support::*;

/// The fields of every span and event, in the order that they began. A span's `parent` is its place.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<Value>>>);

struct Fields<'a>(&'a mut Value);

impl Visit for Fields<'_> {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0[field.name()] = value.into();
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0[field.name()] = value.into();
    }

    /// Text that is JSON is kept as what it says.
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0[field.name()] = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, S>) {
        let (span, mut all) = (cx.span(id).unwrap(), self.0.lock().unwrap());
        let parent = span.parent().and_then(|parent| parent.extensions().get::<usize>().copied());
        let mut fields = json!({"parent": parent});
        attributes.record(&mut Fields(&mut fields));
        span.extensions_mut().insert(all.len());
        all.push(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, cx: Context<'_, S>) {
        let place = *cx.span(id).unwrap().extensions().get::<usize>().unwrap();
        values.record(&mut Fields(&mut self.0.lock().unwrap()[place]));
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut fields = json!({});
        event.record(&mut Fields(&mut fields));
        self.0.lock().unwrap().push(fields);
    }
}

/// What a run records, in which every text is `private`.
async fn trace(finish: impl FnOnce(AgentBuilder) -> AgentBuilder) -> Vec<Value> {
    let model = ScriptedModel::new()
        .with_info(|info| info.provider = "gemini".into())
        .calls_all([
            ("read", json!({"say": "private result"})),
            ("read", json!({"fail": "private error"})),
        ])
        .calls("below", json!({"prompt": "private task"}))
        .fails(ModelError::new(ModelErrorKind::Quota, "private refusal"));
    let below = agent_on(&ScriptedModel::new().says("private answer")).build().unwrap();
    let agent = agent_on(&model)
        .name("clerk")
        .instructions("private instructions")
        .temperature(0.5)
        .max_output_tokens(99)
        .tool(Log::default().reader("read"))
        .tool(below.as_tool("below", "Works."));
    let recorder = Recorder::default();
    // With only one subscriber, `tracing` lets another test's thread decide that a span is off.
    let _second = Dispatch::new(tracing_subscriber::registry());
    let subscriber = tracing_subscriber::registry().with(recorder.clone());
    finish(agent)
        .build()
        .unwrap()
        .run("private prompt")
        .with_subscriber(subscriber)
        .await
        .unwrap_err();
    recorder.0.lock().unwrap().clone()
}

#[track_caller]
fn assert_has(span: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&span[name], value, "{name} of {span:#}");
    }
}

#[tokio::test]
async fn spans_follow_the_conventions_and_hold_no_content() {
    let spans = trace(|agent| agent).await;
    assert!(!json!(spans).to_string().contains("private"), "{spans:#?}");
    let tree: Vec<_> =
        spans.iter().map(|span| json!([span["otel.name"], span["parent"]])).collect();
    let expected = json!([
        ["invoke_agent clerk", null],
        ["chat script", 0],
        ["execute_tool read", 0],
        ["execute_tool read", 0],
        ["chat script", 0],
        ["execute_tool below", 0],
        ["invoke_agent", 5],
        ["chat script", 6],
        ["chat script", 0],
    ]);
    assert_eq!(json!(tree), expected);

    assert!(spans[0]["gen_ai.conversation.id"].is_string());
    assert_has(
        &spans[0],
        json!({
            "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "clerk",
            "gen_ai.provider.name": "gcp.gemini", "gen_ai.usage.input_tokens": 30,
            "otel.status_code": "ERROR", "error.type": "ModelFailed",
        }),
    );
    assert_has(
        &spans[1],
        json!({
            "gen_ai.operation.name": "chat", "otel.kind": "client", "gen_ai.provider.name": "gcp.gemini",
            "gen_ai.conversation.id": spans[0]["gen_ai.conversation.id"],
            "gen_ai.request.model": "script", "gen_ai.request.temperature": 0.5, "gen_ai.request.max_tokens": 99,
            "gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5,
            "gen_ai.usage.cache_read.input_tokens": 0,
            "gen_ai.response.finish_reasons": ["tool_call"], "error.type": null,
        }),
    );
    assert_has(
        &spans[2],
        json!({
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read", "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": "call_0_0", "error.type": null,
        }),
    );
    assert_has(&spans[3], json!({"otel.status_code": "ERROR", "error.type": "Error"}));
    assert_has(&spans[7], json!({"gen_ai.response.finish_reasons": ["stop"]}));
    assert_has(&spans[8], json!({"otel.status_code": "ERROR", "error.type": "Quota"}));
}

#[tokio::test]
async fn content_that_is_asked_for_has_the_shape_of_the_conventions() {
    let spans = trace(AgentBuilder::trace_content).await;
    let text = |text| json!([{"type": "text", "content": text}]);
    assert_has(
        &spans[1],
        json!({
            "gen_ai.system_instructions": text("private instructions"),
            "gen_ai.input.messages": [{"role": "user", "parts": text("private prompt")}],
        }),
    );
    assert_has(
        &spans[2],
        json!({
            "gen_ai.tool.call.arguments": {"say": "private result"}, "gen_ai.tool.call.result": "private result",
        }),
    );
    let sent = &spans[4]["gen_ai.input.messages"];
    let call = json!({"type": "tool_call", "id": "call_0_0", "name": "read", "arguments": {"say": "private result"}});
    assert_eq!((&sent[1]["role"], &sent[1]["parts"][0]), (&json!("assistant"), &call));
    let response =
        json!({"type": "tool_call_response", "id": "call_0_0", "response": "private result"});
    assert_eq!(sent[2], json!({"role": "tool", "parts": [response]}));
    assert_has(
        &spans[7],
        json!({
            "gen_ai.output.messages": [{"role": "assistant", "parts": text("private answer"), "finish_reason": "stop"}],
        }),
    );
}

#[tokio::test]
async fn a_missing_value_is_traced_as_an_error() {
    struct User;
    let needy =
        traitclaw::FnTool::new("needy", "Works.", json!({}), |_, cx: ToolContext| async move {
            cx.value::<User>()?;
            Ok("Done.")
        });
    let agent = agent_on(&ScriptedModel::new()).tool(needy);
    let hooked = agent.clone().before_tool(|_, values| Ok(values.get::<User>().map(drop)?));
    for agent in [agent, hooked] {
        let recorder = Recorder::default();
        let _second = Dispatch::new(tracing_subscriber::registry());
        let subscriber = tracing_subscriber::registry().with(recorder.clone());
        let agent = agent.build().unwrap();
        assert!(agent.call_tool("needy", "{}").with_subscriber(subscriber).await.is_error());
        let traced = recorder.0.lock().unwrap().pop().unwrap();
        assert!(traced["tool"] == "needy" && traced["error"].to_string().contains("::User`"));
    }
}
