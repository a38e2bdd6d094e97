//! One session's entries: written with a checksum each, and checked when read.

use std::sync::Arc;

use rusqlite::{Connection, Row, params};
use serde_json::Value;
use traitclaw_core::async_trait;
use traitclaw_core::driver::Entry;

use super::files::SessionLock;
use super::{SqliteStore, micros};
use crate::session::{Journal, SessionInfo, StoreError};

pub(super) struct SqliteJournal {
    store: SqliteStore,
    number: i64,
    length: usize,
    info: SessionInfo,
    held: Arc<SessionLock>,
}

impl SqliteJournal {
    pub(super) fn new(
        store: SqliteStore,
        number: i64,
        id: String,
        entries: &[Entry],
        held: SessionLock,
    ) -> Self {
        let mut info = SessionInfo::new(id);
        info.update(entries);
        Self { store, number, length: entries.len(), info, held: Arc::new(held) }
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn append(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        self.info.update(&entries);
        let (number, first, info) = (self.number, self.length as i64, self.info.clone());
        let texts: Vec<_> = entries.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        let (stop, length) = (serde_json::to_string(&info.stop)?, self.length + entries.len());
        // The write goes on if this future is dropped, and the session stays locked until it ends.
        let held = self.held.clone();
        let write = move |connection: &Connection| {
            let _held = &held;
            let mut insert =
                connection.prepare_cached("INSERT INTO entries VALUES (?1, ?2, ?3, ?4)")?;
            for (position, json) in (first..).zip(&texts) {
                insert.execute(params![
                    number,
                    position,
                    json,
                    checksum(&info.id, position, json.as_bytes())
                ])?;
            }
            connection
                .prepare_cached("UPDATE sessions SET title = ?2, updated_micros = ?3, stop = ?4, length = ?5 WHERE number = ?1")?
                .execute(params![number, info.title, micros(info.updated), stop, length as i64])?;
            Ok(())
        };
        self.store.commit(write).await?;
        self.length = length;
        Ok(())
    }
}

/// SQLite notices a broken page, but not a changed text or a lost row, and a run that went on from
/// such a journal could do a call twice.
pub(super) fn entries(
    connection: &Connection,
    session: i64,
    id: &str,
) -> Result<Vec<Entry>, StoreError> {
    let snapshot = connection.unchecked_transaction()?;
    let length: i64 = snapshot
        .prepare_cached("SELECT length FROM sessions WHERE number = ?1")?
        .query_row([session], |row| row.get(0))?;
    let mut query = snapshot.prepare_cached(
        "SELECT entry, checksum FROM entries WHERE session = ?1 ORDER BY position",
    )?;
    let (mut rows, mut entries) = (query.query([session])?, Vec::new());
    while let Some(row) = rows.next()? {
        entries.push(entry(row, id, entries.len() as i64)?);
    }
    if entries.len() as i64 != length {
        return Err(StoreError::Damaged(format!("it has {} of {length} entries", entries.len())));
    }
    Ok(entries)
}

/// Finds the entry by the start of its text, so that no other is decoded.
pub(super) fn last_saved(
    connection: &Connection,
    session: i64,
    id: &str,
    name: &str,
) -> Result<Option<Value>, StoreError> {
    let start = format!(r#"{{"saved":{{"key":{},"#, Value::from(name));
    let mut query = connection.prepare_cached(
        "SELECT entry, checksum, position FROM entries WHERE session = ?1 AND substr(entry, 1, length(?2)) = ?2 ORDER BY position DESC",
    )?;
    let mut rows = query.query(params![session, start])?;
    match rows.next()?.map(|row| entry(row, id, row.get(2)?)).transpose()? {
        Some(Entry::Saved { value, .. }) => Ok(Some(value)),
        _ => Ok(None),
    }
}

fn entry(row: &Row<'_>, id: &str, position: i64) -> Result<Entry, StoreError> {
    let json = row.get_ref(0)?.as_bytes().unwrap_or_default();
    if row.get::<_, u32>(1)? != checksum(id, position, json) {
        return Err(StoreError::Damaged(format!("entry {position} is not as it was written")));
    }
    Ok(serde_json::from_slice(json)?)
}

fn checksum(id: &str, position: i64, json: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&position.to_le_bytes());
    hasher.update(id.as_bytes());
    hasher.update(json);
    hasher.finalize()
}
