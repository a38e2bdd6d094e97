//! The built-in tools of TraitClaw, the workspace guard and the sandbox.

mod rules;
mod workspace;

pub use rules::{Clearance, PathRules};
use traitclaw_core::ErasedTool;
pub use workspace::{Workspace, WorkspaceError};

/// Every built-in tool, working in `workspace`.
pub fn builtins(workspace: &Workspace) -> Vec<Box<dyn ErasedTool>> {
    let _ = workspace;
    let mut tools: Vec<Box<dyn ErasedTool>> = Vec::new();
    tools.shrink_to_fit();
    tools
}
