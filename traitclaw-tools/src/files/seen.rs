//! What the conversation has read, so that nothing else is overwritten. It is saved with a session.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use traitclaw_core::{ToolContext, ToolError};
use xxhash_rust::xxh3::Xxh3;

use crate::workspace::Place;

/// A larger file is known by its size and time, so that reading a window of it stays quick.
const MAX_HASHED_BYTES: u64 = 16 << 20;

/// Tells one content of a file from another. It is text, which any store of sessions keeps exactly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Version(String);

impl Version {
    pub(super) fn of(mut file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if metadata.len() > MAX_HASHED_BYTES {
            let time = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            return Ok(Self(format!("{} at {}", metadata.len(), time.as_nanos())));
        }
        file.rewind()?;
        let (mut hash, mut buffer) = (Xxh3::new(), vec![0; 64 << 10]);
        let mut file = file.take(MAX_HASHED_BYTES + 1);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self(format!("{:x}", hash.digest128()))),
                length => hash.update(&buffer[..length]),
            }
        }
    }

    /// The version of `place` that the conversation last read or wrote.
    pub(super) fn seen(place: &Place, cx: &ToolContext) -> Result<Option<Self>, ToolError> {
        Ok(cx.conversation().load(&key(place))?)
    }

    pub(super) fn record(&self, place: &Place, cx: &ToolContext) -> Result<(), ToolError> {
        Ok(cx.conversation().save(&key(place), self)?)
    }
}

fn key(place: &Place) -> String {
    format!("traitclaw.seen:{}", place.absolute().display())
}
