//! The names of all the files that a git repository holds, now or in any commit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use super::listing::{Listing, cuts};
use super::stamp::{Stamp, settled_stamp};
use super::{Bounds, Confinement, Guard, Network};
use crate::PathRules;
use crate::shell::{Exit, Output, Process, path_outside};

const MAX_TIME: Duration = Duration::from_secs(20);
/// A listing can fail while another git is halfway through a change.
const RETRIES: usize = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(40);
const MAX_NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Repository {
    /// Of the folders in which any new commit or index leaves a trace.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// The folder in which the listing outlasts this process.
    cache: Option<PathBuf>,
    listing: Listing,
    committed: Names,
    indexed: Names,
    /// The index entries of the files that may not be changed.
    pub(super) staged: BTreeMap<PathBuf, String>,
    failure: Option<io::Error>,
}

#[derive(Default)]
struct Names {
    all: BTreeSet<PathBuf>,
    /// Those that the rules hide, or the hidden folders that they are in.
    hidden: BTreeSet<PathBuf>,
}

impl Names {
    fn add(&mut self, path: PathBuf, rules: &PathRules) -> Option<Guard> {
        let guard = Guard::of(&path, rules);
        if guard == Some(Guard::Secret) {
            let hidden = path.ancestors().take_while(|path| Guard::of(path, rules) == guard);
            self.hidden.extend(hidden.last().map(Into::into));
        }
        self.all.insert(path);
        guard
    }

    fn has_within(&self, place: &Path) -> bool {
        let mut after = self.all.range::<Path, _>((Included(place), Unbounded));
        after.next().is_some_and(|path| path.starts_with(place))
    }
}

impl Repository {
    pub(super) fn new(top: &Path, rules: &PathRules, cache: Option<&Path>) -> Self {
        let listing = cache.and_then(|cache| Listing::load(cache, top)).unwrap_or_default();
        let mut committed = Names::default();
        for name in &listing.names {
            committed.add(top.join(name), rules);
        }
        Self { cache: cache.map(Into::into), listing, committed, ..Self::default() }
    }

    /// Reads what has changed, and returns the folder with the objects, if there is one.
    pub(super) fn refresh(&mut self, top: &Path, rules: &PathRules, git: &Git) -> Option<PathBuf> {
        let (own, store) = folders(top)?;
        let is_same = |(path, stamp): &(PathBuf, _)| {
            settled_stamp(path).is_some_and(|now| Some(now) == *stamp)
        };
        let is_too_long =
            self.failure.as_ref().is_some_and(|e| e.kind() == io::ErrorKind::TimedOut);
        if !is_too_long && (self.stamps.is_empty() || !self.stamps.iter().all(is_same)) {
            let watched = ["refs", "reftable", "worktrees"].iter().flat_map(|name| {
                let walk =
                    ignore::WalkBuilder::new(store.join(name)).standard_filters(false).build();
                walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
            });
            let watched = watched.map(ignore::DirEntry::into_path).chain([own, store.clone()]);
            self.stamps = watched.map(|path| (path.clone(), settled_stamp(&path))).collect();
            self.failure = self.read(top, &store, rules, git).err();
            for _ in 0..RETRIES {
                if self.failure.as_ref().is_some_and(|e| e.kind() == io::ErrorKind::Other) {
                    std::thread::sleep(RETRY_PAUSE);
                    folders(top)?;
                    self.failure = self.read(top, &store, rules, git).err();
                }
            }
        }
        Some(store)
    }

    fn read(&mut self, top: &Path, store: &Path, rules: &PathRules, git: &Git) -> io::Result<()> {
        let index = git.list(top, "ls-files --stage -z", String::new())?;
        (self.indexed, self.staged) = Default::default();
        for (entry, name) in index.iter().filter_map(|line| line.split_once('\t')) {
            if self.indexed.add(top.join(name), rules) == Some(Guard::ReadOnly) {
                self.staged.insert(top.join(name), entry.into());
            }
        }
        if !self.indexed.hidden.is_empty() {
            return Ok(());
        }
        let tips = git.list(top, "rev-list --no-walk --all --reflog", String::new())?;
        let (listing, cuts) = (&mut self.listing, cuts(store));
        if !tips.is_superset(&listing.tips) || cuts != listing.cuts {
            // The history was deepened or rewritten, perhaps to be rid of a secret.
            (*listing, self.committed) = (Listing { cuts, ..Listing::default() }, Names::default());
        }
        if tips != listing.tips {
            let new = tips.difference(&listing.tips).map(|tip| format!("{tip}\n"));
            let range = new.chain(listing.tips.iter().map(|tip| format!("^{tip}\n"))).collect();
            let log = "log --stdin --root -c --format= --name-only -z --no-renames --no-relative \
                       --no-show-signature";
            for name in git.list(top, log, range)? {
                self.committed.add(top.join(&name), rules);
                listing.names.insert(name);
            }
            listing.tips = tips;
            // If it is not saved, the next process lists these commits again.
            drop(self.cache.as_ref().map(|cache| listing.save(cache, top)));
        }
        Ok(())
    }

    /// Why a command must not see it, given the `places` that are hidden from that command.
    pub(super) fn why_hidden<'a>(
        &'a self,
        top: &Path,
        rules: &PathRules,
        places: impl Iterator<Item = &'a Path>,
    ) -> Option<String> {
        let both = [&self.indexed, &self.committed];
        let mut held: BTreeSet<_> =
            places.filter(|place| both.iter().any(|names| names.has_within(place))).collect();
        held.extend(both.iter().flat_map(|names| &names.hidden).map(PathBuf::as_path));
        if held.is_empty() {
            let failure = self.failure.as_ref()?;
            return Some(format!("its history could not be checked for secrets ({failure})"));
        }
        let names = held.iter().take(MAX_NAMED).map(|path| path.strip_prefix(top).unwrap_or(path));
        let mut why = format!("it holds files that are hidden: {:?}", names.collect::<Vec<_>>());
        let allow = |path: &&Path| Some(format!("`Read({})`", rules.pattern_to_allow(path)?));
        if let Some(cure) = held.iter().take(MAX_NAMED).map(allow).collect::<Option<Vec<_>>>() {
            why += ". If they hold no secret, the user can open it with an allow rule for each: ";
            why += &cure.join(", ");
        }
        Some(why)
    }
}

/// The git folder of the work tree at `top`, and the one that it shares with other work trees.
fn folders(top: &Path) -> Option<(PathBuf, PathBuf)> {
    let pointed = |file: PathBuf, prefix| {
        let text = file.is_file().then(|| fs::read_to_string(&file).ok())??;
        Some(file.with_file_name(text.strip_prefix(prefix)?.trim()))
    };
    let own = pointed(top.join(".git"), "gitdir:").unwrap_or_else(|| top.join(".git"));
    let store = pointed(own.join("commondir"), "").unwrap_or_else(|| own.clone());
    (own.join("HEAD").exists() && store.join("objects").is_dir()).then_some(())?;
    Some((own.canonicalize().ok()?, store.canonicalize().ok()?))
}

/// Runs git where it can read everything and change nothing.
pub(super) struct Git {
    pub(super) workspace: PathBuf,
    pub(super) network: Arc<Network>,
}

impl Git {
    /// The files that differ from their entries in the index.
    pub(super) fn modified(&self, top: &Path) -> Vec<PathBuf> {
        let names = self.list(top, "ls-files --modified -z", String::new());
        names.unwrap_or_default().iter().map(|name| top.join(name)).collect()
    }

    fn list(&self, top: &Path, words: &str, input: String) -> io::Result<BTreeSet<String>> {
        let bounds = Bounds::read_only(&self.workspace);
        let confinement = Confinement::new(&bounds, self.network.clone())?;
        let mut command = confinement.command("git".as_ref());
        command
            .env_clear()
            .env("PATH", path_outside(&self.workspace))
            .env("GIT_NO_LAZY_FETCH", "1");
        command.arg("-C").arg(top).args([
            "--git-dir=.git",
            "--work-tree=.",
            "--no-replace-objects",
        ]);
        command.args(["-c", "core.fsmonitor=false"]).args(words.split_whitespace());
        command.stdin(Stdio::piped());
        let (listing, writer) = io::pipe()?;
        let output = Output { stdout: Some(writer), limit: 200, is_held: false };
        let mut process = Process::spawn(command, Some(confinement), output, || {})?;
        let (stdin, end) = (process.stdin.take(), if words.contains("-z") { 0 } else { b'\n' });
        std::thread::scope(|scope| {
            let reader = scope.spawn(move || {
                // Git reads all of its input before it writes. If it fails, its status says so.
                drop(stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
                let items = BufReader::new(listing).split(end).map_while(Result::ok);
                let mut unique = BTreeSet::new();
                unique.extend(items.map(|item| String::from_utf8_lossy(&item).into_owned()));
                unique.remove("");
                unique
            });
            let (exit, said) = (process.wait_blocking(MAX_TIME), process.take_output());
            drop(process);
            match (exit, reader.join()) {
                (Some(Exit::Status(0)), Ok(items)) => Ok(items),
                (None, _) => Err(io::ErrorKind::TimedOut.into()),
                _ => Err(io::Error::other(said.to_string().trim().to_owned())),
            }
        })
    }
}
