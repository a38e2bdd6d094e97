//! What a served tool can ask of the client that called it.

// Sampling, roots and logging are deprecated as of 2026-07-28, and part of every revision so far.
#![expect(deprecated)]

use std::fmt;
use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, CreateMessageRequest, CreateMessageRequestParams, CreateMessageResult,
    ElicitRequest, ElicitRequestParams, InputRequest, ListRootsRequest, ListRootsResult,
    SamplingMessage,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;

use super::outbox::{Outbox, Outgoing, Question};
use crate::ElicitationAnswer;

/// The MCP client that made a call. A served tool gets it with `cx.value::<Caller>()`.
///
/// Each question has a `name`, which tells it from the call's other questions.
#[derive(Debug, Clone)]
pub struct Caller {
    pub(super) outbox: Arc<Outbox>,
    pub(super) can: Abilities,
}

/// Why a [`Caller`] gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallerError {
    /// The client did not declare this capability.
    #[error("the MCP client does not support {0}")]
    Unsupported(Capability),
    /// The schema is not that of a form.
    #[error("a form must be an object of strings, numbers, booleans and enums: {0}")]
    BadForm(String),
    /// The client failed, left, or sent something else than an answer.
    #[error("the MCP client did not answer: {0}")]
    NoAnswer(String),
}

/// What a client may offer to a server. It is displayed by its name in the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Forms for its user: [`Caller::elicit`].
    Elicitation,
    /// Its model: [`Caller::sample`].
    Sampling,
    /// Its folders: [`Caller::roots`].
    Roots,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        })
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Abilities {
    forms: bool,
    sampling: bool,
    roots: bool,
}

impl Abilities {
    pub(super) fn of(client: &ClientCapabilities) -> Self {
        Self {
            forms: client.elicitation.as_ref().is_some_and(|modes| modes.supports_form()),
            sampling: client.sampling.is_some(),
            roots: client.roots.is_some(),
        }
    }
}

impl Caller {
    /// Asks the client's user to fill in a form, given as a flat JSON Schema. An accepted answer
    /// has been checked against it.
    pub async fn elicit(
        &self,
        name: &str,
        message: impl Into<String>,
        form: Value,
    ) -> Result<ElicitationAnswer, CallerError> {
        self.require(Capability::Elicitation)?;
        let bad_form = |error: &dyn std::error::Error| CallerError::BadForm(error.to_string());
        let check =
            traitclaw_core::schema::Schema::parse(&form.to_string()).map_err(|e| bad_form(&e))?;
        let requested_schema = serde_json::from_value(form).map_err(|e| bad_form(&e))?;
        let message = message.into();
        let params =
            ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
        let result = self.ask(name, InputRequest::Elicitation(ElicitRequest::new(params))).await?;
        let fields = match ElicitationAnswer::from_wire(result) {
            ElicitationAnswer::Accept(Value::Null) => serde_json::json!({}),
            ElicitationAnswer::Accept(fields) => fields,
            refused => return Ok(refused),
        };
        check.validate(&fields.to_string()).map_err(|e| CallerError::NoAnswer(e.to_string()))?;
        Ok(ElicitationAnswer::Accept(fields))
    }

    /// Asks the client's model for the text that follows `prompt`.
    pub async fn sample(
        &self,
        name: &str,
        prompt: impl Into<String>,
        max_tokens: u32,
    ) -> Result<String, CallerError> {
        self.require(Capability::Sampling)?;
        let params =
            CreateMessageRequestParams::new(vec![SamplingMessage::user_text(prompt)], max_tokens);
        let request = InputRequest::CreateMessage(CreateMessageRequest::new(params));
        let result: CreateMessageResult = self.ask(name, request).await?;
        let blocks = result.message.content.into_vec();
        Ok(blocks.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect())
    }

    /// The URIs of the folders that the client works in.
    pub async fn roots(&self, name: &str) -> Result<Vec<String>, CallerError> {
        self.require(Capability::Roots)?;
        let request = InputRequest::ListRoots(ListRootsRequest::default());
        let result: ListRootsResult = self.ask(name, request).await?;
        Ok(result.roots.into_iter().map(|root| root.uri).collect())
    }

    /// Sends a line to the client's log, at the level `info`, if it wants those.
    pub fn log(&self, message: impl Into<String>) {
        self.outbox.send(Outgoing::Log(message.into()));
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        name: &str,
        request: InputRequest,
    ) -> Result<T, CallerError> {
        let (reply, answer) = oneshot::channel();
        self.outbox.send(Outgoing::Ask(Question { name: name.into(), request, reply }.into()));
        let answer = answer.await.unwrap_or_else(|_| Err("the call is over".into()));
        let parsed = answer.and_then(|value| T::deserialize(value).map_err(|e| e.to_string()));
        parsed.map_err(CallerError::NoAnswer)
    }

    fn require(&self, capability: Capability) -> Result<(), CallerError> {
        let declared = match capability {
            Capability::Elicitation => self.can.forms,
            Capability::Sampling => self.can.sampling,
            Capability::Roots => self.can.roots,
        };
        if !declared {
            self.outbox.send(Outgoing::Lacks(capability));
            return Err(CallerError::Unsupported(capability));
        }
        Ok(())
    }
}
