//! `traitclaw run`, and the driving of any one request to its end.

use std::io::Read;
use std::time::Duration;

use tokio::time::MissedTickBehavior;
use traitclaw::{Event, Request};

use crate::args::{Options, OutputFormat};
use crate::error::{Error, Exit};
use crate::report::{self, Ending};
use crate::session::Session;
use crate::signal;
use crate::terminal::{self, Live};

const MAX_INPUT_BYTES: u64 = 32 << 20;
/// Deltas that come faster than this are written together.
const WRITE_INTERVAL: Duration = Duration::from_millis(5);

/// `text`, or standard input if that is `-`.
pub(crate) fn or_standard_input(text: String) -> Result<String, Error> {
    if text != "-" {
        return Ok(text);
    }
    let input = std::io::read_to_string(
        encoding_rs_io::DecodeReaderBytes::new(std::io::stdin()).take(MAX_INPUT_BYTES + 1),
    )?;
    if input.len() as u64 > MAX_INPUT_BYTES {
        return Err(Error::Usage(
            "standard input is over the limit of 32 MiB; put it in a file for the agent to read"
                .into(),
        ));
    }
    Ok(input)
}

pub(crate) async fn prompt(options: Options, prompt: String) -> Result<Exit, Error> {
    let output = options.output;
    let request = async {
        let prompt = or_standard_input(prompt)?;
        if prompt.trim().is_empty() {
            return Err(Error::Usage("the prompt is empty; say what the agent should do".into()));
        }
        let mut session = Session::choose(options).await?;
        let request = session.agent().await?.request(prompt);
        Ok((session.within(request)?, session.id))
    };
    drive(request.await, output).await
}

/// Runs a request, shows how it goes and how it ends, and gives the exit status.
pub(crate) async fn drive(
    prepared: Result<(Request, String), Error>,
    output: OutputFormat,
) -> Result<Exit, Error> {
    let (request, session) = match prepared {
        Ok(prepared) => prepared,
        Err(error) if output == OutputFormat::Text => return Err(error),
        Err(error) => return terminal::print_json(&report::not_started(&error)).and(Err(error)),
    };
    let ending = watch(request.cancel_on(signal::cancellation()), output, &session).await?;
    ending.explain(&session);
    Ok(ending.stop.into())
}

/// Runs a request, showing its events and then its answer.
pub(crate) async fn watch(
    request: Request,
    output: OutputFormat,
    session: &str,
) -> Result<Ending, Error> {
    let (mut live, mut events) = (Live::new(output), request.stream());
    let mut writes = tokio::time::interval(WRITE_INTERVAL);
    writes.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let ending = loop {
        tokio::select! {
            biased;
            event = events.next() => match event {
                Some(Ok(Event::Finished(finished))) => break Ending::finished(*finished),
                Some(Ok(event)) => live.show(&event),
                Some(Err(error)) => break Ending::stopped(error),
                None => unreachable!("a stream ends with `Finished` or an error"),
            },
            _ = writes.tick(), if live.has_unwritten() => live.flush(),
        }
        if live.has_no_reader() {
            events.cancel();
        }
    };
    let answer_was_shown = live.finish();
    match output {
        OutputFormat::Text if answer_was_shown || ending.output.content.is_empty() => {}
        OutputFormat::Text => terminal::print(&ending.output.content)?,
        OutputFormat::Json | OutputFormat::Events => {
            terminal::print_json(&ending.to_json(session))?
        }
    }
    Ok(ending)
}
