use serde::{Deserialize, Serialize};

use super::{CallState, Run};
use crate::{Citation, Message, PartKind, ToolCall, ToolResult, Usage};

/// What a run has come to.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The text of the last reply.
    pub content: String,
    /// Every call that the model made since the prompt, run or not.
    pub tool_calls: Vec<CallRecord>,
    /// What was used since the prompt, sub-agents included.
    pub usage: Usage,
    /// The whole conversation, to read or to go on with.
    #[serde(skip)]
    pub run: Run,
}

impl Output {
    /// The sources that the last reply cited.
    pub fn citations(&self) -> impl Iterator<Item = &Citation> {
        let parts = if let Some(Message::Assistant(parts)) = self.run.messages.last() {
            &parts[..]
        } else {
            &[]
        };
        parts.iter().filter_map(|part| {
            if let PartKind::Citation(citation) = &part.kind { Some(citation) } else { None }
        })
    }
}

/// A call and what came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them.
    pub arguments: String,
    /// The text of its result; none while it waits.
    pub result: Option<String>,
    /// Whether the result is an error.
    pub is_error: bool,
}

impl CallRecord {
    fn new(call: &ToolCall, result: Option<&ToolResult>) -> Self {
        let ToolCall { id, name, arguments } = call.clone();
        let is_error = result.is_some_and(ToolResult::is_error);
        Self { id, name, arguments, result: result.map(|result| result.text().into()), is_error }
    }
}

impl Run {
    /// The text of the last reply since the prompt.
    pub fn content(&self) -> String {
        let last = self
            .messages_since_prompt()
            .iter()
            .rfind(|message| matches!(message, Message::Assistant(_)));
        last.map(|message| message.text().into()).unwrap_or_default()
    }

    /// Every call that the model made since the prompt, run or not.
    pub fn tool_calls(&self) -> Vec<CallRecord> {
        let mut calls = self.since_prompt.earlier_calls.clone();
        calls.append(&mut self.calls_before(self.messages.len()));
        calls
    }

    /// The calls that are not yet among the earlier ones, of the messages before `end`.
    pub(super) fn calls_before(&self, end: usize) -> Vec<CallRecord> {
        let messages = self.messages.get(self.since_prompt.calls_from..).unwrap_or_default();
        let result =
            |at: usize, index: usize| match (messages.get(at + 1 + index), self.open.get(index)) {
                (Some(Message::Tool(result)), _) => Some(result),
                (None, Some(super::OpenCall { state: CallState::Done(result), .. })) => {
                    Some(result)
                }
                _ => None,
            };
        let turns =
            messages.iter().enumerate().take(end.saturating_sub(self.since_prompt.calls_from));
        turns
            .flat_map(|(at, message)| {
                message
                    .calls()
                    .enumerate()
                    .map(move |(index, call)| CallRecord::new(call, result(at, index)))
            })
            .collect()
    }

    /// What the run has come to so far.
    pub fn into_output(self) -> Output {
        Output {
            content: self.content(),
            tool_calls: self.tool_calls(),
            usage: self.usage(),
            run: self,
        }
    }

    fn messages_since_prompt(&self) -> &[Message] {
        self.messages.get(self.since_prompt.prompt..).unwrap_or_default()
    }
}
