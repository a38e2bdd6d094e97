//! Where one server's tokens are kept.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use rmcp::transport::auth::{AuthError, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};
use traitclaw_core::internal::lock;

use crate::client::names::stable_hash;

/// A clone is a handle.
#[derive(Clone)]
pub(super) struct TokenStore {
    url: String,
    file: Option<PathBuf>,
    memory: Arc<Mutex<Option<StoredCredentials>>>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// A token goes to this URL alone, whatever the file is called.
    url: String,
    credentials: StoredCredentials,
}

impl TokenStore {
    pub(super) fn new(url: &str, folder: Option<&Path>) -> Self {
        let file = folder.map(|folder| folder.join(format!("{:08x}.json", stable_hash(url))));
        let saved = file.as_ref().and_then(|file| std::fs::read(file).ok());
        let saved = saved.and_then(|bytes| serde_json::from_slice::<Saved>(&bytes).ok());
        let credentials = saved.filter(|saved| saved.url == url).map(|saved| saved.credentials);
        Self { url: url.into(), file, memory: Arc::new(Mutex::new(credentials)) }
    }

    fn write(&self, file: &Path, credentials: StoredCredentials) -> io::Result<()> {
        let folder = file.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Only its owner can read a temporary file, and it stays so when it is renamed.
        let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
        fresh.write_all(&serde_json::to_vec(&Saved { url: self.url.clone(), credentials })?)?;
        fresh.persist(file)?;
        Ok(())
    }
}

#[async_trait]
impl CredentialStore for TokenStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(lock(&self.memory).clone())
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        *lock(&self.memory) = Some(credentials.clone());
        let Some(file) = &self.file else { return Ok(()) };
        self.write(file, credentials).map_err(|error| {
            AuthError::CredentialStoreError(format!("cannot write {}: {error}", file.display()))
        })
    }

    async fn clear(&self) -> Result<(), AuthError> {
        *lock(&self.memory) = None;
        let _never_written = self.file.as_ref().map(std::fs::remove_file);
        Ok(())
    }
}
