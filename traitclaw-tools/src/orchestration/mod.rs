//! The tools with which an agent plans, delegates, asks and schedules.

mod config;
mod cron;
mod host;
mod lsp;
mod plan;
mod skill;
mod task;
mod team;
mod todo;
mod user;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use cron::{CronError, CronJob, Firing, Timetable};
pub use host::{Assignment, Attempt, Host, HostHandle};
pub use lsp::LanguageServer;
pub use skill::Skills;
pub(crate) use task::Tasks;
pub use task::{Supervisor, background_tasks};
use traitclaw_core::{ArgumentError, ErasedTool, PreparedCall, ToolContext, ToolDefinition};

use crate::Workspace;
use crate::workspace::Scope;

/// What the orchestration tools have to choose from.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Orchestration {
    /// The types of sub-agent, each with what it is good for.
    pub sub_agents: Vec<(String, String)>,
    /// The names of the models that a sub-agent may be given.
    pub models: Vec<String>,
    /// Folders of skills, besides the workspace's usual ones.
    pub skill_folders: Vec<PathBuf>,
    /// Skills that have been found already, in place of those in any folder.
    pub skills: Option<Arc<Skills>>,
    /// The language servers that `LSP` may start.
    pub language_servers: BTreeMap<String, LanguageServer>,
}

impl Orchestration {
    /// The names of the tools that need a [`Host`].
    pub const HOSTED: [&str; 4] = ["Task", "Team", "Cron", "Config"];

    /// The tools. This reads the skills' folders.
    pub fn tools(&self, workspace: &Workspace) -> Vec<Box<dyn ErasedTool>> {
        let find = || Arc::new(Skills::find(workspace, &self.skill_folders));
        let skills = self.skills.clone().unwrap_or_else(find);
        let (choices, scope) = (Arc::new(self.clone()), Scope::new(workspace));
        let mut task =
            Completed::new(task::Task.with(choices.clone()), &self.describe_sub_agents());
        task.definition.policy.journals_itself = true;
        let lsp = lsp::Lsp.with((choices.clone(), workspace.clone(), scope));
        vec![
            Box::new(task),
            Box::new(task::TaskList),
            Box::new(task::TaskStop),
            Box::new(team::Team.with(choices.clone())),
            Box::new(todo::TodoWrite),
            Box::new(plan::Plan),
            Box::new(Completed::new(
                skill::Skill.with((skills.clone(), workspace.clone())),
                &skills.describe(),
            )),
            Box::new(user::AskUserQuestion),
            Box::new(user::SendUserMessage),
            Box::new(cron::Cron.with(workspace.clone())),
            Box::new(config::Config.with((choices, workspace.clone()))),
            Box::new(Completed::new(lsp, &lsp::describe(&self.language_servers))),
        ]
    }

    fn describe_sub_agents(&self) -> String {
        let types = self.sub_agents.iter().map(|(name, use_for)| format!("\n- {name}: {use_for}"));
        let mut text = format!("Types:{}", types.collect::<String>());
        if !self.models.is_empty() {
            text += &format!("\n\nModels: {}", self.models.join(", "));
        }
        text
    }
}

/// A derived tool whose description ends with what is known only at run time.
struct Completed<T> {
    tool: T,
    definition: ToolDefinition,
}

impl<T: ErasedTool> Completed<T> {
    fn new(tool: T, ending: &str) -> Self {
        let mut definition = tool.definition();
        definition.description = format!("{}\n\n{ending}", definition.description).into();
        Self { tool, definition }
    }
}

impl<T: ErasedTool> ErasedTool for Completed<T> {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    fn decodes_strictly(&self) -> bool {
        self.tool.decodes_strictly()
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        self.tool.prepare(arguments, cx)
    }
}
