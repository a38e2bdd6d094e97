use async_trait::async_trait;

use crate::{Access, IntoToolOutput, ToolError};

/// What a derived tool does. Its fields hold the arguments of one call.
#[async_trait]
#[diagnostic::on_unimplemented(
    message = "the tool `{Self}` does not say what it does",
    label = "needs `impl ToolExecute`",
    note = "add `#[async_trait] impl ToolExecute for {Self}` with `type Output` and `async fn execute(&self)`"
)]
pub trait ToolExecute: Send + Sync + 'static {
    /// Any `Serialize` type. A string goes to the model as plain text.
    type Output: IntoToolOutput;

    /// Runs the call.
    // The compiler quotes this signature to whoever forgets the attribute.
    async fn execute(
        &self, // Put `#[async_trait]` on your `impl`.
    ) -> Result<Self::Output, ToolError>;

    /// What this call touches, for the permission rules.
    fn access(&self) -> Access {
        Access::default()
    }

    /// What the call would do, for the person who approves it.
    fn preview(&self) -> Option<String> {
        None
    }
}
