//! Matching a query against the names, descriptions and parameters of tools.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use regex_lite::RegexBuilder;
use serde_json::Value;
use traitclaw_core::{RegisteredTool, ToolError, ToolSet};

/// BM25's usual constants: how soon repeats stop counting, and how much length counts.
const K1: f64 = 1.2;
const B: f64 = 0.75;
/// A word of the name counts as this many of the description.
const NAME_WEIGHT: f64 = 3.0;
/// Matching takes time in proportion to the compiled pattern.
const MAX_PATTERN_BYTES: usize = 16 << 10;

pub(super) struct Index {
    entries: Vec<Entry>,
    /// For each word, the entries that have it and how often.
    postings: HashMap<String, Vec<(usize, f64)>>,
    mean_length: f64,
}

struct Entry {
    tool: RegisteredTool,
    /// The description, and the names and descriptions of the parameters, one a line.
    text: String,
    length: f64,
}

impl Index {
    pub(super) fn new(tools: ToolSet) -> Self {
        let (mut entries, mut postings) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (place, tool) in tools.iter().enumerate() {
            let mut text = tool.definition().description.to_string();
            let schema = serde_json::from_str(&tool.definition().input_schema).unwrap_or_default();
            add_parameters(&schema, &mut text);
            let mut counts = HashMap::<_, f64>::new();
            for (source, weight) in [(tool.name(), NAME_WEIGHT), (&text, 1.0)] {
                words(source).for_each(|word| *counts.entry(stem(word)).or_default() += weight);
            }
            entries.push(Entry { tool: tool.clone(), text, length: counts.values().sum() });
            for (word, count) in counts {
                postings.entry(word).or_default().push((place, count));
            }
        }
        let total: f64 = entries.iter().map(|entry| entry.length).sum();
        Self { mean_length: total / entries.len() as f64, entries, postings }
    }

    /// The best `count` by BM25. A tool that the query names exactly comes first.
    pub(super) fn rank(&self, query: &str, count: usize) -> Vec<&RegisteredTool> {
        let mut scores = vec![0.0; self.entries.len()];
        for word in words(query).map(stem).collect::<BTreeSet<_>>() {
            let Some(having) = self.postings.get(&word) else { continue };
            let rarity = ((self.entries.len() as f64 + 1.0) / (having.len() as f64 + 0.5)).ln();
            for &(place, times) in having {
                let length = 1.0 - B + B * self.entries[place].length / self.mean_length;
                scores[place] += rarity * times * (K1 + 1.0) / (times + K1 * length);
            }
        }
        let mut scored: Vec<_> = (self.entries.iter().zip(scores))
            .map(|(entry, score)| (entry.tool.name() == query.trim(), score, &entry.tool))
            .filter(|(is_named, score, _)| *is_named || *score > 0.0)
            .collect();
        scored.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        scored.into_iter().take(count).map(|(.., tool)| tool).collect()
    }

    /// The first `count` that match: a tool of exactly that name, then by name, then by their text.
    pub(super) fn matching(
        &self,
        pattern: &str,
        count: usize,
    ) -> Result<Vec<&RegisteredTool>, ToolError> {
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(true)
            .multi_line(true)
            .size_limit(MAX_PATTERN_BYTES)
            .build()
            .map_err(|error| {
                format!("That pattern cannot be used ({error}). Try a simpler one.")
            })?;
        let (mut named, others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| regex.is_match(entry.tool.name()));
        named.sort_by_key(|entry| entry.tool.name() != pattern);
        let described = others.into_iter().filter(|entry| regex.is_match(&entry.text));
        Ok(named.into_iter().chain(described).take(count).map(|entry| &entry.tool).collect())
    }
}

/// What the names say most often, as a hint of what there is to find.
pub(super) fn common_words(tools: &ToolSet) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    let meaningful = tools.names().flat_map(words).filter(|w| w.starts_with(char::is_alphabetic));
    meaningful.for_each(|word| *counts.entry(word).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(30).map(|(word, _)| word).collect()
}

fn add_parameters(schema: &Value, text: &mut String) {
    let names = schema["properties"].as_object().into_iter().flat_map(|named| named.keys());
    for line in names.map(String::as_str).chain(schema["description"].as_str()) {
        text.extend(["\n", line]);
    }
    let members = schema.as_object().into_iter().flat_map(|object| object.values());
    let items = schema.as_array().into_iter().flatten();
    members.chain(items).for_each(|inner| add_parameters(inner, text));
}

/// Lower-case words, split also within `camelCase` and `HTTPServer`, and between the characters
/// of scripts that have no spaces.
fn words(text: &str) -> impl Iterator<Item = String> {
    let unspaced = |c: char| matches!(c, '\u{3040}'..='\u{9fff}' | '\u{0e00}'..='\u{0e7f}');
    text.split(|c: char| !c.is_alphanumeric()).flat_map(move |run| {
        let chars: Vec<char> = run.chars().collect();
        let mut words: Vec<String> = Vec::new();
        for (at, &c) in chars.iter().enumerate() {
            let starts = at.checked_sub(1).map(|at| chars[at]).is_none_or(|before| {
                // The `s` of `URLs` starts no word.
                let rest_is_word = matches!(chars.get(at + 1..at + 3), Some([a, b]) if a.is_lowercase() && b.is_lowercase());
                unspaced(c) || unspaced(before) || (c.is_uppercase() && (before.is_lowercase() || rest_is_word))
            });
            match words.last_mut() {
                Some(word) if !starts => word.extend(c.to_lowercase()),
                _ => words.push(c.to_lowercase().collect()),
            }
        }
        words
    })
}

/// Makes an English plural meet its singular.
fn stem(mut word: String) -> String {
    if word.len() > 4 && word.ends_with("ies") {
        word.replace_range(word.len() - 3.., "y");
    }
    for ending in ['s', 'e'] {
        if word.len() > 3 && word.ends_with(ending) && !word.ends_with("ss") {
            word.pop();
        }
    }
    word
}
