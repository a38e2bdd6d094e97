use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::Background;

/// Stop a background command and all that it started, and return the rest of its output.
#[derive(Tool)]
#[tool(name = "KillShell", permission = "read-only", idempotent)]
pub(crate) struct KillShell {
    /// The id that Bash returned
    shell_id: String,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for KillShell {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let found = Background::of(self.cx.conversation()).get(&self.shell_id);
        let command =
            found.map_err(|error| format!("{error} TaskStop stops a sub-agent's task."))?;
        command.stop().await;
        Ok(command.report())
    }
}
