use std::any::{Any, type_name};
use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// Typed values of one request, such as the signed-in user.
///
/// They reach tools, hooks, approvals and sub-agents, and never the model or the journal.
#[derive(Clone, Default)]
pub struct Values(Vec<Arc<dyn Any + Send + Sync>>);

impl Values {
    /// Adds a value, which hides any earlier one of its type.
    pub fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.push(Arc::new(value));
    }

    /// Adds all of `later`, which hide earlier ones of their types.
    pub fn extend(&mut self, later: &Values) {
        self.0.extend_from_slice(&later.0);
    }

    /// The value of type `T`.
    pub fn get<T: Any>(&self) -> Result<&T, MissingValue> {
        let found = self.0.iter().rev().find_map(|value| value.downcast_ref());
        found.ok_or(MissingValue(Absent(type_name::<T>())))
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Values({})", self.0.len())
    }
}

/// A tool or hook asked for a value that the request did not carry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}; pass it with `.value(..)`, also when resuming")]
pub struct MissingValue(#[source] Absent);

/// A wrapper such as `anyhow`'s hides an error's own type, but still gives its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the request has no `{0}`")]
struct Absent(&'static str);

impl MissingValue {
    /// The one that `error` is, or was caused by.
    pub(crate) fn behind(error: &(dyn Error + 'static)) -> Option<Self> {
        let mut causes = std::iter::successors(Some(error), |&error| error.source());
        causes.find_map(|cause| cause.downcast_ref().copied().map(Self))
    }

    pub(crate) fn type_name(self) -> &'static str {
        self.0.0
    }

    /// Only the program's author can cure it, and may not read what the model is told.
    pub(crate) fn trace(self, tool: &str) {
        tracing::error!(tool, error = %self, "a call failed for want of a value");
    }
}
