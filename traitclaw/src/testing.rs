//! A model for testing agents with no network.
//!
//! ```
//! use traitclaw::prelude::*;
//! use traitclaw::testing::ScriptedModel;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let model = ScriptedModel::new().says("Hello.");
//! let agent = Agent::builder().model(model.clone()).instructions("Be brief.").build()?;
//! assert_eq!(agent.run("Hi").await?.content, "Hello.");
//! assert_eq!(model.requests()[0].instructions, "Be brief.");
//! # Ok(()) }
//! ```

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use traitclaw_core::{
    Delta, Deltas, Finish, Message, Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest,
    Part, PartKind, Reply, Settings, ToolCall, ToolChoice, ToolDefinition, Usage, async_trait,
};

use crate::lock;

type Respond = dyn Fn(&SentRequest) -> Result<Reply, ModelError> + Send + Sync;

/// A model that gives the replies of a script, in order, and records what it was sent.
///
/// Like a real provider, it refuses a history in which a call has no result. A clone is a handle.
#[derive(Clone)]
pub struct ScriptedModel {
    info: ModelInfo,
    state: Arc<Mutex<State>>,
    otherwise: Option<Arc<Respond>>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Result<Reply, ModelError>>,
    requests: Vec<SentRequest>,
}

/// A request as a [`ScriptedModel`] got it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SentRequest {
    /// The system prompt.
    pub instructions: String,
    /// The history.
    pub messages: Vec<Message>,
    /// The tools on offer.
    pub tools: Vec<ToolDefinition>,
    /// Sampling and other options.
    pub settings: Settings,
    /// Whether the model had to call a tool.
    pub tool_choice: ToolChoice,
}

impl SentRequest {
    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| &*tool.name).collect()
    }

    /// The text of the newest message: the prompt, or the last result.
    pub fn last_text(&self) -> String {
        self.messages.last().map(|message| message.text().into()).unwrap_or_default()
    }
}

/// A reply that is this text. It reports 10 tokens of input and 5 of output.
pub fn text_reply(text: impl Into<String>) -> Reply {
    Reply::new(vec![Part::text(text)], Finish::Complete, Usage::new(10, 5))
}

/// A reply that makes these calls, each a name with its arguments as a JSON value or as raw text.
pub fn call_reply(calls: impl IntoIterator<Item = (impl Into<String>, impl ToString)>) -> Reply {
    let parts = calls
        .into_iter()
        .map(|(name, arguments)| ToolCall::new("", name, arguments.to_string()).into());
    Reply::new(parts.collect(), Finish::Complete, Usage::new(10, 5))
}

impl ScriptedModel {
    /// A model with an empty script.
    pub fn new() -> Self {
        Self { info: ModelInfo::new("scripted", "script"), state: Arc::default(), otherwise: None }
    }

    /// A model that asks `respond` for each reply, once any script has run out.
    pub fn from_fn(
        respond: impl Fn(&SentRequest) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Self {
        Self { otherwise: Some(Arc::new(respond)), ..Self::new() }
    }

    /// Next, it answers with this text.
    pub fn says(self, text: impl Into<String>) -> Self {
        self.replies(text_reply(text))
    }

    /// Next, it calls one tool, with a JSON value or raw text as the arguments.
    pub fn calls(self, name: impl Into<String>, arguments: impl ToString) -> Self {
        self.calls_all([(name, arguments)])
    }

    /// Next, it calls several tools in one turn.
    pub fn calls_all(
        self,
        calls: impl IntoIterator<Item = (impl Into<String>, impl ToString)>,
    ) -> Self {
        self.replies(call_reply(calls))
    }

    /// Next, it gives exactly this reply.
    pub fn replies(self, reply: Reply) -> Self {
        lock(&self.state).script.push_back(Ok(reply));
        self
    }

    /// Next, it fails.
    pub fn fails(self, error: ModelError) -> Self {
        lock(&self.state).script.push_back(Err(error));
        self
    }

    /// Changes what the model says of itself, such as its context window.
    pub fn with_info(mut self, change: impl FnOnce(&mut ModelInfo)) -> Self {
        change(&mut self.info);
        self
    }

    /// What it has been sent so far.
    pub fn requests(&self) -> Vec<SentRequest> {
        lock(&self.state).requests.clone()
    }

    fn next_reply(&self, sent: SentRequest) -> Result<Reply, ModelError> {
        let mut state = lock(&self.state);
        state.requests.push(sent.clone());
        check_history(&sent.messages)?;
        let (scripted, asked) = (state.script.pop_front(), state.requests.len());
        drop(state);
        scripted.or_else(|| self.otherwise.as_ref().map(|respond| respond(&sent))).unwrap_or_else(
            || {
                Err(ModelError::new(
                    ModelErrorKind::Setup,
                    format!(
                        "the script has no reply for request {asked}; add one with `.says(..)`"
                    ),
                ))
            },
        )
    }
}

impl Default for ScriptedModel {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        // A real model never answers at once, and runs that share a task interleave here.
        tokio::task::yield_now().await;
        let reply = self.next_reply(SentRequest {
            instructions: request.instructions.to_string(),
            messages: request.messages.to_vec(),
            tools: request.tools.definitions().cloned().collect(),
            settings: request.settings.clone().into_owned(),
            tool_choice: request.tool_choice.clone(),
        })?;
        for part in reply.parts.iter().filter(|_| request.stream) {
            match &part.kind {
                PartKind::Text(text) => {
                    text.split_inclusive(' ').for_each(|word| deltas(Delta::Text(word)))
                }
                PartKind::Reasoning(text) => deltas(Delta::Reasoning(text)),
                PartKind::Call(call) => deltas(Delta::Call(call)),
                _ => {}
            }
        }
        Ok(reply)
    }
}

/// Fails unless each call is followed by exactly one result, in order, and each result has a call.
pub fn check_history(messages: &[Message]) -> Result<(), ModelError> {
    let refuse = |problem: String| Err(ModelError::new(ModelErrorKind::BadRequest, problem));
    let mut messages = messages.iter();
    while let Some(message) = messages.next() {
        if let Message::Tool(result) = message {
            return refuse(format!("the result for {:?} has no call before it", result.call_id));
        }
        for call in message.calls() {
            if !matches!(messages.next(), Some(Message::Tool(result)) if result.call_id == call.id)
            {
                return refuse(format!("the call {:?} has no result after it", call.id));
            }
        }
    }
    Ok(())
}
