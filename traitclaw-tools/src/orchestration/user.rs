//! The tools that speak to the user.

use std::fmt::Write;

use traitclaw_core::{Tool, ToolError, ToolExecute, async_trait};

/// Ask the user a question and wait for the answer. Ask only what you cannot find out yourself. The
/// answer may be a choice's number, or words of their own.
#[derive(Tool)]
#[tool(name = "AskUserQuestion", permission = "read-only", idempotent)]
pub(super) struct AskUserQuestion {
    /// The question
    #[schemars(length(min = 1, max = 4000))]
    question: String,
    /// Answers to choose from, which are shown numbered from 1
    #[serde(default, alias = "options")]
    #[schemars(length(max = 10))]
    choices: Vec<String>,
}

#[async_trait]
impl ToolExecute for AskUserQuestion {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let mut question = self.question.clone();
        for (number, choice) in (1..).zip(&self.choices) {
            write!(question, "\n  {number}. {choice}")?;
        }
        Err(ToolError::await_answer(question))
    }
}

/// Show the user a message now, such as progress or a finding, and go on working.
#[derive(Tool)]
#[tool(name = "SendUserMessage", permission = "read-only", idempotent)]
pub(super) struct SendUserMessage {
    /// The message
    message: String,
}

#[async_trait]
impl ToolExecute for SendUserMessage {
    type Output = &'static str;

    // Whoever watches the run has the message from the call's event.
    async fn execute(&self) -> Result<&'static str, ToolError> {
        if self.message.trim().is_empty() { Err("`message` is blank.".into()) } else { Ok("Sent.") }
    }
}
