//! The session that a command works in.

use serde::{Deserialize, Serialize};
use traitclaw::config::Home;
use traitclaw::session::{SessionStore, SqliteStore, StoreError};
use traitclaw::{AgentBuilder, Request};

use crate::args::Options;
use crate::error::Error;
use crate::setup::{Setup, SetupOptions};
use crate::terminal::{self, Asker};

/// Where a session keeps its [`Record`].
const RECORD: &str = "traitclaw.command";

/// What the command keeps in a session.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    #[serde(flatten)]
    options: SetupOptions,
    /// The session's id, if the worker began it. A fork has another, and so is the user's.
    firing: Option<String>,
}

/// A session, and the options that it goes on with.
pub(crate) struct Session {
    pub(crate) id: String,
    pub(crate) store: SqliteStore,
    pub(crate) setup: Setup,
    firing: Option<String>,
    /// The tools of the rules that it brings. One may be gone by now, and a rule cannot be taken back.
    ruled_tools: Vec<String>,
}

pub(crate) fn store() -> Result<SqliteStore, Error> {
    Ok(SqliteStore::open(Home::find()?.data().join("sessions.db"))?)
}

impl Session {
    /// The session that `--session` or `--continue` names, else a new one.
    pub(crate) async fn choose(options: Options) -> Result<Self, Error> {
        let store = store()?;
        let (id, record) = match options.session {
            Some(id) => match record_of(&store, &id).await {
                Err(StoreError::NotFound(_)) => (id, Record::default()),
                record => (id, record?),
            },
            None if options.continue_latest => latest_in(&store, &options.setup).await?,
            None => (uuid::Uuid::new_v4().simple().to_string()[..12].into(), Record::default()),
        };
        Self::new(store, id, record, options.setup)
    }

    /// A session that is there already.
    pub(crate) async fn existing(
        store: SqliteStore,
        id: String,
        options: SetupOptions,
    ) -> Result<Self, Error> {
        let record = record_of(&store, &id).await?;
        Self::new(store, id, record, options)
    }

    /// A new session for one firing of a scheduled job.
    pub(crate) fn of_firing(id: &str, options: SetupOptions) -> Result<Self, Error> {
        let record = Record { options, firing: Some(id.into()) };
        Self::new(store()?, id.into(), record, SetupOptions::default())
    }

    fn new(
        store: SqliteStore,
        id: String,
        record: Record,
        options: SetupOptions,
    ) -> Result<Self, Error> {
        let ruled_tools = record.options.rules().map(|rule| rule.tool.clone()).collect();
        let setup = Setup::new(options.over(record.options))?;
        Ok(Self { id, store, setup, firing: record.firing, ruled_tools })
    }

    /// What any agent of this session starts from.
    pub(crate) async fn start(&mut self, asker: Option<Asker>) -> Result<AgentBuilder, Error> {
        let base =
            self.setup.start().await?.store(self.store.clone()).later_tools(&self.ruled_tools);
        Ok(asker.into_iter().fold(base, AgentBuilder::approver))
    }

    /// Its agent, which asks in the terminal if there is one.
    pub(crate) async fn agent(&mut self) -> Result<traitclaw::Agent, Error> {
        let base = self.start(Asker::find()).await?;
        self.setup.agent(base)
    }

    /// Puts a request in this session.
    pub(crate) fn within(&self, request: Request) -> Result<Request, Error> {
        let record =
            Record { options: self.setup.options.without_secrets(), firing: self.firing.clone() };
        Ok(request.session(&self.id).save(RECORD, serde_json::to_value(record)?))
    }
}

async fn record_of(store: &SqliteStore, id: &str) -> Result<Record, StoreError> {
    Ok(store.saved(&id.into(), RECORD).await?.unwrap_or_default())
}

/// The latest session that the user had in the workspace.
async fn latest_in(store: &SqliteStore, options: &SetupOptions) -> Result<(String, Record), Error> {
    let workspace = Some(options.workspace()?);
    for id in store.list(None).await?.into_iter().map(|session| session.id) {
        match record_of(store, &id).await {
            Ok(record) if record.firing.as_ref() == Some(&id) => {}
            Ok(record) if record.options.workspace == workspace => return Ok((id, record)),
            Ok(_) => {}
            Err(error) => terminal::warn(&format!("passing over the session {id}: {error}")),
        }
    }
    Err(Error::Usage("this workspace has no session to continue; leave out --continue, or name one with --session".into()))
}
