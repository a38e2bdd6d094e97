use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use traitclaw_core::async_trait;
use traitclaw_core::driver::Entry;

use super::{Journal, SessionInfo, SessionKey, SessionStore, StoreError};
use crate::lock;

/// Sessions that last as long as the process. A clone is a handle.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<IndexMap<String, Session>>>);

struct Session {
    key: SessionKey,
    info: SessionInfo,
    entries: Vec<Entry>,
    busy: bool,
}

impl MemoryStore {
    /// A store with no sessions.
    pub fn new() -> Self {
        Self::default()
    }
}

fn find<'a>(
    sessions: &'a mut IndexMap<String, Session>,
    key: &SessionKey,
) -> Result<&'a mut Session, StoreError> {
    let session = sessions.get_mut(&key.id).ok_or_else(|| StoreError::NotFound(key.id.clone()))?;
    key.check_owner(session.key.owner.as_deref())?;
    Ok(session)
}

#[async_trait]
impl SessionStore for MemoryStore {
    async fn open(
        &self,
        key: &SessionKey,
        create: bool,
    ) -> Result<(Vec<Entry>, Box<dyn Journal>), StoreError> {
        let mut sessions = lock(&self.0);
        if create {
            let new = || Session {
                key: key.clone(),
                info: SessionInfo::new(&key.id),
                entries: Vec::new(),
                busy: false,
            };
            sessions.entry(key.id.clone()).or_insert_with(new);
        }
        let session = find(&mut sessions, key)?;
        if std::mem::replace(&mut session.busy, true) {
            return Err(StoreError::Busy(key.id.clone()));
        }
        Ok((
            session.entries.clone(),
            Box::new(MemoryJournal { store: self.clone(), key: key.clone() }),
        ))
    }

    async fn read(&self, key: &SessionKey) -> Result<Vec<Entry>, StoreError> {
        Ok(find(&mut lock(&self.0), key)?.entries.clone())
    }

    async fn list(&self, owner: Option<&str>) -> Result<Vec<SessionInfo>, StoreError> {
        let sessions = lock(&self.0);
        let own = sessions.values().rev().filter(|session| {
            session.key.owner.as_deref() == owner && session.key.within.is_none()
        });
        let mut list: Vec<_> = own.map(|session| session.info.clone()).collect();
        list.sort_by_key(|info| std::cmp::Reverse(info.updated));
        Ok(list)
    }

    async fn delete(&self, key: &SessionKey) -> Result<(), StoreError> {
        let mut sessions = lock(&self.0);
        if find(&mut sessions, key)?.busy {
            return Err(StoreError::Busy(key.id.clone()));
        }
        sessions
            .retain(|id, session| *id != key.id && session.key.within.as_ref() != Some(&key.id));
        Ok(())
    }
}

struct MemoryJournal {
    store: MemoryStore,
    key: SessionKey,
}

#[async_trait]
impl Journal for MemoryJournal {
    async fn append(&mut self, mut entries: Vec<Entry>) -> Result<(), StoreError> {
        let mut sessions = lock(&self.store.0);
        let session = find(&mut sessions, &self.key)?;
        session.info.update(&entries);
        session.entries.append(&mut entries);
        Ok(())
    }
}

impl Drop for MemoryJournal {
    fn drop(&mut self) {
        if let Ok(session) = find(&mut lock(&self.store.0), &self.key) {
            session.busy = false;
        }
    }
}
