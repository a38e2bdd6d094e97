//! A sandbox can guard only what exists. A protected path that a command creates is renamed,
//! so that it has no effect and nothing is lost.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use super::Guard;
use super::survey::Finding;

/// What `git init`, `git clone` and `git remote` write, none of which names a program.
const PLAIN_GIT_SETTINGS: &[&str] = &[
    "repositoryformatversion",
    "filemode",
    "bare",
    "logallrefupdates",
    "ignorecase",
    "precomposeunicode",
    "symlinks",
    "autocrlf",
    "objectformat",
    "refstorage",
    "name",
    "email",
    "url",
    "fetch",
    "remote",
    "merge",
    "gpgsign",
];

const PLAIN_GIT_SECTIONS: &[&str] = &["core", "extensions", "user", "remote", "branch", "commit"];

/// Whether the guarded `path`, which is new, could do harm.
pub(super) fn is_harmful(path: &Path, finding: Finding) -> bool {
    // A new secret harms no one, and under another name it would no longer be kept secret.
    let is_harmless =
        !finding.is_link && (finding.guard == Guard::Secret || is_plain_git_file(path));
    !is_harmless && path.symlink_metadata().is_ok()
}

/// Renames `path`, and says so.
pub(super) fn set_aside(workspace: &Path, path: &Path) -> Option<String> {
    let inside = path.strip_prefix(workspace).ok()?;
    let outcome = match rename(workspace, inside) {
        Ok(new_name) => format!("was renamed to {new_name:?}"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => format!("could not be renamed ({error})"),
    };
    Some(format!("{inside:?} {outcome}. Commit nothing until that is put right."))
}

fn rename(workspace: &Path, path: &Path) -> io::Result<PathBuf> {
    let root = Dir::open_ambient_dir(workspace, cap_std::ambient_authority())?;
    let mut new_name = path.with_added_extension("unapproved");
    while root.symlink_metadata(&new_name).is_ok() {
        new_name.add_extension("new");
    }
    #[cfg(unix)]
    {
        use cap_std::fs::PermissionsExt;

        // The command may have made the folder read-only.
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        let mut permissions = root.metadata(&folder)?.permissions();
        if permissions.mode() & 0o200 == 0 {
            permissions.set_mode(permissions.mode() | 0o200);
            root.set_permissions(&folder, permissions)?;
        }
    }
    root.rename(path, &root, &new_name)?;
    Ok(new_name)
}

/// Whether this is the `hooks` or the `config` of a new repository, as git itself makes them.
fn is_plain_git_file(path: &Path) -> bool {
    if path.ends_with(".git/hooks") {
        let is_sample = |hook: fs::DirEntry| hook.path().extension().is_some_and(|e| e == "sample");
        return fs::read_dir(path).is_ok_and(|mut hooks| hooks.all(|h| h.is_ok_and(is_sample)));
    }
    let Ok(file) = fs::metadata(path) else { return false };
    // Through a second name it could be changed later.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&file) > 1 {
        return false;
    }
    let is_small_file = file.is_file() && file.len() < 64 << 10;
    path.ends_with(".git/config")
        && is_small_file
        && fs::read_to_string(path).is_ok_and(|config| config.lines().all(is_plain_git_line))
}

fn is_plain_git_line(line: &str) -> bool {
    let line = line.trim().to_ascii_lowercase();
    match (line.strip_prefix('['), line.split_once('=')) {
        // A setting may follow a heading on the same line.
        (Some(heading), _) => heading.split_once(']').is_some_and(|(name, rest)| {
            rest.is_empty() && PLAIN_GIT_SECTIONS.contains(&name.split(' ').next().unwrap_or(name))
        }),
        // `ext::` and its like name a program.
        (None, Some((name, value))) => {
            PLAIN_GIT_SETTINGS.contains(&name.trim())
                && !value.contains("::")
                && !value.contains(['"', '\\'])
        }
        (None, None) => line.is_empty(),
    }
}
