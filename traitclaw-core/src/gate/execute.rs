//! The second half of the gate: running a tool, and turning whatever happens into a result.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tracing::field::{Empty, debug};
use tracing::{Instrument, Span};

use super::cap::cap;
use crate::text::hide_url_credentials;
use crate::tool::Effect;
use crate::{
    ArgumentError, Content, Decision, Event, Failure, Gate, Need, Outcome, Paused, Pending,
    PreparedCall, Refusal, RegisteredTool, ToolContext, ToolError, ToolResult, Wait,
};

/// How long a tool that watches for cancellation gets to clean up.
const GRACE: Duration = Duration::from_secs(2);

/// A call that the gate has let through, and that has not started.
pub struct Admitted<'t> {
    pub(super) tool: &'t RegisteredTool,
    pub(super) call: Box<dyn PreparedCall + 't>,
    pub(super) cx: ToolContext,
    pub(super) closing: Closing,
}

impl Admitted<'_> {
    /// The tool that is about to run.
    pub fn tool(&self) -> &RegisteredTool {
        self.tool
    }

    /// Runs the call within its timeout, and caps its result.
    pub fn run(mut self) -> impl Future<Output = Outcome> + Send {
        let name = self.tool.name();
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = format_args!("execute_tool {name}"),
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name,
            gen_ai.tool.call.id = self.cx.call_id(),
            "gen_ai.tool.type" = "function",
            gen_ai.tool.call.arguments = Empty,
            gen_ai.tool.call.result = Empty,
            "error.type" = Empty,
        );
        self.closing.span = span.clone();
        self.execute().instrument(span)
    }

    async fn execute(self) -> Outcome {
        let Self { tool, call, cx, mut closing } = self;
        // Hooks must see the call that ran, not the one that was edited or rewritten into it.
        closing.cx = cx.clone();
        let gate = cx.gate();
        if gate.is_cancelled() {
            return Outcome::Done(closing.fail(Failure::NotRun, crate::run::NOT_RUN).await);
        }
        let timeout = tool.timeout().unwrap_or(gate.limits.tool_timeout);
        let mut abandoned = CancelOnDrop(Some(&cx));
        let mut work = AssertUnwindSafe(call.run()).catch_unwind();
        let ended = tokio::select! {
            biased;
            ended = &mut work => Ok(ended),
            () = gate.cancelled() => Err((Failure::Interrupted, crate::run::INTERRUPTED.to_owned())),
            // In a block, so that a tool that is done at once never touches the timer.
            () = async { tokio::time::sleep(timeout).await } => {
                Err((Failure::TimedOut, format!("The tool was stopped after {timeout:?}, and may have had some of its effects. Ask it for less at a time.")))
            }
        };
        abandoned.0 = None;
        let ended = match ended {
            Ok(ended) => ended,
            Err((failure, mut message)) => {
                if cx.cancel() {
                    // What it says as it winds up tells the model how far it got.
                    match tokio::time::timeout(GRACE, &mut work).await {
                        Ok(Ok(Ok(output))) => {
                            message = format!("{message}\n{}", Content::join_text(&output.0))
                        }
                        Ok(Ok(Err(error))) => message = format!("{message}\n{error}"),
                        Ok(Err(_)) | Err(_) => {}
                    }
                }
                drop(work);
                return Outcome::Done(closing.fail(failure, &message).await);
            }
        };
        match ended {
            Ok(Ok(output)) => Outcome::Done(closing.finish(output.0, None).await),
            Ok(Err(error)) => Box::pin(closing.on_error(error, &cx)).await,
            Err(panic) => {
                let message = panic_message(&*panic);
                Outcome::Done(closing.fail(Failure::Panicked, &message).await)
            }
        }
    }
}

/// Tells work that a tool has spawned when the run's future is dropped.
struct CancelOnDrop<'a>(Option<&'a ToolContext>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.map(ToolContext::cancel);
    }
}

/// What is needed to give a call its result, however far it got.
pub(super) struct Closing {
    /// The call as the model made it or, once admitted, as it runs.
    pub(super) cx: ToolContext,
    pub(super) started: Option<Instant>,
    /// The arguments that a person put in the place of the model's.
    pub(super) edited: Option<String>,
    pub(super) span: Span,
}

impl Closing {
    async fn on_error(&self, mut error: ToolError, cx: &ToolContext) -> Outcome {
        let message = error.to_string();
        let effect = std::mem::replace(&mut error.effect, Effect::TellModel);
        let failure = if error.as_error().is::<ArgumentError>() {
            Failure::BadArguments
        } else {
            Failure::Error
        };
        if matches!(effect, Effect::TellModel | Effect::EndRun) {
            trace_sources(&cx.call().name, &error);
        }
        match effect {
            Effect::TellModel => Outcome::Done(self.fail(failure, &message).await),
            Effect::EndRun => Outcome::Fatal(self.fail(failure, &message).await),
            Effect::Pause(pause) => {
                let (pending, state) = *pause;
                Outcome::Waiting(Box::new(Wait {
                    pending,
                    paused: Some(Paused { call: cx.call().clone(), state }),
                }))
            }
            Effect::AwaitAnswer => {
                let pending = Pending::new(Need::Answer, cx.call().clone(), message);
                match cx.gate().ask(&pending, cx).await {
                    Decision::Answer(content) => Outcome::Done(self.finish(content, None).await),
                    Decision::Deny(reason) => {
                        Outcome::Done(self.fail(Failure::Denied, &reason).await)
                    }
                    _ => Outcome::Waiting(Box::new(Wait { pending, paused: None })),
                }
            }
        }
    }

    pub(super) async fn fail(&self, failure: Failure, message: &str) -> ToolResult {
        self.finish(vec![Content::Text(hide_url_credentials(message).into())], Some(failure)).await
    }

    pub(super) async fn finish(
        &self,
        content: Vec<Content>,
        failure: Option<Failure>,
    ) -> ToolResult {
        let (gate, call) = (self.cx.gate(), self.cx.call());
        let mut result = ToolResult { failure, ..ToolResult::ok(call, content) };
        if let Some(arguments) = &self.edited {
            result.content.push(format!("[The user changed the arguments to {arguments}]").into());
        }
        for hook in gate.all_hooks() {
            let verdict =
                Box::pin(within_grace(gate, hook.after_tool(call, &mut result, &gate.values)));
            if let Err(refusal) = verdict.await {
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
        let elapsed = self.started.map(|started| started.elapsed()).unwrap_or_default();
        gate.emit(|| Event::ToolFinished { result: Box::new(result.clone()), elapsed });
        result
    }
}

/// A hook's verdict. One that has none soon after the run is cancelled counts as a refusal.
pub(super) async fn within_grace(
    gate: &Gate,
    verdict: impl Future<Output = Result<(), Refusal>>,
) -> Result<(), Refusal> {
    let given_up = async {
        gate.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        biased;
        verdict = verdict => verdict,
        () = given_up => Err("the run stopped before a hook had passed it".into()),
    }
}

fn trace_sources(tool: &str, error: &ToolError) {
    for source in std::iter::successors(error.as_error().source(), |source| source.source()) {
        tracing::warn!(tool, source = %hide_url_credentials(&source.to_string()), "cause of a tool's error");
    }
}

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    format!(
        "The tool crashed: {}. Try other arguments or another tool.",
        text.unwrap_or("no message")
    )
}
