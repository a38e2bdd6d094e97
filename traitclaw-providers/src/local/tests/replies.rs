use std::time::Duration;

use serde_json::{Value, json};
use traitclaw_core::{
    Content, Delta, Effort, Finish, Message, Model, ModelErrorKind, OutputSchema, Prompt,
    RegisteredTool, ToolChoice,
};

use super::tiny::{BARE, PLAIN, TAGGED, Tiny, WINDOW};
use super::{ask, greet, object, offering, request, tool};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "only decoded")]
struct Paint {
    colour: Colour,
    coats: u8,
    label: String,
}

#[derive(serde::Deserialize)]
enum Colour {
    Red,
    Blue,
}

fn paint_schema() -> Value {
    let mut schema = object(json!({
        "colour": {"$ref": "#/$defs/Colour"},
        "coats": {"type": "integer", "format": "uint8"},
        "label": {"type": "string", "maxLength": 4},
    }));
    schema["$defs"] = json!({"Colour": {"enum": ["Red", "Blue"]}});
    schema
}

fn tools() -> [RegisteredTool; 2] {
    [tool("rest", "Rests", object(json!({}))), tool("paint", "Paints", paint_schema())]
}

#[tokio::test]
async fn even_a_random_model_writes_calls_that_decode() {
    for template in [PLAIN, TAGGED, BARE] {
        let (model, _folder) = Tiny { template, ..Tiny::LLAMA }.model();
        let messages = [Message::user("Paint")];
        let mut request = offering(&messages, tools());
        (request.tool_choice, request.stream) = (ToolChoice::Tool("paint".into()), true);
        for seed in 0..3 {
            let settings = request.settings.to_mut();
            (settings.temperature, settings.seed) = (Some(1.0), Some(seed));
            settings.max_output_tokens = Some(if template == PLAIN { 1500 } else { 120 });
            let mut announced = Vec::new();
            let mut listen = |delta: Delta<'_>| {
                if let Delta::Call(call) = delta {
                    announced.push(call.clone());
                }
            };
            let reply = model.reply(&request, &mut listen).await.unwrap();
            assert!(!announced.is_empty() && reply.calls().eq(&announced), "{reply:?}");
            for call in reply.calls() {
                assert_eq!(call.name, "paint");
                serde_json::from_str::<Paint>(&call.arguments).unwrap();
            }
        }
    }
}

#[tokio::test]
async fn a_schema_that_cannot_be_compiled_spares_the_other_tools() {
    let (model, _folder) = Tiny { template: BARE, ..Tiny::LLAMA }.model();
    let messages = [Message::user("Go")];
    let odd = tool("odd", "", object(json!({"a": {"$ref": "#/nowhere"}})));
    let mut request = offering(&messages, tools().into_iter().chain([odd]));
    request.tool_choice = ToolChoice::Required;
    assert_eq!(ask(&model, &request).await.unwrap().calls().count(), 1);
}

#[tokio::test]
async fn a_call_that_is_cut_off_is_not_made() {
    let (model, _folder) = Tiny::LLAMA.model();
    let messages = [Message::user("Paint")];
    let mut request = offering(&messages, tools());
    request.tool_choice = ToolChoice::Required;
    request.settings.to_mut().max_output_tokens = Some(20);
    let reply = ask(&model, &request).await.unwrap();
    assert_eq!(
        (reply.finish, reply.parts.len(), reply.usage.output_tokens),
        (Finish::CutOff, 0, 20)
    );
}

#[tokio::test]
async fn an_answer_fits_the_output_schema() {
    let (model, _folder) = Tiny::LLAMA.model();
    let messages = [Message::user("Paint")];
    let mut request = offering(&messages, tools());
    request.tool_choice = ToolChoice::None;
    request.settings.to_mut().output_schema =
        Some(OutputSchema::new("paint", paint_schema().to_string()));
    let reply = ask(&model, &request).await.unwrap();
    assert_eq!(reply.finish, Finish::Complete);
    serde_json::from_str::<Paint>(&reply.text()).unwrap();
}

#[tokio::test]
async fn the_cache_is_used_and_changes_no_reply() {
    let (model, _folder) = Tiny::LLAMA.model();
    let mut messages = vec![Message::user("la ".repeat(70))];
    let first = ask(&model, &request(&messages)).await.unwrap();
    messages.extend([Message::assistant("Another answer"), Message::user("so ".repeat(90))]);
    let second = ask(&model, &request(&messages)).await.unwrap();
    assert_eq!(
        (first.usage.cached_tokens, second.usage.cached_tokens),
        (0, first.usage.input_tokens)
    );

    let (fresh, _folder) = Tiny::LLAMA.model();
    assert_eq!(second.parts, ask(&fresh, &request(&messages)).await.unwrap().parts);
    assert_eq!(first.parts, ask(&model, &request(&messages[..1])).await.unwrap().parts);
}

#[tokio::test]
async fn stop_sequences_and_seeds_are_honoured() {
    let (model, _folder) = Tiny::LLAMA.model();
    let messages = [Message::user("Hello")];
    let mut request = request(&messages);
    let mut sample = async |seed, stops: Vec<String>| {
        let settings = request.settings.to_mut();
        (settings.temperature, settings.seed, settings.stop_sequences) =
            (Some(0.2), Some(seed), stops);
        ask(&model, &request).await.unwrap()
    };
    let whole = sample(1, vec![]).await.text().into_owned();
    assert_ne!(sample(2, vec![]).await.text(), whole);
    let stopped = sample(1, vec![whole[6..10].into()]).await;
    assert_eq!((stopped.text().as_ref(), stopped.finish), (&whole[..6], Finish::Complete));
}

#[tokio::test]
async fn the_window_bounds_prompt_and_reply() {
    let (model, _folder) = Tiny::LLAMA.model();
    for length in [WINDOW as usize, 1 << 20] {
        let error = ask(&model, &request(&[Message::user("x".repeat(length))])).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::ContextTooLong);
    }
    let reply = greet(&model.context_window(35)).await.unwrap();
    assert_eq!((reply.finish, reply.usage.total_tokens()), (Finish::CutOff, 35));
}

#[tokio::test]
async fn dropping_the_future_ends_the_work() {
    let (model, _folder) = Tiny::LLAMA.model();
    model.load().await.unwrap();
    let messages = [Message::user("x".repeat(WINDOW as usize - 50))];
    let long = request(&messages);
    tokio::time::timeout(Duration::ZERO, ask(&model, &long)).await.unwrap_err();
    let usage = ask(&model, &long).await.unwrap().usage;
    assert!(usage.cached_tokens < usage.input_tokens - 1, "the dropped prompt was read to its end");
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused() {
    let (model, _folder) = Tiny::LLAMA.model();
    let image = [Message::user(Prompt::new("See").with(Content::image("image/png", [0])))];
    let text = [Message::user("Think")];
    let [mut reasoning, mut missing_tool, mut cold] = [(); 3].map(|()| request(&text));
    reasoning.settings.to_mut().reasoning = Some(Effort::High);
    missing_tool.tool_choice = ToolChoice::Tool("absent".into());
    cold.settings.to_mut().temperature = Some(-1.0);
    for (request, kind) in [
        (request(&image), ModelErrorKind::Unsupported),
        (reasoning, ModelErrorKind::Unsupported),
        (missing_tool, ModelErrorKind::BadRequest),
        (cold, ModelErrorKind::BadRequest),
    ] {
        assert_eq!(ask(&model, &request).await.unwrap_err().kind, kind);
    }
}
