use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::change::{commit, preview};
use super::replace::Replacement;
use crate::rules::Use;
use crate::workspace::Scope;

/// Replace exact text in a file that you have read, and get the diff. The text must occur once,
/// unless you set replace_all. Leave out the line numbers that Read shows.
#[derive(Tool)]
#[tool(name = "Edit", permission = "workspace-write")]
pub(crate) struct Edit {
    /// The file's path, absolute or relative to the workspace
    file_path: String,
    /// The text to replace, with its exact indentation
    old_string: String,
    /// The text to put in its place
    new_string: String,
    /// Replace every occurrence
    replace_all: Option<bool>,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

impl Edit {
    fn replacement(&self) -> Replacement {
        let (old, new) = (self.old_string.clone(), self.new_string.clone());
        Replacement { old, new, all: self.replace_all.unwrap_or(false) }
    }
}

#[async_trait]
impl ToolExecute for Edit {
    type Output = String;

    fn access(&self) -> Access {
        self.scope.access(&self.file_path, Use::Write, &self.cx)
    }

    fn preview(&self) -> Option<String> {
        preview(&self.scope.place(&self.file_path).ok()?, &self.replacement(), &self.cx)
    }

    async fn execute(&self) -> Result<String, ToolError> {
        commit(self.scope.place(&self.file_path)?, self.replacement(), &self.cx).await
    }
}
