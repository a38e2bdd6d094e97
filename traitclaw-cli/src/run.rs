//! `traitclaw run`, and the driving of any one request to its end.

use std::io::Read;

use traitclaw::session::{SessionStore, SqliteStore, StoreError};
use traitclaw::{Agent, AgentBuilder, CancellationToken, Event, Request};

use crate::args::{Options, OutputFormat, SetupOptions};
use crate::error::{Error, Exit};
use crate::report::{self, Ending};
use crate::setup::{self, Setup};
use crate::terminal::{self, Asker, Live};

/// Where a session keeps its [`SetupOptions`].
const OPTIONS: &str = "traitclaw.command";
/// How many of the latest sessions `--continue` looks through.
const CONTINUE_DEPTH: usize = 200;
const MAX_INPUT_BYTES: u64 = 32 << 20;

/// A session, and the options that it goes on with.
pub(crate) struct Session {
    pub(crate) id: String,
    pub(crate) store: SqliteStore,
    pub(crate) setup: Setup,
}

impl Session {
    /// The session that `--session` or `--continue` names, else a new one.
    pub(crate) async fn choose(options: Options) -> Result<Self, Error> {
        let store = setup::store()?;
        let id = match options.session {
            Some(id) => id,
            None if options.continue_latest => latest_in(&store, &options.setup).await?,
            None => uuid::Uuid::new_v4().simple().to_string()[..12].into(),
        };
        let earlier = match options_of(&store, &id).await {
            Err(Error::Store(StoreError::NotFound(_))) => SetupOptions::default(),
            earlier => earlier?,
        };
        Ok(Self { setup: Setup::new(options.setup.over(earlier))?, id, store })
    }

    /// What any agent of this session starts from. It asks in the terminal if there is one.
    pub(crate) async fn base(&self, asker: &Asker) -> Result<AgentBuilder, Error> {
        let base = self.setup.base().await?.store(self.store.clone());
        Ok(if Asker::is_possible() { base.approver(asker.clone()) } else { base })
    }

    pub(crate) async fn agent(&self) -> Result<Agent, Error> {
        self.setup.agent(self.base(&Asker::default()).await?)
    }

    /// Puts a request in this session.
    pub(crate) fn within(&self, request: Request) -> Result<Request, Error> {
        Ok(request.session(&self.id).save(OPTIONS, self.setup.options.stored()?))
    }
}

async fn options_of(store: &SqliteStore, id: &str) -> Result<SetupOptions, Error> {
    Ok(store.load(&id.into()).await?.conversation().load(OPTIONS)?.unwrap_or_default())
}

async fn latest_in(store: &SqliteStore, options: &SetupOptions) -> Result<String, Error> {
    let workspace = Some(options.workspace()?);
    let sessions = store.list(None).await?.into_iter();
    // A scheduled job's session is not the one that the user was in.
    for session in sessions.filter(|session| !session.id.starts_with("cron_")).take(CONTINUE_DEPTH)
    {
        if options_of(store, &session.id).await.is_ok_and(|options| options.workspace == workspace)
        {
            return Ok(session.id);
        }
    }
    Err(Error::Usage("this workspace has no session to continue; leave out --continue, or name one with --session".into()))
}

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
        let session = Session::choose(options).await?;
        Ok((session.within(session.agent().await?.request(prompt))?, session.id))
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
    let cancellation = CancellationToken::new();
    tokio::spawn(cancel_on_signal(cancellation.clone()));
    let ending = watch(request.cancel_on(cancellation), output, &session).await?;
    ending.explain(&session);
    Ok(ending.stop.into())
}

/// Runs a request, showing its events and then its answer.
pub(crate) async fn watch(
    request: Request,
    output: OutputFormat,
    session: &str,
) -> Result<Ending, Error> {
    let mut live = Live::new(output == OutputFormat::Text);
    let mut events = request.stream();
    let ending = loop {
        match events.next().await {
            Some(Ok(Event::Finished(finished))) => break Ending::finished(*finished),
            Some(Ok(event)) if output == OutputFormat::Events => {
                if terminal::print_json(&event).is_err() {
                    events.cancel();
                }
            }
            Some(Ok(event)) => live.show(&event),
            Some(Err(error)) => break Ending::stopped(error),
            None => unreachable!("a stream ends with `Finished` or an error"),
        }
    };
    let answer_was_shown = live.finish();
    match output {
        OutputFormat::Text if answer_was_shown || ending.output.content.is_empty() => {
            Ok(Exit::Finished)
        }
        OutputFormat::Text => terminal::print(&ending.output.content),
        OutputFormat::Json | OutputFormat::Events => terminal::print_json(&ending.to_json(session)),
    }?;
    Ok(ending)
}

/// The first signal stops the run in good order. A second ends the process, which the journal survives.
pub(crate) async fn cancel_on_signal(cancellation: CancellationToken) {
    terminal::stop_signal().await;
    cancellation.cancel();
    terminal::stop_signal().await;
    std::process::exit(Exit::Resumable as i32);
}
