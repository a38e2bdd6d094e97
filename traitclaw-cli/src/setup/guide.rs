//! The project's `AGENTS.md` files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use traitclaw::internal::text::shorten;
use traitclaw::tools::internal::is_shared;

use crate::terminal;

/// Most of each that goes into the system prompt.
const MAX_GUIDE_BYTES: usize = 64 << 10;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Those of the folders from `top` down to the workspace.
pub(super) fn guides(workspace: &Path, top: &Path) -> Vec<String> {
    let folders = workspace.ancestors().filter(|&folder| folder == workspace || !is_shared(folder));
    let guide = |folder: &Path| {
        let file = folder.join("AGENTS.md");
        let (path, name) = (file.canonicalize().ok()?, file.display());
        let text = if folder.starts_with(top) {
            read(&path, folder)
        } else {
            Err(io::Error::other(
                "it is above the workspace. To accept it, run `traitclaw trust` in its folder, which needs a traitclaw.toml, even an empty one",
            ))
        };
        let text =
            text.map_err(|why| terminal::warn(&format!("{name} is left out: {why}"))).ok()?;
        // The paths in it start at its own folder.
        Some(if folder == workspace { text } else { format!("From {name}:\n{text}") })
    };
    Vec::from_iter(folders).into_iter().rev().filter_map(guide).collect()
}

fn read(path: &Path, folder: &Path) -> io::Result<String> {
    // Else a link could send any file to the provider.
    let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    if !(path.starts_with(folder) && path.is_file() && is_markdown) {
        return Err(io::Error::other("it does not lead to a .md file within its folder"));
    }
    let text = io::read_to_string(DecodeReaderBytes::new(File::open(path)?).take(MAX_FILE_BYTES))?;
    Ok(shorten(text.trim(), MAX_GUIDE_BYTES).into())
}
