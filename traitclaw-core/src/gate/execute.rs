//! The second half of the gate: running a tool, within its time.

use std::time::Duration;

use tracing::Instrument;
use tracing::field::Empty;

use super::closing::Closing;
use crate::internal::panic::{self, caught};
use crate::{Content, Failure, Gate, Outcome, PreparedCall, Refusal, RegisteredTool, ToolContext};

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
        let mut work = caught(call.run());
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
            Err(panic) => Outcome::Done(closing.fail(Failure::Panicked, &crashed(&panic)).await),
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
        verdict = panic::verdict(verdict) => verdict,
        () = given_up => Err("the run stopped before a hook had passed it".into()),
    }
}

pub(super) fn crashed(panic: &str) -> String {
    format!("The tool crashed: {panic}. Try other arguments or another tool.")
}
