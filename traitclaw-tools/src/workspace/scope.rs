use std::sync::OnceLock;

use traitclaw_core::{Access, ToolContext};

use super::{FileError, Place, Workspace};
use crate::rules::{Use, path_access, refused_anyway};

/// The workspace as one call sees it.
///
/// The call's path is resolved once. The file that is opened is then the one that the gate judged,
/// even if a link is changed in between.
pub(crate) struct Scope {
    workspace: Workspace,
    judged: OnceLock<Option<Place>>,
}

impl Scope {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), judged: OnceLock::new() }
    }

    /// What the gate must know of this call. A path that cannot be used fails later, unasked.
    pub(crate) fn access(&self, path: &str, usage: Use, cx: &ToolContext) -> Access {
        let place = self.judged.get_or_init(|| self.workspace.locate(path).ok());
        place
            .as_ref()
            .map_or_else(refused_anyway, |place| path_access(&cx.call().name, place, usage))
    }

    /// The place that the gate judged.
    pub(crate) fn place(&self, path: &str) -> Result<Place, FileError> {
        match self.judged.get() {
            Some(Some(place)) => Ok(place.clone()),
            Some(None) => self.workspace.locate(path).and(Err(FileError::Changed(path.into()))),
            None => self.workspace.locate(path),
        }
    }
}

/// Each call gets a clone of its tool's state, and starts with nothing judged.
impl Clone for Scope {
    fn clone(&self) -> Self {
        Self::new(&self.workspace)
    }
}
