use std::sync::Arc;
use std::time::Duration;

use traitclaw_core::internal::text;
use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::Background;
use super::follow::finish;
use super::judge::Shell;
use super::launch::{Isolation, Launch, check_text, timeout_or_default};
use super::process::Process;
use super::warden::Duty;
use crate::Workspace;

/// Run a bash command and return its output. Each command starts afresh in the workspace folder,
/// with no input, and whatever it leaves running is ended. It runs in a sandbox: no network, and
/// writes only in the workspace and `$TMPDIR`.
#[derive(Tool)]
// The gate's timeout is past the longest that a call can ask for.
#[tool(name = "Bash", permission = "full-access", timeout = 610)]
pub(crate) struct Bash {
    /// The command
    command: String,
    /// Milliseconds after which it is stopped. Default: 120000, or never in the background
    #[schemars(range(min = 1, max = 600000))]
    timeout: Option<u64>,
    /// Return an id at once, for TaskOutput and KillShell. Use this for servers and long work
    run_in_background: Option<bool>,
    /// Ask the user to run it outside the sandbox. Only after the sandbox has made it fail
    #[serde(rename = "dangerouslyDisableSandbox")]
    disable_sandbox: Option<bool>,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

impl Bash {
    fn isolation(&self) -> Isolation {
        Isolation::choose(&self.workspace, self.disable_sandbox == Some(true))
    }

    async fn start(&self, isolation: &Isolation, duty: Duty) -> Result<Process, ToolError> {
        let sandbox = isolation.prepare(&self.workspace, &self.cx).await?;
        let mut launch = Launch::new("bash", ["--noprofile", "--norc", "-c", "--", &self.command]);
        launch.duty = duty;
        launch.title = (duty == Duty::Background).then(|| text::excerpt(&self.command, 80).into());
        launch.start(sandbox, &self.workspace, &self.cx).await
    }

    async fn start_in_background(&self, isolation: &Isolation) -> Result<String, ToolError> {
        let background = Background::of(self.cx.conversation());
        background.check_room()?;
        let process = Arc::new(self.start(isolation, Duty::Background).await?);
        if let Some(timeout) = self.timeout {
            let process = Arc::downgrade(&process);
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_millis(timeout)).await;
                if let Some(process) = process.upgrade() {
                    process.stop().await;
                }
            });
        }
        let id = background.add(process);
        Ok(format!("Running in the background as {id}. Read its output with TaskOutput."))
    }
}

#[async_trait]
impl ToolExecute for Bash {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        check_text("command", &self.command)?;
        let isolation = self.isolation();
        if self.run_in_background == Some(true) {
            return self.start_in_background(&isolation).await;
        }
        let process = self.start(&isolation, Duty::InCall).await?;
        finish(process, timeout_or_default(self.timeout), &self.cx).await
    }

    fn access(&self) -> Access {
        Shell::Bash.access(&self.command, &self.isolation(), &self.workspace, &self.cx)
    }

    fn preview(&self) -> Option<String> {
        Some(self.isolation().preview(&self.command))
    }
}
