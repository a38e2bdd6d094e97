//! Making room because someone asked, not because the window is full.

use traitclaw_core::driver::Step;
use traitclaw_core::internal::panic::caught;
use traitclaw_core::{Run, Stop};

use crate::driver::Driver;
use crate::error::Halt;
use crate::{Request, RunError};

const MAX_SUMMARY_BYTES: usize = 8_000;

impl Request {
    /// Replaces the history of a [resumed](crate::Agent::resume) run with a summary, but for its
    /// prompt and its last turn. The run does not go on.
    pub async fn compact(mut self) -> Result<Run, RunError> {
        self.prompt = None;
        let mut driver = Driver::open(self).await?;
        let stop = match driver.run.next(&driver.gate.limits) {
            Step::Stop(stop) => stop,
            Step::AskModel | Step::RunCalls(_) => Stop::Cancelled,
        };
        let last_turn = driver.run.turn_start(driver.run.messages().len().saturating_sub(1));
        let summarized = if last_turn > 1 {
            let summarized = caught(driver.summarize(last_turn, MAX_SUMMARY_BYTES)).await;
            summarized.map_err(Halt::panicked).flatten()
        } else {
            Ok(())
        };
        let closed = driver.close(stop.into()).await;
        match summarized.err().or(closed.cause.is_some().then_some(closed)) {
            Some(halt) => Err(RunError::new(halt, driver.run)),
            None => Ok(driver.run),
        }
    }
}
