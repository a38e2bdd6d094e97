//! One model request: hooks, streaming, and a second try when the history proves too long.

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::Instrument;
use traitclaw_core::driver::{CallKind, Gate, Step};
use traitclaw_core::internal::panic::verdict;
use traitclaw_core::{
    Delta, Event, Memo, ModelErrorKind, ModelRequest, Refusal, Reply, Settings, ToolCall,
    ToolChoice, ToolSet, Usage,
};

use super::calls::InFlight;
use super::context::{Pressure, rough_tokens};
use super::early::EarlyCalls;
use super::{Driver, spans, unless_cancelled};
use crate::error::Halt;
use crate::{Cause, lock};

/// How often one turn makes room after a provider has found it too long.
const MAX_OVERFLOWS: usize = 3;

impl Driver {
    pub(super) async fn take_turn(&mut self) -> Result<(), Halt> {
        let tools = self.tools().await?;
        if self.gauge.is_full(&self.run, self.instructions().len(), &tools) {
            Box::pin(self.make_room(Pressure::Estimated)).await?;
        }
        self.gate.emit(|| Event::TurnStarted { turn: self.run.turns() + 1 });
        let mut overflows = 0;
        let (reply, early) = loop {
            if self.encoded.as_ref().is_none_or(|(encoded_for, _)| !encoded_for.is_same(&tools)) {
                self.encoded = Some((tools.clone(), Memo::default()));
            }
            let span = spans::chat(self, Some(self.settings()));
            let asked = self.ask(&tools).instrument(span.clone()).await;
            spans::end_chat(&span, asked.as_ref().map(|(reply, _)| reply));
            match asked {
                Ok(asked) => break asked,
                Err(halt) if is_overflow(&halt) && overflows < MAX_OVERFLOWS => {
                    overflows += 1;
                    self.gauge.overflowed(&self.run, self.instructions().len(), &tools);
                    if !Box::pin(self.make_room(Pressure::Refused)).await? {
                        return Err(halt);
                    }
                }
                Err(halt) => return Err(halt),
            }
        };
        self.gauge.calibrate(reply.usage.input_tokens);
        self.gate.emit(|| Event::Replied { finish: reply.finish, usage: reply.usage });
        let journaled = self.journal.is_some() && self.request.is_in_session();
        self.run.replied(reply, &self.gate.limits, |call| kind_of(call, &tools, journaled));

        let Some(early) = early else { return Ok(()) };
        self.commit().await?;
        let Step::RunCalls(mut batch) = self.run.next(&self.gate.limits) else { return Ok(()) };
        let in_flight = early.claim(&mut batch).unwrap_or_else(InFlight::default);
        self.run_calls(&tools, batch, in_flight).await
    }

    /// The reply as the hooks leave it, and the calls that started while it streamed in.
    async fn ask<'t>(
        &mut self,
        tools: &'t ToolSet,
    ) -> Result<(Reply, Option<EarlyCalls<'t>>), Halt> {
        let gate = &self.gate;
        let reviewed = gate.all_hooks().any(|hook| hook.reviews_replies());
        // The flag spares each delta the lock.
        let (early, any_early) = (Mutex::new(None), AtomicBool::new(false));
        let mut streamed = false;
        let mut reply = {
            let mut request = self.model_request(tools);
            if let Err(refusal) = screen(gate, &mut request).await? {
                self.run.withdraw();
                return Err(Halt::because(refusal));
            }
            request.memo = self
                .encoded
                .as_ref()
                .map(|(_, memo)| memo)
                .filter(|_| self.is_unchanged(&request, tools));

            let mut deltas = |delta: Delta<'_>| match delta {
                _ if reviewed => {}
                Delta::Text(text) => {
                    streamed = true;
                    gate.emit(|| Event::Text(text.into()));
                }
                Delta::Reasoning(text) => gate.emit(|| Event::Reasoning(text.into())),
                Delta::Call(call) if self.starts_calls_early => {
                    any_early.store(true, Relaxed);
                    lock(&early)
                        .get_or_insert_with(|| EarlyCalls::new(self.run.next_places()))
                        .offer(call, gate, tools);
                }
                Delta::Restart(error) => {
                    (streamed, *lock(&early)) = (false, None);
                    gate.emit(|| Event::Restarted { reason: error.to_string() });
                }
                _ => {}
            };
            let mut replying = self.request.agent.0.model.reply(&request, &mut deltas);
            let replying = std::future::poll_fn(|cx| {
                let reply = replying.as_mut().poll(cx);
                if reply.is_pending()
                    && any_early.load(Relaxed)
                    && let Some(early) = &mut *lock(&early)
                {
                    early.advance(cx);
                }
                reply
            });
            unless_cancelled(gate, replying).await?.map_err(Halt::because)?
        };
        if reply.usage.total_tokens() == 0 {
            reply.usage = self.usage_for_budgets(&reply);
        }
        self.spend(&mut reply.usage);
        if let Err(halt) = review(&self.gate, &mut reply).await {
            self.run.used(reply.usage);
            return Err(halt);
        }
        if !streamed && self.gate.listener.is_some() && !reply.text().is_empty() {
            self.gate.emit(|| Event::Text(reply.text().into()));
        }
        Ok((reply, lock(&early).take()))
    }

    fn model_request<'a>(&'a self, tools: &'a ToolSet) -> ModelRequest<'a> {
        let options = &self.request.agent.0.options;
        let mut request = ModelRequest::new(self.run.messages());
        request.instructions = Cow::Borrowed(self.instructions());
        request.tools = Cow::Borrowed(tools);
        request.settings = Cow::Borrowed(self.settings());
        request.stream = options.streaming.unwrap_or(self.gate.listener.is_some());
        request.tool_choice =
            match self.request.tool_choice.as_ref().unwrap_or(&options.tool_choice) {
                ToolChoice::Required | ToolChoice::Tool(_) if self.run.turns() > 0 => {
                    ToolChoice::Auto
                }
                // A provider refuses the choice of a tool that it is not offered.
                ToolChoice::Tool(name) if tools.get(name).is_none() => ToolChoice::Auto,
                choice => choice.clone(),
            };
        request
    }

    /// Whether the hooks left alone all that the model's memo depends on.
    fn is_unchanged(&self, request: &ModelRequest<'_>, tools: &ToolSet) -> bool {
        std::ptr::eq(&*request.messages, self.run.messages())
            && std::ptr::eq(&*request.instructions, self.instructions())
            && request.tools.is_same(tools)
            && matches!(request.settings, Cow::Borrowed(_))
    }

    fn settings(&self) -> &Settings {
        self.request.settings.as_deref().unwrap_or(&self.request.agent.0.options.settings)
    }

    fn instructions(&self) -> &str {
        self.instructions.as_deref().unwrap_or(&self.request.agent.0.options.instructions)
    }

    /// For a provider that reports no usage: an estimate, where a budget would else never be reached.
    fn usage_for_budgets(&self, reply: &Reply) -> Usage {
        let has_budget =
            |gate: &Gate| gate.limits.max_tokens.is_some() || gate.limits.max_cost.is_some();
        if !self.gate.lineage().any(has_budget) {
            return Usage::default();
        }
        let answer = [traitclaw_core::Message::Assistant(reply.parts.clone())];
        Usage::new(rough_tokens(self.run.messages()), rough_tokens(&answer))
    }

    /// Prices a request, and counts it against the budgets.
    pub(super) fn spend(&self, usage: &mut Usage) {
        if let Some(prices) = &self.prices {
            usage.cost = prices.cost(usage);
        }
        self.gate.spend(*usage);
    }
}

/// The hooks' verdict on a request.
pub(super) async fn screen(
    gate: &Gate,
    request: &mut ModelRequest<'_>,
) -> Result<Result<(), Refusal>, Halt> {
    for hook in gate.all_hooks() {
        let checking = verdict(hook.before_model(request, &gate.values));
        if let Err(refusal) = unless_cancelled(gate, checking).await? {
            return Ok(Err(refusal));
        }
    }
    Ok(Ok(()))
}

async fn review(gate: &Gate, reply: &mut Reply) -> Result<(), Halt> {
    for hook in gate.all_hooks() {
        unless_cancelled(gate, verdict(hook.after_model(reply, &gate.values)))
            .await?
            .map_err(Halt::because)?;
    }
    Ok(())
}

fn kind_of(call: &ToolCall, tools: &ToolSet, journaled: bool) -> CallKind {
    let Some(policy) = tools.get(&call.name).map(|tool| tool.definition().policy) else {
        return CallKind::default();
    };
    CallKind {
        repeatable: policy.idempotent || (policy.journals_itself && journaled),
        ..policy.into()
    }
}

pub(super) fn is_overflow(halt: &Halt) -> bool {
    matches!(halt.cause.as_deref(), Some(Cause::Model(error)) if error.kind == ModelErrorKind::ContextTooLong)
}
