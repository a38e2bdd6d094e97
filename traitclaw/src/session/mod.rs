//! Conversations that outlive the process: an append-only journal of [`Entry`] for each.

mod memory;
mod opening;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::sync::Arc;
use std::time::SystemTime;

pub use memory::MemoryStore;
pub(crate) use opening::Sessions;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
use traitclaw_core::driver::Entry;
use traitclaw_core::internal::text::head;
use traitclaw_core::{Content, Run, Stop, async_trait};

/// The version of the journal's format, in a database and in an export.
pub const FORMAT_VERSION: u32 = 1;

/// Where a run keeps the id and owner of the session that it belongs to.
const HOME: &str = "traitclaw.session";

/// Longest title of a session.
const TITLE_BYTES: usize = 200;

/// Longest id or owner, in bytes.
const MAX_NAME_BYTES: usize = 1024;

/// Names a session, and who is asking for it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionKey {
    /// The session's id.
    pub id: String,
    /// Must be the owner that the session was made with, or none if it was made with none.
    pub owner: Option<String>,
    /// For a sub-agent's session, the outermost one. It is not listed, and is deleted with that one.
    pub within: Option<String>,
}

impl SessionKey {
    /// The session `id` of `owner`.
    pub fn owned(id: impl Into<String>, owner: impl Into<String>) -> Self {
        Self { owner: Some(owner.into()), ..Self::from(id) }
    }

    /// Fails unless a session that `owner` made may be opened with this key.
    pub fn check_owner(&self, owner: Option<&str>) -> Result<(), StoreError> {
        if self.owner.as_deref() == owner {
            Ok(())
        } else {
            Err(StoreError::NotOwner(self.id.clone()))
        }
    }

    fn as_home(&self) -> serde_json::Value {
        serde_json::json!([self.id, self.owner])
    }

    fn check_names(&self) -> Result<(), StoreError> {
        let is_name = |name: &String| !name.trim().is_empty() && name.len() <= MAX_NAME_BYTES;
        if is_name(&self.id) && self.owner.iter().all(is_name) {
            Ok(())
        } else {
            Err(StoreError::BadName)
        }
    }
}

impl<S: Into<String>> From<S> for SessionKey {
    fn from(id: S) -> Self {
        Self { id: id.into(), owner: None, within: None }
    }
}

/// A session in a list.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Its id.
    pub id: String,
    /// The start of its first prompt that no hook refused.
    pub title: String,
    /// When it was last written.
    pub updated: SystemTime,
    /// How it last stopped; none while it runs, or after a crash.
    pub stop: Option<Stop>,
    /// Whether the title's prompt may still be withdrawn.
    is_title_new: bool,
}

impl SessionInfo {
    /// A session with no entries.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            title: String::new(),
            updated: SystemTime::now(),
            stop: None,
            is_title_new: false,
        }
    }

    /// Takes in what `entries` change.
    pub fn update(&mut self, entries: &[Entry]) {
        self.updated = SystemTime::now();
        for entry in entries {
            match entry {
                Entry::Stopped(stop) => self.stop = Some(*stop),
                Entry::Prompted(prompt) => {
                    (self.stop, self.is_title_new) = (None, self.title.is_empty());
                    if self.is_title_new {
                        self.title = head(&Content::join_text(prompt), TITLE_BYTES).into();
                    }
                }
                Entry::Resumed => self.stop = None,
                Entry::Replied { .. } => self.is_title_new = false,
                Entry::Withdrawn { .. } if self.is_title_new => self.title.clear(),
                _ => {}
            }
        }
    }
}

/// Where sessions are kept.
#[async_trait] // Put `#[async_trait]` on your `impl`.
pub trait SessionStore: Send + Sync + 'static {
    /// Takes a session for writing, and gives its entries so far. Until the journal is dropped or
    /// its process dies, anyone else gets [`StoreError::Busy`]. With `create`, a missing one is made.
    async fn open(
        &self, // Put `#[async_trait]` on your `impl`.
        key: &SessionKey,
        create: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError>;

    /// A session's entries, even while it is being written.
    async fn read(
        &self, // Put `#[async_trait]` on your `impl`.
        key: &SessionKey,
    ) -> Result<Vec<Entry>, StoreError>;

    /// The sessions of `owner`, newest first.
    async fn list(
        &self, // Put `#[async_trait]` on your `impl`.
        owner: Option<&str>,
    ) -> Result<Vec<SessionInfo>, StoreError>;

    /// Removes a session that no one is writing, and those within it.
    async fn delete(
        &self, // Put `#[async_trait]` on your `impl`.
        key: &SessionKey,
    ) -> Result<(), StoreError>;

    /// A session's run as it stands.
    async fn load(&self, key: &SessionKey) -> Result<Run, StoreError> {
        Ok(Run::replay(self.read(key).await?))
    }

    /// Copies a session to a new one of the same owner, which then goes its own way.
    ///
    /// Calls that are still open stay with the original, so that none can run twice.
    async fn fork(&self, key: &SessionKey, new_id: &str) -> Result<(), StoreError> {
        let mut entries = self.read(key).await?;
        let mut run = Run::replay(entries.iter().cloned());
        run.keep_entries();
        run.abandon_calls();
        entries.append(&mut run.take_entries());
        entries.push(Entry::Began(uuid::Uuid::new_v4()));
        let copy = SessionKey { id: new_id.into(), ..key.clone() };
        copy.check_names()?;
        entries.push(Entry::Saved { key: HOME.into(), value: copy.as_home() });
        match self.open(&copy, true).await? {
            (earlier, mut journal) if earlier.is_empty() => journal.append(entries).await,
            _ => Err(StoreError::Exists(copy.id)),
        }
    }

    /// A session as JSON Lines: a header with the format's version, then one entry a line.
    async fn export(&self, key: &SessionKey) -> Result<String, StoreError> {
        let mut lines = serde_json::json!({"traitclaw_session": FORMAT_VERSION, "id": key.id})
            .to_string()
            + "\n";
        for entry in self.read(key).await? {
            lines.extend([&serde_json::to_string(&entry)?, "\n"]);
        }
        Ok(lines)
    }
}

/// The sole right to write one session.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Adds all of `entries` or none. When it returns, they survive a crash.
    async fn append(
        &mut self, // Put `#[async_trait]` on your `impl`.
        entries: Vec<Entry>,
    ) -> Result<(), StoreError>;
}

#[async_trait]
impl<S: SessionStore + ?Sized> SessionStore for Arc<S> {
    async fn open(
        &self,
        key: &SessionKey,
        create: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError> {
        (**self).open(key, create).await
    }

    async fn read(&self, key: &SessionKey) -> Result<Vec<Entry>, StoreError> {
        (**self).read(key).await
    }

    async fn list(&self, owner: Option<&str>) -> Result<Vec<SessionInfo>, StoreError> {
        (**self).list(owner).await
    }

    async fn delete(&self, key: &SessionKey) -> Result<(), StoreError> {
        (**self).delete(key).await
    }

    async fn load(&self, key: &SessionKey) -> Result<Run, StoreError> {
        (**self).load(key).await
    }

    async fn fork(&self, key: &SessionKey, new_id: &str) -> Result<(), StoreError> {
        (**self).fork(key, new_id).await
    }

    async fn export(&self, key: &SessionKey) -> Result<String, StoreError> {
        (**self).export(key).await
    }
}

/// Why a session could not be opened, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no such session.
    #[error("there is no session {0:?}; list the sessions to see their ids")]
    NotFound(String),
    /// The id is taken.
    #[error("the session {0:?} exists already; choose another id")]
    Exists(String),
    /// The session has another owner.
    #[error("the session {0:?} belongs to someone else; open it with the owner it was made with")]
    NotOwner(String),
    /// Another run is driving the session.
    #[error(
        "the session {0:?} is in use by another run; wait for that to stop, or fork the session"
    )]
    Busy(String),
    /// The id or owner is blank or too long.
    #[error("a session's id and owner must not be blank, or longer than {MAX_NAME_BYTES} bytes")]
    BadName,
    /// A later release wrote the store.
    #[error(
        "the store has format version {0}, and this release reads up to {FORMAT_VERSION}; upgrade TraitClaw"
    )]
    NewerFormat(u32),
    /// There is no room to write.
    #[error(
        "the disk is full; free some space, then resume the session from its last committed step"
    )]
    Full,
    /// What is stored cannot be read.
    #[error(
        "the stored session is damaged ({0}); restore it from a copy, or move it aside to start afresh"
    )]
    Damaged(String),
    /// Any other failure of the storage.
    #[error("the session store failed: {0}")]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        // Not serde's own words, which may quote the history.
        Self::Damaged(format!("an entry is unreadable at byte {}", error.column()))
    }
}
