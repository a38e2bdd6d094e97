//! SQLite's and the system's errors, as a store's.

use std::io;

use rusqlite::{ErrorCode, ffi};

use crate::session::StoreError;

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase, Unknown};
        use rusqlite::Error::{
            IntegralValueOutOfRange, InvalidColumnType, SqlInputError, Utf8Error,
        };
        match error.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
            // The index of the write-ahead log could not grow.
            Some((DiskFull, _) | (_, ffi::SQLITE_IOERR_SHMSIZE)) => Self::Full,
            // The statements are fixed, so one that SQLite cannot understand has met a broken schema.
            Some((DatabaseCorrupt | NotADatabase | Unknown, _)) => Self::Damaged(error.to_string()),
            _ if matches!(
                error,
                SqlInputError { .. }
                    | InvalidColumnType(..)
                    | IntegralValueOutOfRange(..)
                    | Utf8Error(..)
            ) =>
            {
                Self::Damaged("a table is not as it was written".into())
            }
            _ => Self::Other(error.into()),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
            Self::Full
        } else {
            Self::Other(error.into())
        }
    }
}
