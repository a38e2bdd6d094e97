//! Where no changes are reported, every folder is asked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct Changes;

impl Changes {
    pub(super) fn watch(&mut self, _: &Path, _: usize) -> bool {
        false
    }

    pub(super) fn take(&mut self) -> Option<HashSet<PathBuf>> {
        None
    }
}
