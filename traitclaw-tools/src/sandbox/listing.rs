//! The names in a repository's commits, which can be kept from one process to the next.
//!
//! No rule has a part in them, so they serve any agent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listing {
    /// The commits from which the history has been read.
    pub(super) tips: BTreeSet<String>,
    /// Where git took it to end.
    pub(super) cuts: Cuts,
    /// Relative to the top of the work tree.
    pub(super) names: BTreeSet<String>,
}

pub(super) type Cuts = [Option<String>; 2];

/// What changes the history behind the same commits, as `git fetch --unshallow` does.
pub(super) fn cuts(store: &Path) -> Cuts {
    let read = |file: PathBuf| file.is_file().then(|| fs::read_to_string(file).ok())?;
    ["shallow", "info/grafts"].map(|name| read(store.join(name)))
}

impl Listing {
    pub(super) fn load(cache: &Path, top: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file(cache, top)).ok()?).ok()
    }

    pub(super) fn save(&self, cache: &Path, top: &Path) -> io::Result<()> {
        let new = tempfile::NamedTempFile::new_in(cache)?;
        fs::write(&new, serde_json::to_vec(self)?)?;
        new.persist(file(cache, top))?;
        Ok(())
    }
}

fn file(cache: &Path, top: &Path) -> PathBuf {
    cache.join(format!("{:032x}.json", xxh3_128(top.as_os_str().as_encoded_bytes())))
}
