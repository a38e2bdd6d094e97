//! Puts content into spans, in the shapes of OpenTelemetry's GenAI conventions.

use serde_json::{Value, json};
use tracing::Span;
use traitclaw_core::{
    Content, Hook, Message, ModelRequest, Part, PartKind, Refusal, Reply, ToolCall, ToolResult,
    Values, async_trait,
};

use super::spans::finish_reason;
use crate::AgentBuilder;

impl AgentBuilder {
    /// Puts prompts, replies, arguments and results into the tracing spans, which otherwise hold none.
    pub fn trace_content(self) -> Self {
        self.hook(TraceContent)
    }
}

struct TraceContent;

#[async_trait]
impl Hook for TraceContent {
    async fn before_model(
        &self,
        request: &mut ModelRequest<'_>,
        _: &Values,
    ) -> Result<(), Refusal> {
        record("gen_ai.system_instructions", || json!([text(&request.instructions)]));
        record("gen_ai.input.messages", || request.messages.iter().map(message).collect());
        Ok(())
    }

    async fn after_model(&self, reply: &mut Reply, _: &Values) -> Result<(), Refusal> {
        record(
            "gen_ai.output.messages",
            || json!([{"role": "assistant", "parts": parts(&reply.parts), "finish_reason": finish_reason(reply)}]),
        );
        Ok(())
    }

    async fn after_tool(
        &self,
        call: &ToolCall,
        result: &mut ToolResult,
        _: &Values,
    ) -> Result<(), Refusal> {
        Span::current()
            .record("gen_ai.tool.call.arguments", &call.arguments)
            .record("gen_ai.tool.call.result", &*result.text());
        Ok(())
    }

    fn reviews_replies(&self) -> bool {
        false
    }
}

fn record(field: &str, value: impl FnOnce() -> Value) {
    let span = Span::current();
    if span.has_field(field) {
        span.record(field, value().to_string());
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(pieces) => {
            json!({"role": "user", "parts": Value::from_iter(pieces.iter().map(content))})
        }
        Message::Assistant(said) => json!({"role": "assistant", "parts": parts(said)}),
        Message::Tool(result) => {
            let response = json!({"type": "tool_call_response", "id": result.call_id, "response": result.text()});
            json!({"role": "tool", "parts": [response]})
        }
    }
}

fn content(content: &Content) -> Value {
    match content.as_media() {
        // Its bytes would be sent again with every request, and collectors refuse spans that large.
        Some(media) => {
            json!({"type": "media", "mime_type": media.media_type(), "size": media.size()})
        }
        None => text(content.as_text().unwrap_or_default()),
    }
}

fn parts(parts: &[Part]) -> Value {
    let part = |part: &Part| match &part.kind {
        PartKind::Text(said) | PartKind::Refusal(said) => Some(text(said)),
        PartKind::Reasoning(thought) => Some(json!({"type": "reasoning", "content": thought})),
        PartKind::Call(ToolCall { id, name, arguments }) => {
            let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            Some(json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments}))
        }
        _ => None,
    };
    parts.iter().filter_map(part).collect()
}

fn text(text: &str) -> Value {
    json!({"type": "text", "content": text})
}
