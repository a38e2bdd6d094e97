//! Following and stopping tasks.

use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::record::{Handle, State, Tasks};
use crate::call::lines_or;
use crate::shell::{Background, with_status};

impl Handle {
    /// What it last said. This can be read again, since the history may have been cleared of it.
    pub(crate) fn output(&self) -> String {
        if self.is_running() { String::new() } else { self.progress().report }
    }

    /// Its output and its status, for the model.
    pub(crate) fn report(&self) -> String {
        let status = self.to_string();
        with_status(&self.output(), &status)
    }

    pub(crate) async fn finished(&self) {
        if let Some(running) = self.running() {
            running.ended.cancelled().await;
        }
    }

    /// Sets it going again if it was cut short only because its parent stopped or crashed.
    pub(crate) fn revive(&self, cx: &ToolContext) -> Result<(), ToolError> {
        let is_cut_short = !self.is_running() && self.progress().state == State::Unfinished;
        if is_cut_short && self.tasks.is_supervised() { self.start(cx) } else { Ok(()) }
    }
}

/// List this conversation's sub-agent tasks and background commands, and how each stands.
#[derive(Tool)]
#[tool(name = "TaskList", permission = "read-only", idempotent)]
pub(crate) struct TaskList {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for TaskList {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let mut lines = Vec::new();
        for task in Tasks::of(self.cx.conversation()).all()? {
            let brief = task.brief()?;
            lines.push(format!(
                "{} ({}, {}): {task}",
                task.id(),
                brief.sub_agent,
                brief.description
            ));
        }
        lines.extend(Background::of(self.cx.conversation()).list());
        Ok(lines_or(lines, "There are no tasks."))
    }
}

/// Stop a sub-agent's background task, and return its work so far. It can be resumed later.
#[derive(Tool)]
#[tool(name = "TaskStop", permission = "read-only", idempotent)]
pub(crate) struct TaskStop {
    /// The id that Task or Team returned
    task_id: String,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for TaskStop {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let found = Tasks::of(self.cx.conversation()).get(&self.task_id);
        let task = found.map_err(|error| format!("{error} KillShell stops a command."))?;
        task.halt().await;
        Ok(task.report())
    }
}
