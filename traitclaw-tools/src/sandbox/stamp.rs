//! Telling cheaply that a path has changed.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Tells a file from a later one of the same name, which may get the same number.
pub(super) type Identity = (u64, Option<SystemTime>);

/// A folder's number, and when its entries last changed.
pub(super) type Stamp = (u64, SystemTime);

pub(super) fn identity(path: &Path) -> Option<Identity> {
    let metadata = fs::symlink_metadata(path).ok()?;
    Some((stamp(&metadata)?.0, metadata.created().ok()))
}

/// The folder's stamp, unless it is so fresh that another change could get the same one.
pub(super) fn settled_stamp(path: &Path) -> Option<Stamp> {
    let (id, changed) = stamp(&fs::symlink_metadata(path).ok()?)?;
    let is_coarse = changed.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
    let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
    (changed.elapsed().ok()? > tick).then_some((id, changed))
}

/// By the change time, which a command cannot set as it can the modification time.
#[cfg(unix)]
fn stamp(metadata: &Metadata) -> Option<Stamp> {
    use std::os::unix::fs::MetadataExt;

    let since = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
    Some((metadata.ino(), SystemTime::UNIX_EPOCH + since))
}

#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<Stamp> {
    None
}
