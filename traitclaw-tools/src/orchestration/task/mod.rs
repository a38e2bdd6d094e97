//! Sub-agents that the model starts itself.

mod manage;
mod record;
mod work;

use std::sync::Arc;
use std::time::Duration;

pub(super) use manage::{TaskList, TaskStop};
pub(crate) use record::{Brief, Handle, Tasks};
use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};
pub use work::{Supervisor, background_tasks};

use super::HostHandle;
use super::Orchestration;
use super::config::Preferences;
use crate::call::{choose, given};

/// Each call of the sub-agent has a timeout of its own.
const NO_TIMEOUT: Duration = Duration::MAX;

/// Hand a task to a sub-agent, and get its report. It sees nothing of this conversation, so put all
/// that it needs in the prompt. Several calls in one turn run side by side.
#[derive(Tool)]
#[tool(name = "Task", permission = "read-only", concurrent, timeout = NO_TIMEOUT)]
pub(super) struct Task {
    /// The task in a few words, for the user
    #[schemars(length(max = 200))]
    description: String,
    /// The whole task, and what to report
    #[schemars(length(min = 1))]
    prompt: String,
    /// One of the types listed
    subagent_type: String,
    /// One of the models listed. Default: the type's own, else yours
    model: Option<String>,
    /// Return an id at once. Read the report with TaskOutput before your final answer, which stops the task
    run_in_background: Option<bool>,
    /// The id of an earlier task, which goes on with its history, type and model
    resume: Option<String>,
    #[tool(state)]
    choices: Arc<Orchestration>,
    #[tool(context)]
    cx: ToolContext,
}

impl Orchestration {
    /// A new task, with its type and model checked.
    pub(super) fn brief(
        &self,
        sub_agent: &str,
        model: Option<&str>,
        cx: &ToolContext,
    ) -> Result<Brief, ToolError> {
        let types = self.sub_agents.iter().map(|(name, _)| &**name);
        let alias = if sub_agent == "general-purpose" { "general" } else { sub_agent };
        let sub_agent = choose("type of sub-agent", sub_agent, types.clone())
            .or_else(|error| choose("", alias, types).or(Err(error)))?;
        let preferences = Preferences::of(cx.conversation())?;
        let model = model.filter(|model| !matches!(model.trim(), "" | "inherit"));
        let model = model.or(preferences.sub_agent_model()).map(|model| {
            choose("model", model, self.models.iter().map(|name| &**name))
                .map_err(|error| format!("{error} Leave `model` out for the default."))
        });
        Ok(Brief {
            sub_agent: sub_agent.into(),
            model: model.transpose()?.map(Into::into),
            journal: cx.idempotency_key(),
            ..Brief::default()
        })
    }
}

#[async_trait]
impl ToolExecute for Task {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let (cx, tasks) = (&self.cx, Tasks::of(self.cx.conversation()));
        let task = match given(&self.resume) {
            Some(id) => {
                let task = tasks.get(id)?;
                if task.is_running() {
                    let id = task.id();
                    return Err(format!("{id} is still running. Wait with TaskOutput.").into());
                }
                if cx.resumed().is_none() {
                    task.send(&self.prompt, cx)?;
                }
                task
            }
            None => tasks.add(Brief {
                description: self.description.clone(),
                prompt: self.prompt.clone(),
                ..self.choices.brief(&self.subagent_type, self.model.as_deref(), cx)?
            })?,
        };
        let can_read_it = || {
            HostHandle::of(cx)
                .is_ok_and(|host| host.tool_names().iter().any(|name| name == "TaskOutput"))
        };
        if self.run_in_background == Some(true) && tasks.is_supervised() && can_read_it() {
            task.start(cx)?;
            cx.conversation().pin(
                "tasks",
                &format!("Your latest background task is {}; TaskList shows them all.", task.id()),
            )?;
            let id = task.id();
            return Ok(format!(
                "Running in the background as {id}. Read its report with TaskOutput."
            ));
        }
        Ok(format!("{}\n\n[To follow up, resume {}.]", task.run(cx).await?, task.id()))
    }
}
