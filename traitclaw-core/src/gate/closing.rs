//! The end of a call: its result or its wait, and the event that tells of it.

use std::time::Instant;

use tracing::Span;
use tracing::field::debug;

use super::cap::cap;
use super::execute::within_grace;
use crate::text::hide_url_credentials;
use crate::tool::Effect;
use crate::{
    ArgumentError, Content, Decided, Decision, Event, Failure, MissingValue, Need, Outcome, Paused,
    Pending, ToolCall, ToolContext, ToolError, ToolResult, Wait,
};

const TRIED: &str = "[An earlier try failed for want of a value, and may have had some effects.]";

/// What is needed to give a call its result, however far it got.
pub(super) struct Closing {
    /// The call as the model made it or, once admitted, as it runs.
    pub(super) cx: ToolContext,
    /// Set for as long as a listener has heard of the call's start and not of its end.
    pub(super) started: Option<Instant>,
    /// The arguments that a person put in the place of the model's.
    pub(super) edited: Option<String>,
    pub(super) span: Span,
}

impl Closing {
    pub(super) async fn on_error(&mut self, mut error: ToolError, cx: &ToolContext) -> Outcome {
        let message = error.to_string();
        let effect = std::mem::replace(&mut error.effect, Effect::TellModel);
        let failure = if error.as_error().is::<ArgumentError>() {
            Failure::BadArguments
        } else {
            Failure::Error
        };
        let missing = MissingValue::behind(error.as_error());
        match (missing, &effect) {
            (Some(missing), _) => missing.trace(&cx.call().name),
            (None, Effect::TellModel | Effect::EndRun) => trace_sources(&cx.call().name, &error),
            (None, _) => {}
        }
        match effect {
            Effect::TellModel => {
                match missing.and_then(|missing| wait_again(cx, Obstacle::Missing(missing))) {
                    // It is decided anew, since the tool may have had effects before it asked.
                    Some(mut wait) => {
                        if !std::mem::replace(&mut wait.was_tried, true) {
                            wait.pending.reason = format!("{} {TRIED}", wait.pending.reason);
                        }
                        self.wait(*wait)
                    }
                    None => Outcome::Done(self.fail(failure, &message).await),
                }
            }
            Effect::EndRun => Outcome::Fatal(self.fail(failure, &message).await),
            Effect::Pause(pause) => {
                let (pending, state) = *pause;
                let paused = Some(Paused { call: cx.call().clone(), state });
                self.wait(Wait { paused, ..Wait::new(pending) })
            }
            Effect::AwaitAnswer => {
                let pending = Pending::new(Need::Answer, cx.call().clone(), message);
                match cx.gate().ask(&pending, cx).await {
                    Decision::Answer(content) => Outcome::Done(self.finish(content, None).await),
                    Decision::Deny(reason) => {
                        Outcome::Done(self.fail(Failure::Denied, &reason).await)
                    }
                    _ => self.wait(Wait::new(pending)),
                }
            }
        }
    }

    pub(super) async fn fail(&mut self, failure: Failure, message: &str) -> ToolResult {
        let message = hide_url_credentials(message);
        self.finish(vec![Content::Text(message.into())], Some(failure)).await
    }

    pub(super) async fn finish(
        &mut self,
        content: Vec<Content>,
        failure: Option<Failure>,
    ) -> ToolResult {
        let (gate, call) = (self.cx.gate(), self.cx.call());
        let mut result = ToolResult { failure, ..ToolResult::ok(call, content) };
        if let Some(arguments) = &self.edited {
            result.content.push(format!("[The user changed the arguments to {arguments}]").into());
        }
        for hook in gate.all_hooks() {
            let verdict = async { hook.after_tool(call, &mut result, &gate.values).await };
            if let Err(refusal) = Box::pin(within_grace(gate, verdict)).await {
                refusal.missing.inspect(|missing| missing.trace(&call.name));
                result = ToolResult::failed(
                    call,
                    Failure::Denied,
                    format!("The result was withheld: {refusal}"),
                );
            }
        }
        result.call_id.clone_from(&call.id);
        if let Some(failure) = result.failure {
            self.span.record("otel.status_code", "ERROR").record("error.type", debug(failure));
        }
        cap(&mut result.content, &self.cx);
        self.report(|_| result.clone());
        result
    }

    pub(super) fn wait(&mut self, wait: Wait) -> Outcome {
        self.started = None;
        self.cx.gate().emit(|| Event::ToolWaiting {
            call_id: self.cx.call_id().into(),
            need: wait.pending.need,
            reason: wait.pending.reason.clone(),
        });
        Outcome::Waiting(Box::new(wait))
    }

    fn report(&mut self, result: impl FnOnce(&ToolCall) -> ToolResult) {
        let Some(started) = self.started.take() else { return };
        self.cx.gate().emit(|| Event::ToolFinished {
            result: Box::new(result(self.cx.call())),
            elapsed: started.elapsed(),
        });
    }
}

/// A call may be dropped halfway, as when it started early and its reply was then discarded.
impl Drop for Closing {
    fn drop(&mut self) {
        self.report(|call| ToolResult::failed(call, Failure::Interrupted, crate::run::INTERRUPTED));
    }
}

/// Why a decision could not be carried out.
pub(super) enum Obstacle {
    Missing(MissingValue),
    UnknownTool,
    BadArguments,
}

/// The wait that the call had, if any, for a decision that could not be carried out. The mistake is
/// then the decider's or the program's, so the model is not the one to be told.
pub(super) fn wait_again(cx: &ToolContext, obstacle: Obstacle) -> Option<Box<Wait>> {
    let Decided { wait, decision } = cx.invocation().decided.as_deref()?;
    let mut wait = Box::new(wait.clone());
    if let Decision::Edit(arguments) = decision
        && !matches!(obstacle, Obstacle::BadArguments)
    {
        (wait.pending.call.arguments, wait.pending.preview) = (arguments.to_string(), None);
        wait.edit = Some(arguments.clone());
    }
    wait.pending.missing_value = match obstacle {
        Obstacle::Missing(missing) => Some(missing.type_name().into()),
        Obstacle::UnknownTool | Obstacle::BadArguments => None,
    };
    Some(wait)
}

fn trace_sources(tool: &str, error: &ToolError) {
    for source in std::iter::successors(error.as_error().source(), |source| source.source()) {
        let source = hide_url_credentials(&source.to_string()).into_owned();
        tracing::warn!(tool, %source, "cause of a tool's error");
    }
}
