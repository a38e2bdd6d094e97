use std::borrow::Cow;

use crate::{Memo, Message, Settings, ToolChoice, ToolSet};

/// Everything that a model is asked with. It borrows the run's history and copies nothing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelRequest<'a> {
    /// The system prompt; empty for none.
    pub instructions: Cow<'a, str>,
    /// The history, oldest first.
    pub messages: Cow<'a, [Message]>,
    /// The tools on offer. [`ToolSet::memo`] keeps their encoding across runs.
    pub tools: Cow<'a, ToolSet>,
    /// Sampling and other options.
    pub settings: Cow<'a, Settings>,
    /// Whether the model must call a tool.
    pub tool_choice: ToolChoice,
    /// Whether the reply should come piece by piece.
    pub stream: bool,
    /// Where a model keeps what it has encoded of this run.
    ///
    /// Between two requests with the same memo, `messages` only grows, and `instructions`, `tools`
    /// and `settings` stay the same.
    pub memo: Option<&'a Memo>,
}

impl<'a> ModelRequest<'a> {
    /// A request with no instructions, tools or settings.
    pub fn new(messages: &'a [Message]) -> Self {
        Self {
            instructions: Cow::Borrowed(""),
            messages: Cow::Borrowed(messages),
            tools: Cow::Borrowed(ToolSet::empty()),
            settings: Cow::Owned(Settings::default()),
            tool_choice: ToolChoice::Auto,
            stream: false,
            memo: None,
        }
    }
}
