//! The folder that the built-in tools work in.

mod error;
mod place;
mod scope;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
pub(crate) use error::FileError;
pub(crate) use place::{Opener, Place};
pub(crate) use scope::Scope;
use traitclaw_core::ToolContext;

use crate::{PathRules, SearchBackend};

/// The folder that the built-in tools work in, and their options. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: Arc<Root>,
    pub(crate) options: Arc<Options>,
}

#[derive(Debug)]
struct Root {
    path: PathBuf,
    /// Every file is opened through this, so no path leads outside.
    dir: Dir,
    /// Held while a file is changed.
    changing: Mutex<()>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    pub(crate) shell: crate::shell::ShellOptions,
    pub(crate) unread_writes: bool,
    pub(crate) private_addresses: bool,
    pub(crate) search: SearchBackend,
}

/// A folder could not be opened as a [`Workspace`].
#[derive(Debug, thiserror::Error)]
#[error("cannot use {} as the workspace: {cause}", .path.display())]
pub struct WorkspaceError {
    path: PathBuf,
    cause: io::Error,
}

impl Workspace {
    /// Opens an existing folder.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, WorkspaceError> {
        let open = || {
            let path = dir.as_ref().canonicalize()?;
            let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
            Ok(Root { path, dir, changing: Mutex::default() })
        };
        let root = open().map_err(|cause| WorkspaceError { path: dir.as_ref().into(), cause })?;
        Ok(Self { root: Arc::new(root), options: Arc::default() })
    }

    /// Lets `Write`, `Edit` and `NotebookEdit` change a file that the conversation has not read.
    ///
    /// This is for a single call that has no conversation before it.
    pub fn allow_unread_writes(mut self, allow: bool) -> Self {
        Arc::make_mut(&mut self.options).unread_writes = allow;
        self
    }

    /// Lets `WebFetch` reach loopback, private and other non-public addresses.
    pub fn allow_private_addresses(mut self, allow: bool) -> Self {
        Arc::make_mut(&mut self.options).private_addresses = allow;
        self
    }

    /// Chooses where `WebSearch` sends its queries.
    pub fn search_backend(mut self, backend: SearchBackend) -> Self {
        Arc::make_mut(&mut self.options).search = backend;
        self
    }

    /// The folder's absolute path, with no symbolic link in it.
    pub fn root(&self) -> &Path {
        &self.root.path
    }

    /// What the permissions of `cx`'s agent, and of those above it, say about paths.
    pub(crate) fn path_rules(&self, cx: &ToolContext) -> PathRules {
        PathRules::new(self.root(), cx)
    }
}
