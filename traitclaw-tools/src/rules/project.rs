//! The project that a workspace is a part of.

use std::path::{Path, PathBuf};

/// The top of the git repository that `root` lies in, or of the one around its submodule.
///
/// A home folder is no project, even if it is a repository: it is too large to walk.
pub(crate) fn enclosing_project(root: &Path) -> Option<PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let mut folders =
        root.ancestors().take_while(|at| at.parent().is_some() && !home.starts_with(at));
    let top = folders.clone().find(|folder| folder.join(".git").is_dir());
    top.or_else(|| folders.find(|folder| folder.join(".git").exists())).map(Into::into)
}

/// Whether it is everyone's, as `/tmp` is, so that what comes and goes in it is no project's.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn is_shared(folder: &Path) -> bool {
    #[cfg(unix)]
    if let Ok(metadata) = folder.metadata() {
        return std::os::unix::fs::MetadataExt::mode(&metadata) & 0o1002 == 0o1002;
    }
    false
}
