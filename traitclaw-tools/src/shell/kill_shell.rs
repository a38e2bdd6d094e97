use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::jobs::{Jobs, report};

/// Stop a background job and all that it started, and return the rest of its output.
#[derive(Tool)]
#[tool(name = "KillShell", permission = "read-only", idempotent)]
pub(crate) struct KillShell {
    /// The id that starting it returned
    shell_id: String,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for KillShell {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let job = Jobs::of(self.cx.conversation()).get(&self.shell_id)?;
        job.stop().await;
        Ok(report(&*job))
    }
}
