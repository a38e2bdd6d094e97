use std::any::{Any, type_name};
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
        found.ok_or(MissingValue { type_name: type_name::<T>() })
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Values({})", self.0.len())
    }
}

/// A tool or hook asked for a value that the request did not carry.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{LACK} `{type_name}`; {CURE}")]
pub struct MissingValue {
    type_name: &'static str,
}

const LACK: &str = "the request has no";
const CURE: &str = "pass it with `.value(..)`, also when resuming";

/// Traces `error` if it tells of a [`MissingValue`], which only the program's author can cure.
/// It goes by the text, since a refusal or an `anyhow` error has lost the type.
pub(crate) fn trace_if_missing(tool: &str, error: &str) {
    if let Some(start) = error.strip_suffix(CURE).and_then(|rest| rest.rfind(LACK)) {
        tracing::error!(tool, error = &error[start..], "a call failed for want of a value");
    }
}
