use std::time::Duration;

use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::jobs::report;
use crate::orchestration::job_to_read;

/// Return a background job's status, and its output since the last time.
#[derive(Tool)]
// Not `read_only`: reading uses the output up, so a call must not start early or be repeated.
#[tool(name = "TaskOutput", permission = "read-only", concurrent, timeout = 610)]
pub(crate) struct TaskOutput {
    /// The id that starting it returned
    task_id: String,
    /// Wait for it to end first. Default: true
    block: Option<bool>,
    /// The longest wait in milliseconds. Default: 30000
    #[schemars(range(max = 600000))]
    timeout: Option<u64>,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for TaskOutput {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let job = job_to_read(&self.cx, &self.task_id)?;
        if self.block != Some(false) {
            let most = Duration::from_millis(self.timeout.unwrap_or(30_000));
            // A job that is still running is an answer too.
            let _ = tokio::time::timeout(most, job.finished()).await;
        }
        Ok(report(&*job))
    }
}
