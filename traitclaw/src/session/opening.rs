//! How a request gets its run out of a store.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use traitclaw_core::driver::Entry;
use traitclaw_core::{Conversation, Run, ToolContext};

use super::{HOME, Journal, SessionKey, SessionStore};
use crate::{Cause, Request, lock};

/// How many sessions keep their live state, such as shells, between prompts.
const MAX_LIVE: usize = 1024;

/// An agent's store, and what its latest sessions cannot put there.
pub(crate) struct Sessions {
    store: Arc<dyn SessionStore>,
    /// The least recently used first.
    live: Mutex<IndexMap<uuid::Uuid, Conversation>>,
}

/// The session that a run is in. It reaches sub-agents among the values, where no tool can name it.
#[derive(Clone)]
struct InSession {
    sessions: Arc<Sessions>,
    key: SessionKey,
}

impl Sessions {
    pub(crate) fn new(store: Arc<dyn SessionStore>) -> Self {
        Self { store, live: Mutex::default() }
    }

    fn revive(&self, run: &mut Run) {
        let mut live = lock(&self.live);
        if let Some(earlier) = live.shift_remove(&run.id()) {
            run.adopt(earlier);
        }
        live.insert(run.id(), run.conversation().clone());
        let evicted = (live.len() > MAX_LIVE).then(|| live.shift_remove_index(0));
        drop(live);
        drop(evicted);
    }
}

impl Request {
    /// Keeps the journals of sub-agents in `store`, as sessions within `session`, for a run that
    /// is [stepped](crate::driver). A sub-agent whose call is lost then goes on where it was.
    pub fn sub_agents_in(mut self, store: impl SessionStore, session: SessionKey) -> Self {
        let sessions = Arc::new(Sessions::new(Arc::new(store)));
        self.values.insert(InSession { sessions, key: session });
        self
    }

    /// Sends a run that came from a session back there to be resumed, and gives the copy in hand.
    ///
    /// Else a call could be approved once in the copy and again in the session. With a new prompt
    /// the copy goes its own way.
    pub(crate) fn return_to_session(&mut self) -> Option<Box<Run>> {
        let conversation = self.run.as_mut()?.conversation();
        let (id, owner): (String, Option<String>) = conversation.load(HOME).ok()??;
        if self.prompt.is_some() || self.agent.0.options.sessions.is_none() {
            self.saved.push((HOME.into(), serde_json::Value::Null));
            return None;
        }
        self.session.get_or_insert(id);
        self.owner = self.owner.take().or(owner);
        self.run.take()
    }

    /// Takes the request's session, and replays its journal.
    pub(crate) async fn open_session(&mut self) -> Result<(Run, Box<dyn Journal>), Cause> {
        let InSession { sessions, key } = match self.values.get::<InSession>() {
            Ok(given) => given.clone(),
            Err(_) => {
                let sessions = self.agent.0.options.sessions.clone().ok_or(Cause::NoStore)?;
                let key = SessionKey {
                    id: self.session.clone().unwrap_or_default(),
                    owner: self.owner.clone(),
                    within: None,
                };
                let in_session = InSession { sessions, key };
                self.values.insert(in_session.clone());
                in_session
            }
        };
        key.check_names()?;
        let (entries, journal) = sessions.store.open(&key, self.prompt.is_some()).await?;
        let is_new = entries.is_empty();
        let mut run = Run::replay(entries);
        run.keep_entries();
        if is_new {
            run.record(Entry::Began(uuid::Uuid::new_v4()));
        }
        if key.within.is_none() {
            sessions.revive(&mut run);
            if is_new {
                self.saved.push((HOME.into(), key.as_home()));
            }
        } else if !is_new {
            // The parent runs this call again, so the sub-agent goes on from where it got to.
            self.prompt = None;
            self.decisions.retain(|(id, _)| run.pending().any(|pending| pending.id == *id));
        }
        Ok((run, journal))
    }

    /// Whether sub-agents get journals of their own.
    pub(crate) fn is_in_session(&self) -> bool {
        self.values.get::<InSession>().is_ok()
    }

    /// Gives a sub-agent a session within its parent's, and says whether the parent has one.
    pub(crate) fn journal_as(&mut self, cx: &ToolContext, id: String) -> bool {
        let Ok(InSession { sessions, key }) = cx.value::<InSession>() else { return false };
        if self.run.is_some() {
            return false;
        }
        let within = Some(key.within.clone().unwrap_or_else(|| key.id.clone()));
        let key = SessionKey { id, owner: key.owner.clone(), within };
        self.session = Some(key.id.clone());
        self.values.insert(InSession { sessions: sessions.clone(), key });
        true
    }
}
