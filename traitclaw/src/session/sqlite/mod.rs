mod commit;
mod error;
mod files;
mod journal;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use traitclaw_core::async_trait;
use traitclaw_core::driver::Entry;

use self::commit::Gathering;
use self::files::{SessionLock, claim_database, private_file, private_folder};
use self::journal::{SqliteJournal, entries, last_saved};
use super::{FORMAT_VERSION, Journal, SessionInfo, SessionKey, SessionStore, StoreError};
use crate::lock;

/// Marks the file as ours: "TCLW".
const APPLICATION_ID: u32 = 0x5443_4c57;

const TABLES: &str = "
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        owner TEXT,
        within TEXT,
        title TEXT NOT NULL DEFAULT '',
        updated_micros INTEGER NOT NULL,
        stop TEXT NOT NULL DEFAULT 'null',
        length INTEGER NOT NULL DEFAULT 0
    ) STRICT;
    CREATE INDEX sessions_by_owner ON sessions (owner, updated_micros);
    CREATE INDEX sessions_within ON sessions (within);
    CREATE TABLE entries (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        position INTEGER NOT NULL,
        entry TEXT NOT NULL,
        checksum INTEGER NOT NULL,
        PRIMARY KEY (session, position)
    ) STRICT;";

/// Sessions in one SQLite file that only its user can read. A clone is a handle, and any number of
/// processes on one machine may open the same file. The folder `NAME.locks` beside it has a file for
/// each session in use.
#[derive(Debug, Clone)]
pub struct SqliteStore(Arc<Database>);

#[derive(Debug)]
struct Database {
    connection: Mutex<Connection>,
    gathering: Gathering,
    /// Holds a locked file for each session in use. The system unlocks it when its process dies.
    locks: PathBuf,
}

impl SqliteStore {
    /// Opens the database at `path`, making it and its folder if need be.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = std::path::absolute(path)?;
        claim_database(&path)?;
        let locks = path.canonicalize()?.with_added_extension("locks");
        private_folder(&locks)?;
        // Two processes that both switch a new file to its write-ahead log would fail, not wait.
        let setting_up = private_file().create(true).open(locks.join("setup"))?;
        setting_up.lock()?;
        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        set_up(&mut connection)?;
        setting_up.unlock()?;
        Ok(Self(Arc::new(Database {
            connection: Mutex::new(connection),
            gathering: Gathering::default(),
            locks,
        })))
    }

    /// What a session last [saved](crate::Request::save) under `name`, without replaying its journal.
    pub async fn saved<T: DeserializeOwned>(
        &self,
        key: &SessionKey,
        name: &str,
    ) -> Result<Option<T>, StoreError> {
        let (key, name) = (key.clone(), name.to_owned());
        let value = self.with(move |connection, _| {
            last_saved(connection, find(connection, &key)?, &key.id, &name)
        });
        Ok(value.await?.map(serde_json::from_value).transpose()?)
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection, &Path) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let database = self.0.clone();
        let work = tokio::task::spawn_blocking(move || {
            work(&mut lock(&database.connection), &database.locks)
        });
        work.await.map_err(|error| StoreError::Other(error.into()))?
    }
}

fn set_up(connection: &mut Connection) -> Result<(), StoreError> {
    let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, u32>(0));
    let (application, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
    if !is_new && application != APPLICATION_ID {
        return Err(StoreError::Other(
            "the file is another program's database; choose another path".into(),
        ));
    }
    if version > FORMAT_VERSION {
        return Err(StoreError::NewerFormat(version));
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    if is_new {
        connection.execute_batch(&format!(
            "BEGIN; {TABLES} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
        ))?;
    }
    Ok(())
}

#[async_trait]
impl SessionStore for SqliteStore {
    async fn open(
        &self,
        key: &SessionKey,
        create: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError> {
        if create {
            let key = key.clone();
            self.commit(move |connection| {
                connection
                    .prepare_cached("INSERT INTO sessions (id, owner, within, updated_micros) SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE id = ?1)")?
                    .execute(params![key.id, key.owner, key.within, micros(SystemTime::now())])?;
                Ok(())
            })
            .await?;
        }
        let (key, store) = (key.clone(), self.clone());
        self.with(move |connection, locks| {
            let number = find(connection, &key)?;
            let held = SessionLock::take(locks, number, &key)?;
            let entries = entries(connection, number, &key.id)?;
            let journal = SqliteJournal::new(store, number, key.id, &entries, held);
            Ok((entries, Box::new(journal) as Box<dyn Journal>))
        })
        .await
    }

    async fn read(&self, key: &SessionKey) -> Result<Vec<Entry>, StoreError> {
        let key = key.clone();
        self.with(move |connection, _| entries(connection, find(connection, &key)?, &key.id)).await
    }

    async fn list(&self, owner: Option<&str>) -> Result<Vec<SessionInfo>, StoreError> {
        let owner = owner.map(str::to_owned);
        self.with(move |connection, _| {
            let query = "SELECT id, title, updated_micros, stop FROM sessions WHERE owner IS ?1 AND within IS NULL ORDER BY updated_micros DESC";
            connection.prepare(query)?.query_and_then([owner], info)?.collect()
        })
        .await
    }

    async fn delete(&self, key: &SessionKey) -> Result<(), StoreError> {
        let key = key.clone();
        self.with(move |connection, locks| {
            let _held = SessionLock::take(locks, find(connection, &key)?, &key)?;
            let mut delete = connection
                .prepare("DELETE FROM sessions WHERE id = ?1 OR within = ?1 RETURNING number")?;
            let numbers: Vec<i64> =
                delete.query_map([&key.id], |row| row.get(0))?.collect::<Result<_, _>>()?;
            // Numbers are never used again, so a lock file that stays does no harm.
            numbers
                .iter()
                .for_each(|number| drop(std::fs::remove_file(locks.join(number.to_string()))));
            // Else the write-ahead log would go on holding what was deleted.
            Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
        })
        .await
    }
}

fn find(connection: &Connection, key: &SessionKey) -> Result<i64, StoreError> {
    let mut query =
        connection.prepare_cached("SELECT number, owner FROM sessions WHERE id = ?1")?;
    let found =
        query.query_row([&key.id], |row| <(i64, Option<String>)>::try_from(row)).optional()?;
    let (number, owner) = found.ok_or_else(|| StoreError::NotFound(key.id.clone()))?;
    key.check_owner(owner.as_deref())?;
    Ok(number)
}

fn info(row: &Row<'_>) -> Result<SessionInfo, StoreError> {
    let (id, title, micros, stop): (String, String, i64, String) = row.try_into()?;
    let updated = SystemTime::UNIX_EPOCH + Duration::from_micros(micros.unsigned_abs());
    Ok(SessionInfo { title, updated, stop: serde_json::from_str(&stop)?, ..SessionInfo::new(id) })
}

fn micros(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
}
