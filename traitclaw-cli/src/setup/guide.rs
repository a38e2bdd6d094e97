//! The workspace's `AGENTS.md`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use traitclaw::internal::text::shorten;

use crate::terminal;

/// Most of it that goes into the system prompt.
const MAX_GUIDE_BYTES: usize = 64 << 10;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Empty if there is none that can be used.
pub(super) fn guide(workspace: &Path) -> String {
    let Ok(path) = workspace.join("AGENTS.md").canonicalize() else { return String::new() };
    read(&path, workspace).unwrap_or_else(|error| {
        terminal::warn(&format!("AGENTS.md is left out: {error}"));
        String::new()
    })
}

fn read(path: &Path, workspace: &Path) -> io::Result<String> {
    // Else a link could send any file to the provider.
    let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    if !(path.starts_with(workspace) && path.is_file() && is_markdown) {
        return Err(io::Error::other("it does not lead to a .md file in the workspace"));
    }
    let text = io::read_to_string(DecodeReaderBytes::new(File::open(path)?).take(MAX_FILE_BYTES))?;
    Ok(shorten(text.trim(), MAX_GUIDE_BYTES).into())
}
