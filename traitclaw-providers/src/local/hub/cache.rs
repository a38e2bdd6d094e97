//! The files of a download, laid out as Hugging Face's own tools expect.

use std::fs::{self, TryLockError};
use std::path::Path;
use std::time::Duration;

use traitclaw_core::ModelError;

use crate::error::setup;

/// Waits until no other process or task is fetching the same file.
pub(super) async fn lock(path: &Path) -> Result<fs::File, ModelError> {
    let file = fs::File::create(path).map_err(unwritable(path))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(TryLockError::Error(cause)) => return Err(unwritable(path)(cause)),
        }
    }
}

pub(super) fn open_at(path: &Path, length: u64) -> std::io::Result<fs::File> {
    use std::io::{Seek, SeekFrom};
    let mut file = fs::File::options().create(true).write(true).truncate(false).open(path)?;
    file.set_len(length)?;
    file.seek(SeekFrom::End(0))?;
    Ok(file)
}

/// Makes `path`, the place of `file` in a snapshot, lead to the blob.
pub(super) fn link(hash: &str, file: &str, path: &Path) -> std::io::Result<()> {
    let blob = format!("{}blobs/{hash}", "../".repeat(file.split('/').count() + 1));
    // A link to a blob that was deleted may be in the way.
    let _ = fs::remove_file(path);
    #[cfg(unix)]
    return std::os::unix::fs::symlink(blob, path);
    #[cfg(not(unix))]
    return fs::hard_link(path.with_file_name(blob), path);
}

pub(super) fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

pub(super) fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> ModelError {
    move |cause| setup(format!("cannot write {}: {cause}", path.display()))
}
