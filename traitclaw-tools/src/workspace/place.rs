//! From a model's path to an open file, by directory handles.
//!
//! Links are resolved first, so that rules see the real path. That path is then opened one name at
//! a time from the workspace's handle, with no link followed.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::sync::MutexGuard;
use std::{fmt, io};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use traitclaw_core::internal::lock;
use traitclaw_core::internal::text::{closest, head};

use super::{FileError, Workspace};

const MAX_PATH_BYTES: usize = 4096;

/// A path in the workspace, which need not exist.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    workspace: Workspace,
    named: PathBuf,
    real: PathBuf,
}

impl Workspace {
    /// Finds where `path` leads.
    pub(crate) fn locate(&self, path: impl AsRef<Path>) -> Result<Place, FileError> {
        let (path, text) = (path.as_ref(), path.as_ref().to_string_lossy());
        let failed = |cause| FileError::Io { path: head(&text, 200).into(), cause };
        if text.trim().is_empty() {
            return Err(FileError::Blank);
        }
        if text.len() > MAX_PATH_BYTES {
            return Err(failed(io::Error::other("the path is too long")));
        }
        let named = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.root().join(path),
        };
        let resolve =
            |base: &Path| Some((base.canonicalize().ok()?, named.strip_prefix(base).ok()?));
        let Some((mut real, missing)) =
            named.ancestors().find_map(resolve).filter(|(real, _)| real.starts_with(self.root()))
        else {
            let root = self.root().display().to_string();
            return Err(FileError::Outside { path: text.into(), root });
        };
        for name in missing.components() {
            let Component::Normal(name) = name else {
                return Err(failed(io::Error::other("`..` follows a folder that does not exist")));
            };
            real.push(name);
        }
        Ok(Place { workspace: self.clone(), named: without_dots(&named), real })
    }

    /// Waits until no other call of this workspace is changing a file.
    pub(crate) fn lock_changes(&self) -> MutexGuard<'_, ()> {
        lock(&self.root.changing)
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut clean, name| {
        if name != Component::ParentDir || !clean.pop() {
            clean.push(name);
        }
        clean
    })
}

impl Place {
    pub(crate) fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub(crate) fn absolute(&self) -> &Path {
        &self.real
    }

    /// The absolute path with its links left in.
    pub(crate) fn as_named(&self) -> &Path {
        &self.named
    }

    pub(crate) fn relative(&self) -> &Path {
        self.real.strip_prefix(self.workspace.root()).unwrap_or(&self.real)
    }

    /// The folder that holds it, and its name there.
    pub(crate) fn parent(&self, create: bool) -> Result<(Dir, &OsStr), FileError> {
        let Some((folders, name)) = self.relative().parent().zip(self.relative().file_name())
        else {
            return Err(FileError::Folder(self.to_string()));
        };
        let descend = |dir: Dir, name: &OsStr| match create.then(|| dir.create_dir(name)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => dir.open_dir_nofollow(name),
        };
        let dir = self.workspace.root.dir.try_clone();
        let dir = dir.and_then(|root| folders.iter().try_fold(root, descend));
        Ok((dir.map_err(|cause| self.failed(cause))?, name))
    }

    /// Opens it for reading, if it is a regular file.
    pub(crate) fn open(&self) -> Result<File, FileError> {
        let (dir, name) = self.parent(false)?;
        // Looked at first, since merely opening a device can have effects.
        let kind = dir.symlink_metadata(name).map_err(|cause| self.failed(cause))?.file_type();
        if kind.is_file() {
            open_in(&dir, name).map_err(|cause| self.failed(cause))
        } else if kind.is_dir() {
            Err(FileError::Folder(self.to_string()))
        } else if kind.is_symlink() {
            Err(FileError::BrokenLink(self.to_string()))
        } else {
            Err(FileError::Special(self.to_string()))
        }
    }

    /// An I/O error, with this path in it.
    pub(crate) fn failed(&self, cause: io::Error) -> FileError {
        let path = self.to_string();
        if cause.kind() != io::ErrorKind::NotFound {
            return FileError::Io { path, cause };
        }
        FileError::Missing { path, hint: "Look for it with Glob.".into() }
    }

    /// The neighbour that this is most likely a misspelling of, among those that `may_show`.
    pub(crate) fn lookalike(&self, may_show: impl Fn(&Path) -> bool) -> Option<String> {
        let (dir, name) = self.parent(false).ok()?;
        let names = dir.entries().ok()?.take(10_000).flatten().map(|entry| entry.file_name());
        let names: Vec<_> =
            names.filter(|name| may_show(&self.real.with_file_name(name))).collect();
        let found = closest(name.to_str()?, names.iter().filter_map(|name| name.to_str()))?;
        Some(self.relative().with_file_name(found).display().to_string())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.relative();
        if path.as_os_str().is_empty() { f.write_str(".") } else { path.display().fmt(f) }
    }
}

/// Opens a file for reading. It follows no link, and does not wait for a pipe's writer.
fn open_in(dir: &Dir, name: &OsStr) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    Ok(dir.open_with(name, &options)?.into_std())
}

/// Opens many files of a walk, and keeps the handles of the last one's folders for the next.
pub(crate) struct Opener<'w> {
    root: &'w Dir,
    folders: Vec<(OsString, Dir)>,
}

impl<'w> Opener<'w> {
    pub(crate) fn new(workspace: &'w Workspace) -> Self {
        Self { root: &workspace.root.dir, folders: Vec::new() }
    }

    pub(crate) fn open(&mut self, relative: &Path) -> io::Result<File> {
        let mut names = relative.iter();
        let file = names.next_back().ok_or(io::ErrorKind::IsADirectory)?;
        let shared =
            self.folders.iter().zip(names.clone()).take_while(|((a, _), b)| a == b).count();
        self.folders.truncate(shared);
        for name in names.skip(shared) {
            self.folders.push((name.into(), self.innermost().open_dir_nofollow(name)?));
        }
        open_in(self.innermost(), file)
    }

    fn innermost(&self) -> &Dir {
        self.folders.last().map_or(self.root, |(_, dir)| dir)
    }
}
