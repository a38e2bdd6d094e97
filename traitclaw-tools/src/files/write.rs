use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::change::{Change, commit, preview};
use crate::format::text::{TextFile, usual_ending, with_ending};
use crate::rules::Use;
use crate::workspace::{FileError, Place, Scope};

/// Create a file in the workspace, with its folders, or replace all of a file that you have read.
/// To change part of a file, use Edit.
#[derive(Tool)]
#[tool(name = "Write", permission = "workspace-write")]
pub(crate) struct Write {
    /// The file's path, absolute or relative to the workspace
    file_path: String,
    /// All of the file's text
    content: String,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Write {
    type Output = String;

    fn access(&self) -> Access {
        self.scope.access(&self.file_path, Use::Write, &self.cx)
    }

    fn preview(&self) -> Option<String> {
        preview(&self.scope.place(&self.file_path).ok()?, &NewText(self.content.clone()), &self.cx)
    }

    async fn execute(&self) -> Result<String, ToolError> {
        if self.file_path.ends_with(std::path::is_separator) {
            return Err(FileError::Folder(self.file_path.clone()).into());
        }
        commit(self.scope.place(&self.file_path)?, NewText(self.content.clone()), &self.cx).await
    }
}

struct NewText(String);

impl Change for NewText {
    const REPLACES_ALL: bool = true;

    fn apply(&self, place: &Place, old: Option<&TextFile>) -> Result<(Vec<u8>, String), ToolError> {
        let mut summary = format!("Wrote {} lines to {place}.", self.0.lines().count());
        let Some(old) = old else { return Ok((self.0.clone().into(), summary)) };
        // `Read` shows neither line endings nor the mark, so a model cannot mean to change them.
        let text = self.0.strip_prefix('\u{feff}').filter(|_| old.has_mark()).unwrap_or(&self.0);
        let ending = if text.contains('\r') { "\n" } else { usual_ending(&old.text) };
        if ending != "\n" {
            summary += &format!(" Its lines still end in {ending:?}.");
        }
        Ok((with_ending(text, ending).into(), summary))
    }
}
