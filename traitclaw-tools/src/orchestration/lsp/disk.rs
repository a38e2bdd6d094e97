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
pub(super) type Sources = HashMap<PathBuf, (Option<SystemTime>, u64)>;

pub(super) fn read(place: &Place) -> Result<String, FileError> {
    let (file, failed) = (place.open()?, |cause| place.failed(cause));
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_BYTES {
        return Err(FileError::TooLarge { path: place.to_string(), size, limit: MAX_BYTES });
    }
    let text = text::read_all(file.take(MAX_BYTES)).map_err(failed)?;
    text.ok_or_else(|| FileError::Binary(place.to_string()))
}

/// The files of `server` that may be read. Most servers count on their client to watch these.
pub(super) fn sources(workspace: &Workspace, server: &LanguageServer, cx: &ToolContext) -> Sources {
    let rules = workspace.path_rules(cx);
    let walk = ignore::Walk::new(workspace.root()).flatten().take_while(|_| !cx.is_cancelled());
    walk.filter(|entry| server.serves(entry.path()) && rules.read(entry.path()) == Clearance::Open)
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((entry.into_path(), (metadata.modified().ok(), metadata.len())))
        })
        .collect()
}
