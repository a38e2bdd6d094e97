//! Tasks as background jobs, and the tools that list and stop jobs.

use std::sync::Arc;

use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::record::{Handle, State, Tasks};
use crate::orchestration::lines_or;
use crate::shell::{Job, JobStatus, Jobs, report};

#[async_trait]
impl Job for Handle {
    // A report can be read again, since its first reading may have been cleared from the history.
    fn take_output(&self) -> String {
        if self.is_running() { String::new() } else { self.progress().report }
    }

    fn status(&self) -> JobStatus {
        if self.is_running() {
            return JobStatus::Running;
        }
        match self.progress().state {
            State::Completed => JobStatus::Completed,
            State::Stopped => JobStatus::Stopped,
            State::Unfinished | State::Waiting(_) | State::Failed => {
                JobStatus::Paused(self.to_string())
            }
        }
    }

    async fn finished(&self) {
        if let Some(running) = self.running() {
            running.ended.cancelled().await;
        }
    }

    async fn stop(&self) {
        self.halt().await;
    }
}

impl Handle {
    /// Sets it going again if it was cut short only because its parent stopped or crashed.
    pub(crate) fn revive(&self, cx: &ToolContext) -> Result<(), ToolError> {
        let is_cut_short = !self.is_running() && self.progress().state == State::Unfinished;
        if is_cut_short && self.tasks.is_supervised() { self.start(cx) } else { Ok(()) }
    }
}

/// The task or command `id`.
pub(crate) fn job_to_stop(cx: &ToolContext, id: &str) -> Result<Arc<dyn Job>, ToolError> {
    match Tasks::of(cx.conversation()).get(id) {
        Ok(task) => Ok(Arc::new(task)),
        Err(unknown) if id.trim().starts_with("task") => Err(unknown.into()),
        Err(_) => Ok(Jobs::of(cx.conversation()).get(id)?),
    }
}

/// The same, with an interrupted task set going again.
pub(crate) fn job_to_read(cx: &ToolContext, id: &str) -> Result<Arc<dyn Job>, ToolError> {
    Tasks::of(cx.conversation()).get(id).map_or(Ok(()), |task| task.revive(cx))?;
    job_to_stop(cx, id)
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
        let commands = Jobs::of(self.cx.conversation()).statuses();
        lines.extend(commands.into_iter().map(|(id, status)| format!("{id}: {status}")));
        Ok(lines_or(lines, "There are no tasks."))
    }
}

/// Stop a background task or command, and return its work so far. A task can be resumed later.
#[derive(Tool)]
#[tool(name = "TaskStop", permission = "read-only", idempotent)]
pub(crate) struct TaskStop {
    /// The id that starting it returned
    task_id: String,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for TaskStop {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let job = job_to_stop(&self.cx, &self.task_id)?;
        job.stop().await;
        Ok(report(&*job))
    }
}
