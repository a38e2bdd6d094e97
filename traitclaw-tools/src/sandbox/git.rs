//! A script that stands before git on a sandboxed command's `PATH`, and explains the guards.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::Command;

use tempfile::TempDir;

use super::{Bounds, Watch};

/// Under what Linux allows for one variable.
const MAX_LIST_BYTES: usize = 100_000;

/// The folder that holds the script.
pub(super) struct GitScript(TempDir);

impl GitScript {
    pub(super) fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("traitclaw-git-").tempdir()?;
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o500);
        let mut script = options.write(true).create_new(true).open(folder.path().join("git"))?;
        script.write_all(include_bytes!("git.sh"))?;
        Ok(Self(folder))
    }

    /// Puts the script first on the `PATH`.
    pub(super) fn install(&self, command: &mut Command, bounds: &Bounds, watch: &Watch) {
        let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
        let Some(path) = path else { return };
        let folders = [self.0.path().into()].into_iter().chain(std::env::split_paths(path));
        let Ok(path) = std::env::join_paths(folders) else { return };
        let guarded = bounds.guarded.keys().filter(|path| path.starts_with(&bounds.workspace));
        let guarded = watch.lookout.reserved.iter().chain(guarded);
        command.env("PATH", path).env("TRAITCLAW_GUARDED", lines(guarded));

        let hidden = &watch.hidden_repositories;
        if !hidden.is_empty() {
            let notes = hidden.iter().map(|(top, why)| {
                format!(
                    "[The sandbox hides the git repository in {top:?}, since {why}. Look at it with \
                     the `Git` tool. `dangerouslyDisableSandbox` asks the user for more.]"
                )
            });
            command.env("TRAITCLAW_HIDDEN_REPOSITORIES", lines(notes));
            // Or git would go on to a repository further up, and work in that.
            let above = std::env::join_paths(hidden.iter().filter_map(|(top, _)| top.parent()));
            command.env("GIT_CEILING_DIRECTORIES", above.unwrap_or_default());
        }
    }
}

fn lines(items: impl Iterator<Item = impl AsRef<OsStr>>) -> OsString {
    let mut list = OsString::new();
    for item in items {
        if list.len() < MAX_LIST_BYTES {
            list.extend([item.as_ref(), "\n".as_ref()]);
        }
    }
    list
}
