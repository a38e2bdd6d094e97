use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use traitclaw::prelude::*;
use traitclaw::{
    Delta, Model, ModelError, ModelRequest, Part, Reply, ToolCall, ToolResult, ToolSet,
};

use crate::server::{Answer, events};

/// Look up the time of high tide.
#[derive(Tool)]
pub(crate) struct Tides {
    /// The harbour's name
    harbour: String,
    #[tool(state)]
    calls: Arc<AtomicUsize>,
}

#[async_trait]
impl ToolExecute for Tides {
    type Output = String;
    async fn execute(&self) -> Result<String, ToolError> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        Ok(format!("06:12 in {}", self.harbour))
    }
}

pub(crate) fn tides() -> ToolSet {
    StaticRegistry::new().tool(Tides.with(Arc::default())).tools()
}

/// The outcome of a request, and the pieces that came before it.
pub(crate) struct Heard {
    pub(crate) result: Result<Reply, ModelError>,
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    pub(crate) restarts: usize,
}

pub(crate) async fn send(model: &dyn Model, request: &ModelRequest<'_>) -> Heard {
    let (mut text, mut calls, mut restarts) = (String::new(), Vec::new(), 0);
    let mut deltas = |delta: Delta<'_>| match delta {
        Delta::Text(more) => text += more,
        Delta::Call(call) => calls.push(call.clone()),
        Delta::Restart(_) => (text, calls, restarts) = (String::new(), Vec::new(), restarts + 1),
        _ => {}
    };
    let result = model.reply(request, &mut deltas).await;
    Heard { result, text, calls, restarts }
}

pub(crate) fn request(history: &[Message], stream: bool) -> ModelRequest<'_> {
    let mut request = ModelRequest::new(history);
    (request.tools, request.stream) = (Cow::Owned(tides()), stream);
    request
}

pub(crate) async fn ask(model: &dyn Model, stream: bool) -> Heard {
    send(model, &request(&[Message::user("When is high tide?")], stream)).await
}

/// A prompt, the model's turn, and a result for each of its calls.
pub(crate) fn history_with(parts: Vec<Part>) -> Vec<Message> {
    let result = |call| Message::Tool(ToolResult::ok(call, vec!["06:12".into()]));
    let results: Vec<_> = parts.iter().filter_map(Part::as_call).map(result).collect();
    [vec![Message::user("When is high tide?"), Message::Assistant(parts)], results].concat()
}

pub(crate) fn test_data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRAITCLAW_TEST_DATA").expect("TRAITCLAW_TEST_DATA")).join(path)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

pub(crate) const PROTOCOLS: [Protocol; 4] =
    [Protocol::Chat, Protocol::Responses, Protocol::Anthropic, Protocol::Gemini];

impl Protocol {
    pub(crate) fn spec(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat:gpt-5.4",
            Self::Responses => "openai:gpt-5.4",
            Self::Anthropic => "anthropic:claude-sonnet-4-6",
            Self::Gemini => "gemini:gemini-3-flash-preview",
        }
    }

    /// A whole reply that is only text.
    pub(crate) fn says(self, text: &str) -> Answer {
        let body = match self {
            Self::Chat => {
                json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
            }
            Self::Responses => json!({"status": "completed", "output": [
                {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": text}]}]}),
            Self::Anthropic => {
                json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
            }
            Self::Gemini => {
                json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}]})
            }
        };
        Answer::json(200, body)
    }

    /// Reasoning signed `sig-7`, and a call of `tides` that is signed `sig-8` where calls can be.
    pub(crate) fn calls(self, arguments: &str, stream: bool) -> Answer {
        let (whole, streamed) = self.signed_call(arguments);
        if stream { Answer::stream(events(&streamed)) } else { Answer::json(200, whole) }
    }

    /// The reply of [`calls`](Self::calls), whole and as events.
    pub(crate) fn signed_call(self, arguments: &str) -> (Value, Vec<Value>) {
        let object = serde_json::from_str(arguments).unwrap_or(json!({}));
        let pieces = arguments.as_bytes().chunks(16).map(String::from_utf8_lossy);
        match self {
            Self::Chat => {
                let signed =
                    json!([{"type": "reasoning.text", "text": "Hm", "signature": "sig-7"}]);
                let call = |arguments| {
                    json!([{"index": 0, "id": "c1", "extra_content": {"google": {"thought_signature": "sig-8"}},
                    "function": {"name": "tides", "arguments": arguments}}])
                };
                let chunk = |delta| json!({"choices": [{"delta": delta}]});
                let mut events = vec![
                    chunk(
                        json!({"reasoning": "Hm", "reasoning_details": [{"type": "reasoning.text", "text": "Hm"}]}),
                    ),
                    chunk(
                        json!({"reasoning_details": [{"type": "reasoning.text", "signature": "sig-7"}]}),
                    ),
                    chunk(json!({"tool_calls": call("")})),
                ];
                events.extend(pieces.map(|p| {
                    chunk(json!({"tool_calls": [{"index": 0, "function": {"arguments": p}}]}))
                }));
                events.push(json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}));
                let message = json!({"reasoning": "Hm", "reasoning_details": signed, "tool_calls": call(arguments)});
                (json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}), events)
            }
            Self::Responses => {
                let output = [
                    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sig-7"}),
                    json!({"type": "function_call", "id": "sig-8", "call_id": "c1", "name": "tides", "arguments": arguments}),
                ];
                let done = |at: usize| json!({"type": "response.output_item.done", "output_index": at, "item": output[at]});
                let mut events = vec![done(0)];
                events.extend(pieces.map(
                    |p| json!({"type": "response.function_call_arguments.delta", "delta": p}),
                ));
                events.extend([
                    done(1),
                    json!({"type": "response.completed", "response": {"output": []}}),
                ]);
                (json!({"status": "completed", "output": output}), events)
            }
            Self::Anthropic => {
                let start = |at, block| json!({"type": "content_block_start", "index": at, "content_block": block});
                let delta =
                    |at, delta| json!({"type": "content_block_delta", "index": at, "delta": delta});
                let stop = |at| json!({"type": "content_block_stop", "index": at});
                let redacted = json!({"type": "redacted_thinking", "data": "sig-8"});
                let call = |input| json!({"type": "tool_use", "id": "c1", "name": "tides", "input": input});
                let mut events = vec![
                    start(0, json!({"type": "thinking", "thinking": ""})),
                    delta(0, json!({"type": "thinking_delta", "thinking": "Hm"})),
                    delta(0, json!({"type": "signature_delta", "signature": "sig-7"})),
                    stop(0),
                    start(1, redacted.clone()),
                    stop(1),
                    start(2, call(json!({}))),
                ];
                events.extend(
                    pieces
                        .map(|p| delta(2, json!({"type": "input_json_delta", "partial_json": p}))),
                );
                events.extend([
                    stop(2),
                    json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
                ]);
                events.push(json!({"type": "message_stop"}));
                let thinking = json!({"type": "thinking", "thinking": "Hm", "signature": "sig-7"});
                (
                    json!({"content": [thinking, redacted, call(object)], "stop_reason": "tool_use"}),
                    events,
                )
            }
            Self::Gemini => {
                let thought = json!({"text": "Hm", "thought": true, "thoughtSignature": "sig-7"});
                let call = json!({"functionCall": {"name": "tides", "args": object}, "thoughtSignature": "sig-8"});
                let chunk = |parts, end: Option<&str>| json!({"candidates": [{"content": {"parts": parts}, "finishReason": end}]});
                let events = vec![
                    chunk(json!([thought]), None),
                    chunk(json!([call]), None),
                    chunk(json!([]), Some("STOP")),
                ];
                (chunk(json!([thought, call]), Some("STOP")), events)
            }
        }
    }
}

pub(crate) const OBAN: &str = r#"{"harbour":"Oban"}"#;

/// Runs one of this binary's tests with an environment of its own.
pub(crate) async fn run_with(test: &str, variables: &[(&str, &str)]) {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test]).env_clear().envs(variables.iter().copied());
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
