//! Git would take a hidden file for a changed one, and carries on past a file that it cannot write.
//! So a script stands before it on a sandboxed command's `PATH`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Guard, Plan};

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

    /// Puts the script first on the `PATH`. `reserved` are protected paths that need not exist.
    pub(super) fn install(&self, command: &mut Command, plan: &Plan, reserved: &[PathBuf]) {
        let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
        let Some(path) = path else { return };
        let folders = [self.0.path().into()].into_iter().chain(std::env::split_paths(path));
        let Ok(path) = std::env::join_paths(folders) else { return };
        let from = |least: Guard| {
            let guarded = plan.guarded.iter().filter(move |(_, guard)| **guard >= least);
            guarded.map(|(path, _)| path).filter(|path| path.starts_with(&plan.workspace))
        };
        command.env("PATH", path).env("TRAITCLAW_HIDDEN", lines(from(Guard::Blank)));
        command.env("TRAITCLAW_GUARDED", lines(reserved.iter().chain(from(Guard::ReadOnly))));
    }
}

fn lines(paths: impl Iterator<Item = impl AsRef<Path>>) -> OsString {
    let mut list = OsString::new();
    for path in paths {
        if list.len() < MAX_LIST_BYTES {
            list.extend([path.as_ref().as_os_str(), "\n".as_ref()]);
        }
    }
    list
}
