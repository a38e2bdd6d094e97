use std::io;

/// Why a file tool cannot use a path.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("The path is blank. Give one that is absolute, or relative to the workspace.")]
    Blank,
    #[error("{path} is outside the workspace, {root}. File tools reach only what is inside it.")]
    Outside { path: String, root: String },
    #[error("{path} does not exist. {hint}")]
    Missing { path: String, hint: String },
    #[error("{0} is a folder, not a file. List it with Glob.")]
    Folder(String),
    #[error("{0} is a device, pipe or socket, not a regular file.")]
    Special(String),
    #[error("{0} is a symbolic link that leads to no file in the workspace.")]
    BrokenLink(String),
    #[error("{0} is a binary file, not text: it has NUL bytes near its start.")]
    Binary(String),
    #[error("{path} has {size} bytes, over the limit of {limit} for this kind of call.")]
    TooLarge { path: String, size: u64, limit: u64 },
    #[error("{0} is read-only.")]
    ReadOnly(String),
    #[error("{0} exists and has not been read in this conversation. Read it first.")]
    Unread(String),
    #[error("{0} has changed since it was read. Read it again first.")]
    Changed(String),
    #[error("{path}: {cause}")]
    Io { path: String, cause: io::Error },
}
