//! The first lines of a sorted result, gathered from many threads in bounded memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use traitclaw_core::internal::lock;

pub(super) struct Listing<K> {
    wanted: Range<usize>,
    gathered: Mutex<Gathered<K>>,
}

struct Gathered<K> {
    groups: BTreeMap<K, Vec<String>>,
    kept: usize,
    total: usize,
}

/// The lines of a [`Listing`] that fit in a result.
pub(super) struct Page {
    pub(super) text: String,
    pub(super) shown: Range<usize>,
    pub(super) total: usize,
}

impl<K: Ord> Listing<K> {
    pub(super) fn new(wanted: Range<usize>) -> Self {
        Self {
            wanted,
            gathered: Mutex::new(Gathered { groups: BTreeMap::new(), kept: 0, total: 0 }),
        }
    }

    /// Adds the first `lines` of a group that has `total` in all.
    pub(super) fn add(&self, key: K, lines: Vec<String>, total: usize) {
        let gathered = &mut *lock(&self.gathered);
        gathered.total += total;
        gathered.kept += lines.len();
        gathered.groups.insert(key, lines);
        while let Some(last) = gathered.groups.last_entry()
            && gathered.kept - last.get().len() >= self.wanted.end
        {
            gathered.kept -= last.remove().len();
        }
    }

    pub(super) fn into_page(self, room: usize) -> Page {
        let mut gathered = lock(&self.gathered);
        let (groups, total) = (std::mem::take(&mut gathered.groups), gathered.total);
        let Range { start, end } = self.wanted;
        let mut page = Page { text: String::new(), shown: start..start, total };
        for line in groups.into_values().flatten().take(end).skip(start) {
            if !page.shown.is_empty() {
                if page.text.len() + line.len() >= room {
                    break;
                }
                page.text.push('\n');
            }
            page.text += &line;
            page.shown.end += 1;
        }
        page
    }
}

/// A path as one line. A name with a line break in it is quoted, so that it cannot pass for two.
pub(super) fn show_path(path: &std::path::Path) -> String {
    let text = path.to_string_lossy();
    if text.contains(char::is_control) { format!("{text:?}") } else { text.into_owned() }
}
