use std::time::Duration;

use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use crate::orchestration::Tasks;
use crate::shell::Background;

/// Return the status of a background task or command, and its report or its new output.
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
        let (conversation, id) = (self.cx.conversation(), self.task_id.trim());
        if id.starts_with("task") {
            let task = Tasks::of(conversation).get(id)?;
            task.revive(&self.cx)?;
            self.wait_for(task.finished()).await;
            return Ok(task.report());
        }
        let command = Background::of(conversation).get(id)?;
        self.wait_for(command.finished()).await;
        Ok(command.report())
    }
}

impl TaskOutput {
    async fn wait_for(&self, end: impl Future<Output = ()>) {
        if self.block != Some(false) {
            let most = Duration::from_millis(self.timeout.unwrap_or(30_000));
            // That it is still running is an answer too.
            let _ = tokio::time::timeout(most, end).await;
        }
    }
}
