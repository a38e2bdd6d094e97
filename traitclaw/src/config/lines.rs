//! From a key of a file back to its line.

use std::collections::HashMap;

use toml::de::DeTable;

use super::Format;
use super::format::plain_word;

/// The line of each key, by its path in [plain words](plain_word).
#[derive(Default)]
pub(super) struct KeyLines {
    lines: HashMap<Vec<String>, usize>,
    /// How many keys there are, in whatever spelling.
    pub(super) count: usize,
}

impl KeyLines {
    /// `text` has been parsed without a mistake.
    pub(super) fn of(text: &str, format: Format) -> Self {
        let mut keys = Self::default();
        match format {
            Format::Toml => {
                let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
                keys.add_toml(DeTable::parse_recoverable(text).0.get_ref(), &[], &ends);
            }
            Format::Toon => keys.add_toon(text),
        }
        keys
    }

    /// The line of the key at `path`, or of as much of the path as is there.
    pub(super) fn find(&self, path: &[impl AsRef<str>]) -> Option<usize> {
        let path: Vec<_> = path.iter().map(|key| plain_word(key.as_ref())).collect();
        (1..=path.len()).rev().find_map(|length| self.lines.get(&path[..length])).copied()
    }

    fn add(&mut self, path: Vec<String>, line: usize) {
        self.lines.entry(path).or_insert(line);
        self.count += 1;
    }

    fn add_toml(&mut self, table: &DeTable<'_>, above: &[String], line_ends: &[usize]) {
        for (key, value) in table {
            let path = [above, &[plain_word(key.get_ref())]].concat();
            if let Some(table) = value.get_ref().as_table() {
                self.add_toml(table, &path, line_ends);
            }
            self.add(path, line_ends.partition_point(|end| *end < key.span().start) + 1);
        }
    }

    fn add_toon(&mut self, text: &str) {
        let mut path = Vec::new();
        for (at, line) in text.lines().enumerate() {
            let Some((key, _)) = line.split_once([':', '[']) else { continue };
            path.truncate((line.len() - line.trim_start().len()) / 2);
            path.push(plain_word(key.trim().trim_matches('"')));
            self.add(path.clone(), at + 1);
        }
    }
}
