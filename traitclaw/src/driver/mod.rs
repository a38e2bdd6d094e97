//! For the writer of a driver or a store: the [`Gate`] that every tool call passes, the [`Entry`]s
//! that rebuild a [`Run`], and a run taken one step at a time.
//!
//! A driver that keeps the journal itself may do each step on another machine, as
//! `traitclaw-temporal` does. The steps are those of [`Request::run`], done by the same code.
//!
//! ```
//! use traitclaw::driver::{Next, Work};
//! use traitclaw::testing::ScriptedModel;
//! use traitclaw::{Agent, Run, Stop};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Agent::builder().model(ScriptedModel::new().says("Hello.")).build()?;
//! let mut run = Run::new();
//! let mut step = agent.request("Hi").continuing(run.clone()).step(Work::Begin).await;
//! let stop = loop {
//!     // A real driver commits the entries here.
//!     step.entries.into_iter().for_each(|entry| run.apply(entry));
//!     let work = match step.next {
//!         Next::Advance => Work::Advance,
//!         Next::Calls(calls) => Work::Call { index: calls[0].0, again: false },
//!         Next::Stop(stop) => Work::Stop { stop, lost: Vec::new() },
//!         Next::Stopped(stop) => break stop,
//!     };
//!     step = agent.resume(run.clone()).step(work).await;
//! };
//! assert_eq!((stop, run.content().as_str()), (Stop::Finished, "Hello."));
//! # Ok(()) }
//! ```

mod ask;
mod calls;
mod context;
mod early;
mod open;
mod prompts;
mod spans;
mod stepping;
mod trace_content;

use std::sync::Arc;

use tracing::Instrument;
#[doc(inline)]
pub use traitclaw_core::driver::*;
use traitclaw_core::internal::panic::caught;
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{
    Memo, Output, Prices, ReadResult, RegisteredTool, Run, Stop, ToolRegistry, ToolSet,
};

use self::context::Gauge;
pub use self::stepping::{Next, Stepped, Work};
use crate::error::Halt;
use crate::session::Journal;
use crate::tool_search::LocalSearch;
use crate::{Request, RunError};

/// Drives a [`Run`] on tokio: asks the model, runs the calls, and commits each step.
pub(crate) struct Driver {
    request: Request,
    run: Run,
    gate: Arc<Gate>,
    journal: Option<Box<dyn Journal>>,
    /// The agent's instructions with the request's, where it has any.
    instructions: Option<String>,
    registry: Arc<dyn ToolRegistry>,
    search: Option<Box<LocalSearch>>,
    /// The registry's last set, and that set with [`ReadResult`].
    with_pager: Option<(ToolSet, ToolSet)>,
    /// What the model has encoded of this run, and for which tools.
    encoded: Option<(ToolSet, Memo)>,
    prices: Option<Prices>,
    gauge: Gauge,
    /// Whether read-only calls may start while their reply streams in.
    starts_calls_early: bool,
}

pub(crate) async fn run(request: Request) -> Result<Output, RunError> {
    let mut driver = Driver::open(request).await?;
    let span = spans::agent(&driver);
    #[cfg(feature = "tools")]
    let supervisor = driver.request.agent.supervisor(&driver.gate);
    let halt = driver.drive_in_time().instrument(span.clone()).await;
    #[cfg(feature = "tools")]
    if let Some(supervisor) = supervisor {
        Box::pin(supervisor.wind_down()).await;
    }
    let halt = driver.close(halt).await;
    spans::end_agent(&span, &driver.run, halt.stop);
    match halt.stop {
        Stop::Finished => Ok(driver.run.into_output()),
        _ => Err(RunError::new(halt, driver.run)),
    }
}

pub(crate) async fn current_tools(registry: &dyn ToolRegistry) -> ToolSet {
    if let Some(refresh) = registry.refresh() {
        refresh.await;
    }
    registry.tools()
}

impl Driver {
    async fn drive_in_time(&mut self) -> Halt {
        let deadline = self.gate.limits.max_time.zip(self.gate.cancellation.clone());
        let mut late = false;
        let timer = async {
            if let Some((time, cancellation)) = deadline {
                tokio::time::sleep(time).await;
                late = !cancellation.is_cancelled();
                cancellation.cancel();
            }
            std::future::pending().await
        };
        let drive = async {
            loop {
                if let Err(halt) = self.step().await {
                    return halt;
                }
            }
        };
        let halt = tokio::select! {
            biased;
            halt = timer => halt,
            halt = caught(drive) => halt.unwrap_or_else(Halt::panicked),
        };
        if late && halt.stop == Stop::Cancelled { Stop::TimeLimit.into() } else { halt }
    }

    /// Does the next thing. Every end of a run, the good one too, comes out as a [`Halt`].
    async fn step(&mut self) -> Result<(), Halt> {
        let mut step = self.run.next(&self.gate.limits);
        if let Some(typed) = &mut self.request.typed {
            step = typed.steer(&self.run, step)?;
        }
        if matches!(step, Step::AskModel | Step::Stop(Stop::Finished)) && self.read_inbox().await {
            return Ok(());
        }
        self.commit().await?;
        match step {
            Step::Stop(Stop::Finished) if self.run.stopped().is_none() => {
                self.check_completion().await
            }
            _ if self.run.stopped().is_none() && self.gate.is_cancelled() => {
                Err(Stop::Cancelled.into())
            }
            Step::Stop(stop) => Err(stop.into()),
            Step::AskModel => {
                self.gate.exhausted_above().map_or(Ok(()), Err)?;
                self.take_turn().await
            }
            Step::RunCalls(batch) => {
                let tools = self.tools().await?;
                self.run_calls(&tools, batch, calls::InFlight::default()).await
            }
        }
    }

    async fn read_inbox(&mut self) -> bool {
        let Some(inbox) = self.request.inbox.as_ref().filter(|_| self.run.stopped().is_none())
        else {
            return false;
        };
        let mut messages = inbox.take();
        messages.extend(inbox.fetch(&self.gate.conversation));
        if !messages.is_empty() {
            messages = Box::pin(prompts::screen_messages(&self.gate, messages)).await;
        }
        self.run.keep_saved_values();
        let any = !messages.is_empty();
        messages.into_iter().for_each(|message| self.run.say(message));
        any
    }

    async fn check_completion(&mut self) -> Result<(), Halt> {
        for checks in [&self.request.agent.0.options.completions, &self.request.completions] {
            for check in checks {
                if let Err(reason) =
                    unless_cancelled(&self.gate, check.check(&self.run, &self.gate.values)).await?
                {
                    let reason = shorten(&reason, self.gate.limits.max_result_bytes);
                    self.run.say(format!("The task is not done yet: {reason}"));
                    return Ok(());
                }
            }
        }
        // A message may have come while the checks ran.
        if self.read_inbox().await { Ok(()) } else { Err(Stop::Finished.into()) }
    }

    /// The tools as they are now, less those that the rules deny outright.
    async fn tools(&mut self) -> Result<ToolSet, Halt> {
        if let Some(refresh) = self.registry.refresh() {
            unless_cancelled(&self.gate, refresh).await?;
        }
        let mut tools = self.gate.offered(self.registry.tools());
        if let Some(search) = &mut self.search {
            tools = search.offer(tools, &self.gate.conversation);
        }
        if let Some(typed) = &self.request.typed {
            tools = typed.offer(tools);
        }
        if ReadResult::is_needed(&self.gate.conversation) {
            tools = self.add_pager(tools);
        }
        // Again, for the tools that the run has added.
        Ok(self.gate.offered(tools))
    }

    fn add_pager(&mut self, tools: ToolSet) -> ToolSet {
        self.with_pager.take_if(|(without, _)| !without.is_same(&tools));
        let add_pager = || {
            (
                tools.clone(),
                ToolSet::merge(&[tools, ToolSet::from_iter([RegisteredTool::new(ReadResult)])]),
            )
        };
        self.with_pager.get_or_insert_with(add_pager).1.clone()
    }

    /// Makes what has happened so far survive a crash.
    async fn commit(&mut self) -> Result<(), Halt> {
        let Some(journal) = &mut self.journal else { return Ok(()) };
        let entries = self.run.take_entries();
        if entries.is_empty() {
            return Ok(());
        }
        // A journal with a gap would replay wrongly, so nothing is written after a failure.
        let appended = caught(async { journal.append(entries).await.map_err(Halt::because) }).await;
        appended.map_err(Halt::panicked).flatten().inspect_err(|_| self.journal = None)
    }

    async fn close(&mut self, halt: Halt) -> Halt {
        self.run.used(self.gate.take_delegated_usage());
        self.run.stop(halt.stop);
        let halt = self.commit().await.err().unwrap_or(halt);
        self.run.forget_entries();
        halt
    }
}

async fn unless_cancelled<T>(gate: &Gate, work: impl Future<Output = T>) -> Result<T, Halt> {
    tokio::select! {
        biased;
        () = gate.cancelled() => Err(Stop::Cancelled.into()),
        done = work => Ok(done),
    }
}
