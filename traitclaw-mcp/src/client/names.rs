//! Names for servers' tools that every provider takes, and that are the same on every run.

use std::collections::{HashMap, HashSet};

use traitclaw_core::internal::is_legal_tool_name;
use traitclaw_core::internal::text::head;
use traitclaw_core::is_same_tool_name;

const LONGEST: usize = 64;

/// A server's place in its registry, and its own name for a tool.
pub(super) type Origin = (usize, String);

/// Every name given so far. A name is never taken back, so a rule or an approval that names a
/// tool cannot come to mean another.
#[derive(Default)]
pub(super) struct Names {
    given: HashMap<Origin, String>,
    used: HashSet<String>,
    /// The names of other tools. Rules forgive case and aliases, so these are kept clear of too.
    taken: Vec<String>,
}

impl Names {
    pub(super) fn avoiding(taken: Vec<String>) -> Self {
        Self { taken, ..Self::default() }
    }

    /// Names each tool that has no name yet, as closely as can be to the name that it wants.
    pub(super) fn give(&mut self, mut wanted: Vec<(Origin, String)>) {
        // A name that needs no change goes first to the tool that has it.
        wanted.sort_by_key(|(_, name)| !is_legal_tool_name(name));
        for (origin, name) in wanted {
            if !self.given.contains_key(&origin) {
                let name = self.free_name(&name);
                self.used.insert(name.clone());
                self.given.insert(origin, name);
            }
        }
    }

    pub(super) fn of(&self, origin: &Origin) -> Option<&str> {
        self.given.get(origin).map(String::as_str)
    }

    fn free_name(&self, wanted: &str) -> String {
        let plain = plain(wanted);
        let mut name = plain.clone();
        let mut mark = stable_hash(wanted);
        while !is_legal_tool_name(&name)
            || self.used.contains(&name)
            || self.taken.iter().any(|taken| is_same_tool_name(taken, &name))
        {
            name = format!("{}_{mark:08x}", head(&plain, LONGEST - 9));
            mark = mark.wrapping_add(1);
        }
        name
    }
}

// Not the standard hasher, whose output may change with the compiler: names are kept in sessions.
pub(super) fn stable_hash(text: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32
}

/// `name` with `_` for each character that a tool's name may not have.
pub(super) fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
