//! The pattern in a rule such as `Read(src/**)`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A pattern as in a `.gitignore`, compiled to match absolute paths.
#[derive(Debug, Clone)]
pub(crate) struct PathPattern {
    globs: Option<GlobSet>,
    /// Folders or files that everything matched lies in.
    pub(crate) bases: Vec<PathBuf>,
    strictness: Strictness,
}

/// Which way a match goes when in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// For deny and ask rules: any letter case, and wherever the pattern's links lead.
    Wide,
    /// For allow rules.
    Narrow,
}

impl PathPattern {
    pub(crate) fn new(root: &Path, pattern: &str, strictness: Strictness) -> Self {
        let wide = strictness == Strictness::Wide;
        let pattern = if cfg!(windows) { pattern.replace('\\', "/") } else { pattern.into() };
        let mut anchored = anchor(root, &pattern, wide);
        if wide {
            let real = |(base, rest): &(PathBuf, String)| {
                let real = base.canonicalize().ok().filter(|real| real != base)?;
                Some((real, rest.clone()))
            };
            anchored.extend(anchored.iter().filter_map(real).collect::<Vec<_>>());
        }
        let mut globs = GlobSet::builder();
        for (base, rest) in &anchored {
            let base = literal(base);
            // A pattern that is no glob can only be meant as a name.
            let other = if Glob::new(rest).is_ok() { with_plain_brackets } else { globset::escape };
            for rest in BTreeSet::from([rest.clone(), other(rest)]) {
                let whole = format!("{}/{rest}", base.trim_end_matches('/'));
                let whole = whole.trim_end_matches("/**").trim_end_matches('/');
                for text in [whole, &format!("{whole}/**")] {
                    let mut glob = GlobBuilder::new(text);
                    if let Ok(glob) = glob.literal_separator(true).case_insensitive(wide).build() {
                        globs.add(glob);
                    }
                }
            }
        }
        let bases = anchored.into_iter().map(|(base, _)| base).collect();
        Self { globs: globs.build().ok(), bases, strictness }
    }

    /// Whether the absolute `path`, or a folder above it, is matched.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        // A pattern too large to compile denies everything and allows nothing.
        self.globs.as_ref().map_or(self.strictness == Strictness::Wide, |set| set.is_match(path))
    }
}

/// The other reading of a glob, as brackets are also part of real names such as `app/[id]`.
pub(crate) fn with_plain_brackets(pattern: &str) -> String {
    pattern.replace('[', "[[]")
}

/// A pattern that matches `path` and nothing else.
pub(crate) fn literal(path: &Path) -> String {
    let text = globset::escape(&path.to_string_lossy());
    text.replace('\\', if cfg!(windows) { "/" } else { "\\\\" })
}

/// Each reading of `pattern`, as an absolute path and the wildcard part below it.
fn anchor(root: &Path, pattern: &str, wide: bool) -> Vec<(PathBuf, String)> {
    let name = pattern.trim_end_matches('/');
    if let Some((rest, home)) = pattern.strip_prefix("~/").zip(std::env::home_dir()) {
        vec![split(&home, rest)]
    } else if Path::new(pattern).has_root() {
        let mut readings = vec![split(Path::new("/"), pattern)];
        // In a `.gitignore`, a leading slash means the top of the project.
        readings.extend(wide.then(|| split(root, pattern)));
        readings
    } else if name.contains('/') || name == "." {
        vec![split(root, pattern)]
    } else {
        vec![(root.into(), format!("**/{name}")), split(root, name)]
    }
}

fn split(from: &Path, pattern: &str) -> (PathBuf, String) {
    let mut base = from.to_owned();
    let mut names = pattern.split('/').filter(|name| !matches!(*name, "" | ".")).peekable();
    while let Some(name) = names.next_if(|name| !name.contains(WILDCARDS)) {
        match name {
            ".." => drop(base.pop()),
            drive if cfg!(windows) && drive.ends_with(':') => base = format!("{drive}/").into(),
            name => base.push(name),
        }
    }
    (base, names.collect::<Vec<_>>().join("/"))
}
