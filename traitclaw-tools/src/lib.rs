//! The built-in tools of TraitClaw, the workspace guard and the sandbox.

mod blocking;
mod calculator;
mod call;
mod files;
mod format;
mod git;
mod orchestration;
mod rules;
mod sandbox;
mod search;
mod shell;
mod sleep;
mod task_output;
mod web;
mod workspace;

pub use calculator::Calculator;
pub use orchestration::{
    CronError, CronJob, Firing, LanguageServer, Skills, Timetable, background_tasks,
};
use rules::{Clearance, PathRules};
pub use sandbox::SandboxError;
use traitclaw_core::ErasedTool;
pub use web::SearchBackend;
pub use workspace::{Workspace, WorkspaceError};

/// What only `traitclaw` and its command need. Not part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::orchestration::{
        Assignment, Attempt, Host, HostHandle, Orchestration, Supervisor,
    };
    pub use crate::rules::is_shared;
}

/// The built-in tools that work in `workspace` with no agent. An agent adds those that plan and
/// delegate.
pub fn builtins(workspace: &Workspace) -> Vec<Box<dyn ErasedTool>> {
    let (scope, web) = (workspace::Scope::new(workspace), web::Web::new(workspace));
    vec![
        Box::new(Calculator),
        Box::new(files::Read.with(scope.clone())),
        Box::new(files::Write.with(scope.clone())),
        Box::new(files::Edit.with(scope.clone())),
        Box::new(files::NotebookEdit.with(scope.clone())),
        Box::new(search::Glob.with(scope.clone())),
        Box::new(search::Grep.with(scope)),
        Box::new(shell::Bash.with(workspace.clone())),
        Box::new(shell::KillShell),
        Box::new(task_output::TaskOutput),
        Box::new(shell::PowerShell.with(workspace.clone())),
        Box::new(shell::Repl.with(workspace.clone())),
        Box::new(git::Git.with(workspace.clone())),
        Box::new(web::WebFetch.with(web.clone())),
        Box::new(web::WebSearch.with(web)),
        Box::new(sleep::Sleep),
    ]
}
