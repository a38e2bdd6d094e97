//! From a tree to a [`Config`], forgiving letter case and saying where a mistake is.

use std::path::Path;

use serde_json::Value;
use serde_path_to_error::Segment;

use super::error::hint;
use super::format::same_word;
use super::lines::KeyLines;
use super::{Config, ConfigError, Format, Place};

/// Each key in another spelling costs one more pass over the tree.
const MAX_KEYS: usize = 5000;

pub(super) fn decode(
    text: &str,
    format: Format,
    file: Option<&Path>,
) -> Result<Config, ConfigError> {
    let text = text.trim_start_matches('\u{feff}');
    let place = |line| Place { file: file.map(Into::into), line };
    let mut tree = format
        .parse(text)
        .map_err(|(line, message)| ConfigError::Invalid { place: place(line), message })?;
    if !tree.is_object() {
        return Err(ConfigError::Invalid {
            place: place(Some(1)),
            message: "expected keys with their values".into(),
        });
    }
    let keys = KeyLines::of(text, format);
    if keys.count > MAX_KEYS {
        let message = format!("it has over {MAX_KEYS} keys, the limit for a config file");
        return Err(ConfigError::Invalid { place: place(None), message });
    }
    let mut config: Config = loop {
        let error = match serde_path_to_error::deserialize(&tree) {
            Ok(config) => break config,
            Err(error) => error,
        };
        let key = |segment: &Segment| {
            if let Segment::Map { key } = segment { Some(key.clone()) } else { None }
        };
        let path: Vec<_> = error.path().iter().map_while(key).collect();
        let words = error.inner().to_string();
        let message = match Unknown::in_message(&words) {
            Some(unknown) if unknown.respell(&mut tree, &path).is_some() => continue,
            Some(unknown) => unknown.explain(),
            // Without the value that came, which may be a secret in the wrong place.
            None => format!(
                "`{}`: {}",
                path.join("."),
                words
                    .rfind(", expected ")
                    .map_or(&*words, |at| &words[at + 2..])
                    .replace("u32", "a whole number")
                    .replace("f64", "a number")
            ),
        };
        return Err(ConfigError::Invalid { place: place(keys.find(&path)), message });
    };
    for folder in &mut config.skills {
        if let (Ok(rest), Some(home)) = (folder.strip_prefix("~"), std::env::home_dir()) {
            *folder = home.join(rest);
        }
    }
    let placed = |(name, path): (&String, Vec<&str>)| (name.clone(), place(keys.find(&path)));
    config.places = tool_names(&config).into_iter().map(placed).collect();
    Ok(config)
}

/// Each tool's name in the file, with the path of its key.
fn tool_names(config: &Config) -> Vec<(&String, Vec<&str>)> {
    let mut names: Vec<_> = config.tools.keys().map(|name| (name, vec!["tools", name])).collect();
    for (agent, settings) in &config.agents {
        let listed = settings.tools.iter().flatten();
        names.extend(listed.map(|name| (name, vec!["agent", agent, "tools"])));
    }
    let rules = &config.permissions;
    for (key, rules) in [("allow", &rules.allow), ("ask", &rules.ask), ("deny", &rules.deny)] {
        names.extend(rules.iter().map(|rule| (&rule.tool, vec!["permissions", key])));
    }
    names
}

/// A key or word that is none of those allowed in its place.
struct Unknown<'a> {
    is_key: bool,
    word: &'a str,
    known: Vec<&'a str>,
}

impl<'a> Unknown<'a> {
    /// Serde gives the allowed words only in its message, each in backticks.
    fn in_message(message: &'a str) -> Option<Self> {
        let is_key = message.starts_with("unknown field");
        let mut words = message.split('`').skip(1).step_by(2);
        (is_key || message.starts_with("unknown variant")).then_some(())?;
        Some(Self { is_key, word: words.next()?, known: words.collect() })
    }

    /// Puts the right spelling in the tree, if the word is only written another way.
    fn respell(&self, tree: &mut Value, path: &[String]) -> Option<()> {
        let right =
            *self.known.iter().find(|known| **known != self.word && same_word(known, self.word))?;
        let (last, parents) = path.split_last()?;
        let table =
            parents.iter().try_fold(tree, |value, key| value.get_mut(key))?.as_object_mut()?;
        if !self.is_key {
            *table.get_mut(last).filter(|value| **value == self.word)? = right.into();
        } else if table.contains_key(right) {
            return None;
        } else {
            let value = table.remove(last)?;
            table.insert(right.into(), value);
        }
        Some(())
    }

    fn explain(&self) -> String {
        let what = if self.is_key { "key" } else { "value" };
        match self.known.iter().find(|known| self.is_key && same_word(known, self.word)) {
            Some(key) => format!("`{key}` is given twice, in different spellings; keep one"),
            None => format!(
                "unknown {what} `{}`; {}",
                self.word,
                hint(self.word, self.known.iter().copied())
            ),
        }
    }
}
