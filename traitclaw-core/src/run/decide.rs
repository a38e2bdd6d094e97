//! Decisions about the calls that wait.

use super::{CallState, Run};
use crate::{Decision, Entry, Need};

/// A decision that does not fit the run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecisionError {
    /// No call waits under that id.
    #[error(
        "no call waits under the id {id:?}; it may be decided already. Waiting now: {waiting:?}"
    )]
    NotPending {
        /// The id that was given.
        id: String,
        /// The ids that do wait.
        waiting: Vec<String>,
    },
    /// The call waits for a result, which an approval cannot give.
    #[error("the call {0:?} waits for an answer, not for approval; answer or deny it")]
    NeedsAnswer(String),
}

impl Run {
    /// Takes a decision about the [pending](Self::pending) call `id`, and who made it.
    pub fn decide(
        &mut self,
        id: &str,
        decision: Decision,
        by: Option<String>,
    ) -> Result<(), DecisionError> {
        let found = self.open.iter().enumerate().find_map(|(index, open)| match &open.state {
            CallState::Waiting(wait) if wait.pending.id == id => Some((index, wait.pending.need)),
            _ => None,
        });
        let Some((index, need)) = found else {
            let waiting = self.pending().map(|pending| pending.id.clone()).collect();
            return Err(DecisionError::NotPending { id: id.into(), waiting });
        };
        match (need, &decision) {
            (_, Decision::Later) => {}
            (Need::Approval, _) | (_, Decision::Answer(_) | Decision::Deny(_)) => {
                self.record(Entry::CallDecided { index, decision, by });
            }
            (Need::Answer, _) => return Err(DecisionError::NeedsAnswer(id.into())),
        }
        Ok(())
    }
}
