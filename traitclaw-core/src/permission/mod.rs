mod access;
mod judge;
mod rule;
#[cfg(test)]
mod tests;

pub use access::*;
pub use judge::*;
pub use rule::*;
use serde::{Deserialize, Serialize};

/// What a tool needs, and what an agent's mode grants without approval.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Permission {
    /// Looks, and changes nothing.
    ReadOnly,
    /// Changes what the agent was given to work on.
    #[default]
    WorkspaceWrite,
    /// Anything that the process can do.
    FullAccess,
}

impl std::fmt::Display for Permission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
