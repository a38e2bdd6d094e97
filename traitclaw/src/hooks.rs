//! Hooks made of one closure, and the hook that puts content into traces.

use tracing::Span;
use traitclaw_core::{
    Hook, ModelRequest, Refusal, Reply, ToolCall, ToolResult, Values, async_trait,
};

use crate::AgentBuilder;

type Verdict = Result<(), Refusal>;

/// Defines a builder method that wraps a closure as a hook with that one method.
macro_rules! closure_hook {
    ($(#[$doc:meta])* $method:ident($($argument:ident: $kind:ty),*), reviews_replies = $reviews:literal) => {
        impl AgentBuilder {
            $(#[$doc])*
            pub fn $method(self, hook: impl Fn($($kind,)* &Values) -> Verdict + Send + Sync + 'static) -> Self {
                struct Closure<F>(F);

                #[async_trait]
                impl<F: Fn($($kind,)* &Values) -> Verdict + Send + Sync + 'static> Hook for Closure<F> {
                    async fn $method(&self, $($argument: $kind,)* values: &Values) -> Verdict {
                        (self.0)($($argument,)* values)
                    }

                    fn reviews_replies(&self) -> bool {
                        $reviews
                    }
                }

                self.hook(Closure(hook))
            }
        }
    };
}

closure_hook! {
    /// Adds a closure as [`Hook::before_model`].
    before_model(request: &mut ModelRequest<'_>), reviews_replies = false
}
closure_hook! {
    /// Adds a closure as [`Hook::after_model`]. Text is then held back until the reply has passed.
    after_model(reply: &mut Reply), reviews_replies = true
}
closure_hook! {
    /// Adds a closure as [`Hook::before_tool`].
    before_tool(call: &mut ToolCall), reviews_replies = false
}
closure_hook! {
    /// Adds a closure as [`Hook::after_tool`].
    after_tool(call: &ToolCall, result: &mut ToolResult), reviews_replies = false
}

impl AgentBuilder {
    /// Puts prompts, replies, arguments and results into the tracing spans, which otherwise hold none.
    pub fn trace_content(self) -> Self {
        self.hook(TraceContent)
    }
}

struct TraceContent;

fn record_json(field: &str, value: &impl serde::Serialize) {
    let span = Span::current();
    if span.has_field(field) {
        span.record(field, serde_json::to_string(value).unwrap_or_default());
    }
}

#[async_trait]
impl Hook for TraceContent {
    async fn before_model(&self, request: &mut ModelRequest<'_>, _: &Values) -> Verdict {
        Span::current().record("gen_ai.system_instructions", &*request.instructions);
        record_json("gen_ai.input.messages", &request.messages);
        Ok(())
    }

    async fn after_model(&self, reply: &mut Reply, _: &Values) -> Verdict {
        record_json("gen_ai.output.messages", &reply.parts);
        Ok(())
    }

    async fn after_tool(&self, call: &ToolCall, result: &mut ToolResult, _: &Values) -> Verdict {
        Span::current()
            .record("gen_ai.tool.call.arguments", &call.arguments)
            .record("gen_ai.tool.call.result", &*result.text());
        Ok(())
    }

    fn reviews_replies(&self) -> bool {
        false
    }
}
