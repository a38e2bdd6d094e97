use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::Uuid;

use crate::{Memo, lock};

const BRANCH: &str = "traitclaw.branch";
/// What the keys of pinned notes start with.
const PINNED: &str = "traitclaw.pinned.";

/// State that tools keep across the calls and prompts of one conversation. A clone is a handle.
#[derive(Debug, Clone)]
pub struct Conversation(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    id: Uuid,
    live: Memo,
    saved: Mutex<Saved>,
}

#[derive(Debug, Default)]
struct Saved {
    values: BTreeMap<String, Value>,
    changed: BTreeSet<String>,
}

impl Conversation {
    /// The key of a reason to change nothing. While a text is [saved](Self::save) under it, the gate
    /// refuses every call that needs more than read-only, of sub-agents too. Null lifts that.
    pub const READ_ONLY: &str = "traitclaw.read_only";

    /// A new, empty conversation.
    pub fn new() -> Self {
        Self::restore(Uuid::new_v4(), BTreeMap::new())
    }

    pub(crate) fn restore(id: Uuid, values: BTreeMap<String, Value>) -> Self {
        let saved = Mutex::new(Saved { values, changed: BTreeSet::new() });
        Self(Arc::new(Shared { id, live: Memo::default(), saved }))
    }

    /// What tells this conversation from every other, in any process.
    pub fn id(&self) -> Uuid {
        self.0.id
    }

    /// The conversation's one `T`, for what cannot be saved, such as a running shell.
    ///
    /// It is made at first use and dropped with the conversation.
    pub fn live<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        self.0.live.get_or_insert_with(0, Arc::default)
    }

    /// What was [saved](Self::save) under `key`.
    pub fn load<T: DeserializeOwned>(&self, key: &str) -> serde_json::Result<Option<T>> {
        lock(&self.0.saved).values.get(key).map(T::deserialize).transpose()
    }

    /// Keeps a value with the run and its session, committed together with the call's result.
    pub fn save(&self, key: &str, value: &impl Serialize) -> serde_json::Result<()> {
        let value = serde_json::to_value(value)?;
        let mut saved = lock(&self.0.saved);
        saved.values.insert(key.into(), value);
        saved.changed.insert(key.into());
        Ok(())
    }

    /// Gives the calls from here on idempotency keys that no copy of this conversation has.
    pub fn branch(&self) -> serde_json::Result<()> {
        self.save(BRANCH, &Uuid::new_v4())
    }

    pub(crate) fn branch_id(&self) -> Uuid {
        self.load(BRANCH).ok().flatten().unwrap_or(self.id())
    }

    /// Whether anything was saved under `key`.
    pub fn has(&self, key: &str) -> bool {
        lock(&self.0.saved).values.contains_key(key)
    }

    /// Keeps a note that the model is shown again after each summary of the history. An empty one
    /// takes the note `name` away.
    pub fn pin(&self, name: &str, note: &str) -> serde_json::Result<()> {
        self.save(&format!("{PINNED}{name}"), &note)
    }

    pub(crate) fn pinned(&self) -> Vec<String> {
        let saved = lock(&self.0.saved);
        let notes = saved.values.iter().filter(|(key, _)| key.starts_with(PINNED));
        notes
            .filter_map(|(_, note)| note.as_str())
            .filter(|n| !n.is_empty())
            .map(Into::into)
            .collect()
    }

    pub(crate) fn why_read_only(&self) -> Option<String> {
        lock(&self.0.saved).values.get(Self::READ_ONLY)?.as_str().map(Into::into)
    }

    pub(crate) fn reset_saved(&self, values: BTreeMap<String, Value>) {
        *lock(&self.0.saved) = Saved { values, changed: BTreeSet::new() };
    }

    /// What was saved since this was last asked.
    pub(crate) fn take_changes(&self) -> Vec<(String, Value)> {
        let mut saved = lock(&self.0.saved);
        let changed = std::mem::take(&mut saved.changed);
        changed
            .into_iter()
            .filter_map(|key| saved.values.get(&key).cloned().map(|v| (key, v)))
            .collect()
    }
}

impl Default for Conversation {
    fn default() -> Self {
        Self::new()
    }
}
