//! The values of the fields that the model does not send. Each has a trait or a function of its
//! own, so that a mistake is reported in its own words and at the user's tokens.

use crate::ToolContext;

/// What each call can be given a copy of.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's state",
    label = "needs `Clone`",
    note = "each call gets a clone of the state; share one value with `Arc<{Self}>`"
)]
pub trait State: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> State for T {}

/// One call's copy of a piece of state.
pub fn share<T: State>(state: &T) -> T {
    state.clone()
}

/// Calls the function of a `#[serde(default = "...")]`, so that a mismatch is blamed on it.
pub fn default_from<T>(function: impl FnOnce() -> T) -> T {
    function()
}

/// The type of a `#[tool(context)]` field.
#[diagnostic::on_unimplemented(
    message = "a `#[tool(context)]` field is a `ToolContext`, not a `{Self}`",
    label = "expected `ToolContext`",
    note = "for a value that your program supplies, use `#[tool(state)]`"
)]
pub trait Context: From<ToolContext> {}

#[diagnostic::do_not_recommend]
impl Context for ToolContext {}

/// One call's copy of the context.
pub fn context<T: Context>(cx: &ToolContext) -> T {
    cx.clone().into()
}
