//! The files around the database: private to their user, and locked while a session is in use.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::session::{SessionKey, StoreError};

/// Makes the database's file private before anything is in it. SQLite gives its side files the
/// permissions of this one.
pub(super) fn claim_database(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), private_folder)?;
    // It is opened only if new, since closing it would drop the locks of any other connection in
    // this process.
    match private_file().create_new(true).open(path) {
        #[cfg(unix)]
        Err(_) if path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) => {
            std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
        }
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub(super) struct SessionLock {
    file: File,
    path: PathBuf,
}

impl SessionLock {
    pub(super) fn take(locks: &Path, number: i64, key: &SessionKey) -> Result<Self, StoreError> {
        let path = locks.join(number.to_string());
        let file = private_file().create(true).open(&path)?;
        match file.try_lock() {
            // Its holder removed it after it was opened here, so it keeps no one else out.
            #[cfg(unix)]
            Ok(()) if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 => {
                Self::take(locks, number, key)
            }
            Ok(()) => Ok(Self { file, path }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Busy(key.id.clone())),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        // While it is still locked, and only where `take` can tell that it is gone.
        if cfg!(unix) {
            drop(std::fs::remove_file(&self.path));
        }
        // Closing is not enough while a child that is being started still shares the file.
        drop(self.file.unlock());
    }
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

pub(super) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
