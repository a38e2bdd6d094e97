use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::follow::finish;
use super::judge::Shell;
use super::launch::{Isolation, Launch, check_text, timeout_or_default};
use crate::Workspace;

const PROGRAM: &str = if cfg!(windows) { "powershell" } else { "pwsh" };

/// Run a PowerShell command and return its output. Each command starts afresh in the workspace
/// folder, in the same sandbox as Bash.
#[derive(Tool)]
#[tool(name = "PowerShell", permission = "full-access", timeout = 610)]
pub(crate) struct PowerShell {
    /// The command
    command: String,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for PowerShell {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        check_text("command", &self.command)?;
        let (workspace, cx) = (&self.workspace, &self.cx);
        let isolation = Isolation::choose(workspace, false);
        let sandbox = isolation.prepare(workspace, cx).await?;
        let options = ["-NoLogo", "-NoProfile", "-NonInteractive", "-Command", &self.command];
        let mut launch = Launch::new(PROGRAM, options);
        launch.variables.push(("POWERSHELL_TELEMETRY_OPTOUT".into(), Some("1".into())));
        if let Some(sandbox) = &sandbox {
            // It does not start unless it can make its folders.
            for name in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
                launch.variables.push((name.into(), Some(sandbox.temp().into())));
            }
        }
        let process = launch.start(sandbox, workspace, cx).await?;
        finish(process, timeout_or_default(None), cx).await
    }

    fn access(&self) -> Access {
        let isolation = Isolation::choose(&self.workspace, false);
        Shell::PowerShell.access(&self.command, &isolation, &self.workspace, &self.cx)
    }

    fn preview(&self) -> Option<String> {
        Some(Isolation::choose(&self.workspace, false).preview(&self.command))
    }
}
