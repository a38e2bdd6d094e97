//! One `tools/call` on its way through the gate.
//!
//! Before 2026-07-28 a server asks its questions while the request is open. From then on it ends
//! the request with them, and the client sends it again with the answers. Here the call is parked
//! in between, so that a tool never runs twice and never sees the difference.

#![expect(deprecated, reason = "logging is deprecated, and part of every revision so far")]

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::model::{
    InputRequest, InputRequests, InputResponses, LoggingLevel, LoggingMessageNotificationParam,
    ProgressNotificationParam, ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceError};
use serde_json::json;
use traitclaw_core::driver::Gate;
use traitclaw_core::{CancellationToken, Event, Progress, ToolCall, ToolResult, ToolSet};

use super::caller::{Abilities, Caller, Capability};
use super::outbox::{Outbox, Outgoing, Question};
use super::queue::{Leave, Queue};

/// How long a user has to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct Call {
    /// The tool and arguments, which each round must repeat.
    pub(super) asked: (String, String),
    work: BoxFuture<'static, ToolResult>,
    queue: Arc<Queue>,
    concurrent: bool,
    outbox: Arc<Outbox>,
    cancellation: CancellationToken,
    unanswered: BTreeMap<String, Question>,
    /// Answers that came before their questions.
    early: InputResponses,
    progress: Option<f64>,
    /// A capability that the tool wanted and the client did not declare.
    pub(super) lacks: Option<Capability>,
}

/// How the client is to be spoken to during one request.
pub(super) struct Round<'a> {
    pub(super) request: &'a RequestContext<RoleServer>,
    /// Whether it can be asked while the request is open.
    pub(super) has_session: bool,
    pub(super) wants_logs: bool,
}

impl Call {
    pub(super) fn new(
        mut gate: Gate,
        queue: Arc<Queue>,
        tools: ToolSet,
        call: ToolCall,
        can: Abilities,
        wants_progress: bool,
    ) -> Self {
        let outbox = Arc::<Outbox>::default();
        if wants_progress {
            let outbox = outbox.clone();
            gate.listener = Some(Arc::new(move |event| {
                if let Some(progress) = progress_in(event, false) {
                    outbox.send(Outgoing::Progress(progress));
                }
            }));
        }
        let (caller, cancellation) =
            (Caller { outbox: outbox.clone(), can }, CancellationToken::new());
        gate.values.insert(caller.clone());
        gate.approver = Some(Arc::new(caller));
        gate.cancellation = Some(cancellation.clone());
        let asked = (call.name.clone(), call.arguments.clone());
        let concurrent =
            tools.get(&call.name).is_none_or(|tool| tool.definition().policy.concurrent);
        let work = Box::pin(async move { Arc::new(gate).call_now(&tools, call).await });
        let (unanswered, early, progress, lacks) = Default::default();
        Self {
            asked,
            work,
            queue,
            concurrent,
            outbox,
            cancellation,
            unanswered,
            early,
            progress,
            lacks,
        }
    }

    /// Hands the tool the answers that a request has brought.
    pub(super) fn answer(&mut self, answers: InputResponses) {
        for (name, answer) in answers.into_iter().filter(|(_, answer)| answer.is_object()) {
            match self.unanswered.remove(&name) {
                Some(question) => drop(question.reply.send(Ok(answer))),
                // No one can approve what they have not been shown.
                None if name == super::approval::QUESTION => {}
                None => drop(self.early.insert(name, answer)),
            }
        }
    }

    /// Waits until the call may [`advance`](Self::advance). A parked call has no place in the queue,
    /// since its client may never come back.
    pub(super) fn join_queue(&self) -> impl Future<Output = Leave> + use<> {
        let (queue, concurrent) = (self.queue.clone(), self.concurrent);
        async move { queue.join(concurrent).await }
    }

    /// Runs until there is a result, or questions that this request cannot carry.
    pub(super) async fn advance(&mut self, round: Round<'_>) -> Result<ToolResult, InputRequests> {
        loop {
            let outgoing = tokio::select! {
                biased;
                result = &mut self.work => {
                    for outgoing in self.outbox.close() {
                        if !matches!(outgoing, Outgoing::Ask(_)) {
                            Box::pin(self.deliver(outgoing, &round)).await;
                        }
                    }
                    return Ok(result);
                }
                () = round.request.ct.cancelled(), if !self.cancellation.is_cancelled() => {
                    self.cancellation.cancel();
                    continue;
                }
                outgoing = self.outbox.next() => outgoing,
                () = std::future::ready(()), if !self.unanswered.is_empty() => {
                    let questions = self.unanswered.iter();
                    return Err(questions.map(|(name, q)| (name.clone(), q.request.clone())).collect());
                }
            };
            Box::pin(self.deliver(outgoing, &round)).await;
        }
    }

    async fn deliver(&mut self, outgoing: Outgoing, round: &Round<'_>) {
        let RequestContext { peer, meta, .. } = round.request;
        match outgoing {
            Outgoing::Progress(progress) => {
                let Some(token) = meta.get_progress_token() else { return };
                // The protocol wants a number that grows with each notification.
                let done = match (progress.done.filter(|done| done.is_finite()), self.progress) {
                    (Some(done), last) if last.is_none_or(|last| done > last) => done,
                    (_, Some(last)) if progress.total.is_some() => last.next_up(),
                    (_, last) => last.unwrap_or_default() + 1.0,
                };
                self.progress = Some(done);
                let mut params = ProgressNotificationParam::new(token, done);
                params.total = progress.total.filter(|total| total.is_finite());
                params.message = Some(progress.message).filter(|message| !message.is_empty());
                drop(peer.notify_progress(params).await);
            }
            Outgoing::Log(line) if round.wants_logs => {
                let params = LoggingMessageNotificationParam::new(LoggingLevel::Info, line.into());
                drop(peer.notify_logging_message(params).await);
            }
            Outgoing::Log(_) => {}
            Outgoing::Lacks(capability) => self.lacks = Some(capability),
            Outgoing::Ask(question) if round.has_session => ask_now(*question, round.request).await,
            Outgoing::Ask(question) => {
                if let Some(answer) = self.early.remove(&question.name) {
                    return drop(question.reply.send(Ok(answer)));
                }
                let mut name = question.name.clone();
                while self.unanswered.contains_key(&name) {
                    name.push('_');
                }
                self.unanswered.insert(name, *question);
            }
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.outbox.close();
    }
}

/// Sends the question from the request's own task, so that rmcp puts it on that request's stream.
async fn ask_now(question: Question, context: &RequestContext<RoleServer>) {
    let Question { request, mut reply, .. } = question;
    let request = match request {
        InputRequest::Elicitation(request) => ServerRequest::ElicitRequest(request),
        InputRequest::CreateMessage(request) => ServerRequest::CreateMessageRequest(request),
        InputRequest::ListRoots(request) => ServerRequest::ListRootsRequest(request),
        _ => return,
    };
    let mut asked = match context.peer.send_cancellable_request(request, Default::default()).await {
        Ok(asked) => asked,
        Err(error) => return drop(reply.send(Err(error.to_string()))),
    };
    tokio::spawn(async move {
        tokio::select! {
            answer = &mut asked.rx => {
                let answer = answer.unwrap_or(Err(ServiceError::TransportClosed));
                drop(reply.send(answer.map(|answer| json!(answer)).map_err(|e| e.to_string())));
            }
            _ = tokio::time::timeout(PATIENCE, reply.closed()) => drop(asked.cancel(None).await),
        }
    });
}

/// A tool's own progress, and the steps of an agent that is served as a tool.
fn progress_in(event: Event, nested: bool) -> Option<Box<Progress>> {
    match event {
        Event::ToolProgress { progress, .. } if !nested => Some(progress),
        Event::ToolStarted(call) if nested => {
            Some(Box::new(format!("Calling {}", call.name).into()))
        }
        Event::Nested { event, .. } => progress_in(*event, true),
        _ => None,
    }
}
