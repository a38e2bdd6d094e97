mod interpreter;

use interpreter::{Interpreters, Language};
use traitclaw_core::{
    Access, Subject, Tool, ToolContext, ToolError, ToolExecute, async_trait, is_same_tool_name,
};

use super::launch::{Isolation, check_text};
use crate::Workspace;

/// Run Python or JavaScript, and return its output and the value of its last expression.
/// Variables are kept from call to call. It runs in the same sandbox as Bash.
#[derive(Tool)]
#[tool(name = "REPL", permission = "full-access", timeout = 610)]
pub(crate) struct Repl {
    /// The language of the code
    language: Language,
    /// The code
    code: String,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Repl {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        check_text("code", &self.code)?;
        let interpreters = self.cx.conversation().live::<Interpreters>();
        interpreters.run(self.language, &self.code, &self.workspace, &self.cx).await
    }

    fn access(&self) -> Access {
        let isolation = Isolation::choose(&self.workspace, false);
        let mut access = isolation.access(&self.workspace, &self.cx);
        access.subjects.push(Box::new(self.language));
        access
    }

    fn preview(&self) -> Option<String> {
        Some(Isolation::choose(&self.workspace, false).preview(&self.code))
    }
}

/// For rules such as `REPL(python)`.
impl Subject for Language {
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool {
        let named = traitclaw_core::serde_json::from_value(pattern.to_lowercase().into());
        is_same_tool_name(tool, "REPL") && (pattern == "*" || named.is_ok_and(|l: Self| l == *self))
    }

    fn pattern(&self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
