//! The source files as they are now.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::time::SystemTime;

use traitclaw_core::ToolContext;

use super::LanguageServer;
use crate::format::text;
use crate::workspace::{FileError, Place};
use crate::{Clearance, Workspace};

const MAX_BYTES: u64 = 8 << 20;

/// When each file was last written, and its length.
pub(super) type Survey = HashMap<PathBuf, (Option<SystemTime>, u64)>;

pub(super) fn read(place: &Place) -> Result<String, FileError> {
    let (file, failed) = (place.open()?, |cause| place.failed(cause));
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_BYTES {
        return Err(FileError::TooLarge { path: place.to_string(), size, limit: MAX_BYTES });
    }
    let reader = text::reader(file.take(MAX_BYTES)).map_err(failed)?;
    let mut bytes = Vec::new();
    reader
        .ok_or_else(|| FileError::Binary(place.to_string()))?
        .read_to_end(&mut bytes)
        .map_err(failed)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// The files of `server` that may be read. Most servers count on their client to watch these.
pub(super) fn survey(workspace: &Workspace, server: &LanguageServer, cx: &ToolContext) -> Survey {
    let rules = workspace.path_rules(cx);
    let walk = ignore::Walk::new(workspace.root()).flatten().take_while(|_| !cx.is_cancelled());
    walk.filter(|entry| server.serves(entry.path()) && rules.read(entry.path()) == Clearance::Open)
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((entry.into_path(), (metadata.modified().ok(), metadata.len())))
        })
        .collect()
}
