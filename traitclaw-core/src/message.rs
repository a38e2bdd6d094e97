use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Content, Prompt};

/// One entry of a conversation's history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// What the user, or the program on their behalf, said.
    User(Vec<Content>),
    /// What the model said and called.
    Assistant(Vec<Part>),
    /// The result of one call. A turn's results follow it directly, in the order of its calls.
    Tool(ToolResult),
}

impl Message {
    /// A user's message.
    pub fn user(prompt: impl Into<Prompt>) -> Self {
        Self::User(prompt.into().0)
    }

    /// A model's message that is only text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(vec![Part::text(text)])
    }

    /// The text, without reasoning or calls.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::User(content) => Content::join_text(content),
            Self::Assistant(parts) => Part::join_text(parts),
            Self::Tool(result) => result.text(),
        }
    }

    /// The calls that the model made in this message.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        let parts = if let Self::Assistant(parts) = self { &parts[..] } else { &[] };
        parts.iter().filter_map(Part::as_call)
    }
}

/// One block of a model's message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// What the block means on any provider.
    pub kind: PartKind,
    /// What only its own provider may be sent again, such as a signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Box<Native>>,
}

/// What a [`Part`] means on any provider.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PartKind {
    /// Text of the answer.
    Text(String),
    /// The model's reasoning, or a summary of it.
    Reasoning(String),
    /// A call that the client must run.
    Call(ToolCall),
    /// The model's words when it declined.
    Refusal(String),
    /// A source for the text before it.
    Citation(Citation),
    /// A block that only its provider understands, such as a server tool's work.
    Opaque,
}

impl Part {
    /// A block of answer text.
    pub fn text(text: impl Into<String>) -> Self {
        PartKind::Text(text.into()).into()
    }

    /// Attaches what `provider` must be sent back with this block.
    pub fn with_native(mut self, provider: impl Into<String>, json: impl Into<String>) -> Self {
        self.native = Some(Box::new(Native { provider: provider.into(), json: json.into() }));
        self
    }

    /// The JSON that `provider` attached, if the block is its own.
    pub fn native_for(&self, provider: &str) -> Option<&str> {
        self.native.as_ref().filter(|native| native.provider == provider).map(|n| n.json.as_str())
    }

    /// The call, if this is one.
    pub fn as_call(&self) -> Option<&ToolCall> {
        if let PartKind::Call(call) = &self.kind { Some(call) } else { None }
    }

    /// The answer text of all the parts, with no separator.
    pub fn join_text(parts: &[Part]) -> Cow<'_, str> {
        parts.iter().fold(Cow::Borrowed(""), |all, part| match &part.kind {
            PartKind::Text(text) => all + text.as_str(),
            _ => all,
        })
    }
}

impl From<PartKind> for Part {
    fn from(kind: PartKind) -> Self {
        Self { kind, native: None }
    }
}

impl From<ToolCall> for Part {
    fn from(call: ToolCall) -> Self {
        PartKind::Call(call).into()
    }
}

/// A provider's own form of a block, kept as text so that it goes back byte for byte.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Native {
    /// The provider that made it. No other is sent it.
    pub provider: String,
    /// Its JSON.
    pub json: String,
}

/// A source that the model cited.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Citation {
    /// Where the source is, if it is on the web.
    pub url: Option<String>,
    /// The source's title or file name.
    pub title: Option<String>,
    /// The words that were cited.
    pub quote: Option<String>,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result. Unique within a turn only.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call from its three parts.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }

    /// The arguments if they are a whole JSON object.
    pub fn whole_arguments(&self) -> Option<&str> {
        let text = self.arguments.trim();
        (text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok()).then_some(text)
    }

    /// The arguments to send back in a history: providers refuse anything but a JSON object.
    pub fn replay_arguments(&self) -> &str {
        self.whole_arguments().unwrap_or("{}")
    }
}

/// What a call came to, as the model is told it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The [`ToolCall::id`] that this answers.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// The result, or the words of the error.
    pub content: Vec<Content>,
    /// How the call went wrong, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

impl ToolResult {
    /// The result of a call that worked.
    pub fn ok(call: &ToolCall, content: Vec<Content>) -> Self {
        Self { call_id: call.id.clone(), name: call.name.clone(), content, failure: None }
    }

    /// The result of a call that did not.
    pub fn failed(call: &ToolCall, failure: Failure, message: impl Into<String>) -> Self {
        Self { failure: Some(failure), ..Self::ok(call, vec![Content::Text(message.into())]) }
    }

    /// Whether the model is told that this is an error.
    pub fn is_error(&self) -> bool {
        self.failure.is_some()
    }

    /// The text of the result, without images and documents.
    pub fn text(&self) -> Cow<'_, str> {
        Content::join_text(&self.content)
    }
}

/// How a call went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    /// No enabled tool has that name.
    UnknownTool,
    /// The arguments do not fit the tool's schema.
    BadArguments,
    /// The reply hit the output limit, so the call was not run.
    CutOff,
    /// A rule, a hook or a person refused it.
    Denied,
    /// The tool returned an error.
    Error,
    /// The tool panicked.
    Panicked,
    /// The tool took longer than its timeout.
    TimedOut,
    /// The run stopped while the tool ran, so it may have had effects.
    Interrupted,
    /// The run stopped before the tool started.
    NotRun,
}
