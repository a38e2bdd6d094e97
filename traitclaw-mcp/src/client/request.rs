//! Sending a request: signing in, answering the server's questions, and when it may go twice.

use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientRequest, GetExtensions, InputRequest, InputRequiredResult,
    InputResponses, ProgressToken, RequestId, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{ErrorData, ServiceError};
use serde_json::json;
use traitclaw_core::ToolContext;

use super::connection::Connection;
use super::link::Link;
use super::oauth::Refusal;
use crate::McpError;
use crate::error::explain;

/// How often a server may answer one request by asking for more input.
const MOST_ROUNDS: usize = 20;

/// Whether a request may be sent again when the connection broke before its answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Harmless,
    Never,
}

impl Connection {
    /// A request that changes nothing, within the server's timeout.
    pub(super) async fn query(&self, request: ClientRequest) -> Result<ServerResult, McpError> {
        self.request(request, Repeat::Harmless, None).await
    }

    /// The final result of `request`. With a context, it is the gate that bounds the time.
    pub(super) async fn request(
        &self,
        mut request: ClientRequest,
        mut repeat: Repeat,
        cx: Option<&ToolContext>,
    ) -> Result<ServerResult, McpError> {
        let (mut sign_ins, mut rounds, mut found_dead) = (0, 0, false);
        let limit = cx
            .is_none()
            .then(|| self.options.timeout.unwrap_or_default().max(self.options.startup_timeout));
        loop {
            let link = self.link().await?;
            let generation = self.credentials_generation();
            let error = match send(&link, request.clone(), cx, limit).await {
                Ok(ServerResult::InputRequiredResult(wanted)) if rounds < MOST_ROUNDS => {
                    rounds += 1;
                    Box::pin(self.supply(&link, wanted, &mut request, cx)).await?;
                    continue;
                }
                Ok(ServerResult::InputRequiredResult(_)) => {
                    return Err(self.failed(&format!("it asked for input {MOST_ROUNDS} times")));
                }
                Ok(result) => return Ok(result),
                Err(error) => error,
            };
            let reason = match &error {
                ServiceError::TransportSend(sending) => {
                    if let Some(refusal) = Refusal::of(sending) {
                        self.sign_in(refusal, generation, &mut sign_ins).await?;
                        continue;
                    }
                    let reason = explain(&*sending.error);
                    match sending.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
                        Some(StreamableHttpError::Client(http)) if http.is_connect() => {
                            self.staleness.mark();
                            return Err(self.failed(&format!("it cannot be reached: {reason}")));
                        }
                        // It was refused, so it never ran.
                        Some(StreamableHttpError::SessionExpired)
                            if !std::mem::replace(&mut found_dead, true) =>
                        {
                            link.traffic.end();
                            continue;
                        }
                        // The link is shared, and other calls on it may be doing well.
                        Some(_) => {}
                        // The pipe broke before the request was written whole, so it never ran.
                        None if !std::mem::replace(&mut found_dead, true) => {
                            link.close().await;
                            continue;
                        }
                        None => link.close().await,
                    }
                    reason
                }
                ServiceError::TransportClosed => {
                    if link.has_process() {
                        link.close().await;
                    }
                    "it closed the connection".into()
                }
                ServiceError::McpError(ErrorData { code, message, .. }) => {
                    return Err(self.failed(&format!("{message} (error {})", code.0)));
                }
                ServiceError::ResponseTooLarge { max_line_length: limit } => {
                    return Err(
                        self.failed(&format!("its answer is over the limit of {limit} bytes"))
                    );
                }
                other => return Err(self.failed(&explain(other))),
            };
            if std::mem::replace(&mut repeat, Repeat::Never) == Repeat::Never {
                let (reason, output) =
                    (self.target.hide_secrets(&reason), link.output.end(&self.target));
                return Err(McpError::Lost { server: self.name(), reason, output });
            }
        }
    }

    /// Puts the input that the server wants into `request`, for its next round.
    async fn supply(
        &self,
        link: &Link,
        wanted: InputRequiredResult,
        request: &mut ClientRequest,
        cx: Option<&ToolContext>,
    ) -> Result<(), McpError> {
        let mut responses = InputResponses::new();
        for (key, input) in wanted.input_requests.into_iter().flatten() {
            let InputRequest::Elicitation(question) = input else {
                return Err(self.failed("it needs sampling or roots, which are not offered"));
            };
            let answer = link.service.service().elicit(question.params, cx.cloned()).await;
            responses.insert(key, json!(answer));
        }
        if responses.is_empty() {
            // It only wants to be asked again.
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        let round = ((!responses.is_empty()).then_some(responses), wanted.request_state);
        match request {
            ClientRequest::CallToolRequest(rmcp::model::Request { params, .. }) => {
                (params.input_responses, params.request_state) = round
            }
            ClientRequest::ReadResourceRequest(rmcp::model::Request { params, .. }) => {
                (params.input_responses, params.request_state) = round
            }
            ClientRequest::GetPromptRequest(rmcp::model::Request { params, .. }) => {
                (params.input_responses, params.request_state) = round
            }
            _ => return Err(self.unexpected()),
        }
        Ok(())
    }

    pub(super) fn failed(&self, reason: &str) -> McpError {
        McpError::Request { server: self.name(), reason: self.target.hide_secrets(reason) }
    }

    pub(super) fn unexpected(&self) -> McpError {
        self.failed("its answer does not have the form that the specification gives")
    }
}

async fn send(
    link: &Link,
    mut request: ClientRequest,
    cx: Option<&ToolContext>,
    limit: Option<Duration>,
) -> Result<ServerResult, ServiceError> {
    if let Some(cx) = cx {
        request.extensions_mut().insert(cx.clone());
    }
    let options = limit.map(PeerRequestOptions::with_timeout).unwrap_or_default();
    let handle = link.service.send_cancellable_request(request, options).await?;
    let mut flight = InFlight {
        link,
        token: handle.progress_token.clone(),
        unanswered: Some(handle.id.clone()),
    };
    let result = handle.await_response().await;
    flight.unanswered = None;
    result
}

/// Tells the server when its answer is no longer awaited.
struct InFlight<'a> {
    link: &'a Link,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.link.traffic.forget(&self.token);
        if let Some(id) = self.unanswered.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (peer, traffic) = (self.link.service.peer().clone(), self.link.traffic.clone());
            let token = self.token.clone();
            runtime.spawn(async move {
                drop(peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await);
                // The request may still have been in the queue a moment ago.
                traffic.forget(&token);
            });
        }
    }
}
