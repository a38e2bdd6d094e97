//! A server's questions for the user.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability,
    FormElicitationCapability, Implementation, ProtocolVersion, UrlElicitationCapability,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use traitclaw_core::ToolContext;

use super::builder::Options;
use super::tap::Traffic;
use crate::ElicitationAnswer;

/// A question that a server has for the user.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Elicitation {
    /// The name of the server that asks.
    pub server: String,
    /// The question, in the server's words.
    pub message: String,
    /// What is wanted.
    pub kind: ElicitationKind,
    /// The call that led to it. Before 2026-07-28 a question does not name its call, so this is
    /// known only while a single call is in flight.
    pub context: Option<ToolContext>,
}

/// What an [`Elicitation`] wants of the user.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ElicitationKind {
    /// To fill in a form with this JSON Schema. A field left out of the answer gets its default.
    Form(Value),
    /// To visit this page.
    Url(String),
}

/// Answers a server's questions. A closure `|question: Elicitation| async move { .. }` is one.
#[async_trait]
pub trait ElicitationHandler: Send + Sync + 'static {
    /// Puts the question to the user.
    async fn answer(&self, question: Elicitation) -> ElicitationAnswer;
}

#[async_trait]
impl<F, Fut> ElicitationHandler for F
where
    F: Fn(Elicitation) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = ElicitationAnswer> + Send,
{
    async fn answer(&self, question: Elicitation) -> ElicitationAnswer {
        self(question).await
    }
}

/// Our side of a link, as the server sees it.
pub(super) struct Responder {
    pub(super) options: Arc<Options>,
    pub(super) traffic: Arc<Traffic>,
    pub(super) version: ProtocolVersion,
}

impl Responder {
    pub(super) async fn elicit(
        &self,
        request: ElicitRequestParams,
        context: Option<ToolContext>,
    ) -> ElicitResult {
        let Some(handler) = &self.options.elicitation else {
            return ElicitationAnswer::Decline.into_wire();
        };
        let (message, kind) = match request {
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
                (message, ElicitationKind::Form(json!(requested_schema)))
            }
            ElicitRequestParams::UrlElicitationParams { message, url, .. } => {
                (message, ElicitationKind::Url(url))
            }
            _ => return ElicitationAnswer::Decline.into_wire(),
        };
        let server = self.options.name.clone();
        let question = Elicitation { server, message, kind: kind.clone(), context };
        match (handler.answer(question).await, kind) {
            (ElicitationAnswer::Accept(fields), ElicitationKind::Form(schema)) => {
                ElicitationAnswer::Accept(with_defaults(fields, &schema))
            }
            (answer, _) => answer,
        }
        .into_wire()
    }
}

fn with_defaults(fields: Value, schema: &Value) -> Value {
    let mut fields = if let Value::Object(fields) = fields { fields } else { Default::default() };
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = property.get("default") {
            fields.entry(name).or_insert_with(|| default.clone());
        }
    }
    fields.into()
}

impl ClientHandler for Responder {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = self.options.elicitation.is_some().then(|| {
            ElicitationCapability::new()
                .with_form(FormElicitationCapability::new())
                .with_url(UrlElicitationCapability::new())
        });
        ClientConfig::new(capabilities, Implementation::new("traitclaw", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(self.version.clone())
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = context.ct.run_until_cancelled(self.elicit(request, self.traffic.only_call()));
        Ok(answer.await.unwrap_or_else(|| ElicitationAnswer::Cancel.into_wire()))
    }
}
