//! Hooks made of one closure.

use traitclaw_core::{
    Hook, ModelRequest, Prompt, Refusal, Reply, ToolCall, ToolResult, Values, async_trait,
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
    /// Adds a closure as [`Hook::before_prompt`].
    before_prompt(prompt: &mut Prompt), reviews_replies = false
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
