//! The tools that read and change one file.

mod change;
mod edit;
mod notebook_edit;
mod read;
mod replace;
mod seen;
mod window;
mod write;

use std::fs::File;
use std::io::{Read as _, Seek};

pub(crate) use edit::Edit;
pub(crate) use notebook_edit::NotebookEdit;
pub(crate) use read::Read;
pub(crate) use write::Write;

use crate::workspace::{FileError, Place};

/// The largest file that is held in memory whole.
const MAX_WHOLE_BYTES: u64 = 128 << 20;

/// All of a file, if it has at most `limit` bytes.
fn read_whole(place: &Place, mut file: &File, limit: u64) -> Result<Vec<u8>, FileError> {
    let size = file.metadata().map_err(|cause| place.failed(cause))?.len();
    if size > limit {
        return Err(FileError::TooLarge { path: place.to_string(), size, limit });
    }
    let mut bytes = Vec::with_capacity(size as usize);
    let read = file.rewind().and_then(|()| file.take(limit).read_to_end(&mut bytes));
    read.map_err(|cause| place.failed(cause))?;
    Ok(bytes)
}
