use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::jobs::report;
use crate::orchestration::job_to_stop;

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
        let job = job_to_stop(&self.cx, &self.shell_id)?;
        job.stop().await;
        Ok(report(&*job))
    }
}
