//! Keeps an agent from the command's own files.

use std::path::{Path, PathBuf};

use traitclaw::Rule;
use traitclaw::config::PermissionsConfig;

/// What is guarded where the data folder is the workspace itself.
const DATA_FILES: [&str; 5] = ["sessions.db*", "history", "oauth", "trusted", "repositories"];

/// Where they lie in the workspace, an agent could read other sessions or change its next permissions.
pub(super) fn guard_own_files(
    permissions: &mut PermissionsConfig,
    workspace: &Path,
    data: &Path,
    config_files: &[PathBuf],
) {
    let pattern = |path: &Path| {
        // The data folder may be made later.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
        Some(globset::escape(&path.strip_prefix(workspace).ok()?.to_string_lossy()))
    };
    let rule = |tool: &str, pattern: &str| format!("{tool}(./{pattern})").parse::<Rule>().ok();
    permissions.ask.extend(config_files.iter().filter_map(|file| rule("Edit", &pattern(file)?)));
    match pattern(data).as_deref() {
        Some("") => permissions.deny.extend(DATA_FILES.iter().flat_map(|file| rule("Read", file))),
        Some(folder) => permissions.deny.extend(rule("Read", folder)),
        None => {}
    }
}
