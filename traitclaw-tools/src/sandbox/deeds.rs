//! Which guarded paths one program has made. Any other that appears is someone else's.

#![cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux reports them"))]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use traitclaw_core::internal::lock;

use super::lookout::Lookout;
use super::stamp::{Identity, identity};
use super::survey::Findings;

/// With more than these, the record is given up.
const MAX_DEEDS: usize = 10_000;

/// Where a folder was to be moved, and what was there before. While that stays, the move has failed
/// or is yet to come.
type Move = (PathBuf, Option<Identity>);

/// Its keys are in lower case, since a file system may ignore case.
#[derive(Default)]
struct Record {
    /// What it made, or opened for writing.
    made: BTreeMap<PathBuf, PathBuf>,
    /// With the path as it is spelt, and when the move was last tried.
    moves: BTreeMap<Move, (PathBuf, Instant)>,
}

pub(crate) struct Deeds {
    pub(super) lookout: Arc<Lookout>,
    record: Mutex<Record>,
    is_whole: AtomicBool,
    is_stirred: AtomicBool,
    when_stirred: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl Deeds {
    /// The record of a program that `writes` is not whole until it is [witnessed](Self::witness).
    pub(super) fn new(lookout: Arc<Lookout>, writes: bool) -> Self {
        let (record, is_stirred, when_stirred) = Default::default();
        Self { lookout, record, is_whole: (!writes).into(), is_stirred, when_stirred }
    }

    pub(super) fn witness(&self) {
        self.is_whole.store(true, SeqCst);
    }

    /// Whether nothing was missed. If something was, any new path may be the program's.
    pub(crate) fn is_whole(&self) -> bool {
        self.is_whole.load(SeqCst)
    }

    /// Whether it has ever done anything that calls for an inspection.
    pub(crate) fn is_stirred(&self) -> bool {
        self.is_stirred.load(SeqCst)
    }

    pub(crate) fn when_stirred(&self, call: impl Fn() + Send + Sync + 'static) {
        self.when_stirred.get_or_init(|| Box::new(call));
    }

    pub(super) fn note_made(&self, path: PathBuf) {
        self.note(|record| drop(record.made.insert(key(&path), path)));
    }

    /// A folder is about to be moved `to` there, with all that is in it.
    pub(super) fn note_move(&self, to: PathBuf) {
        self.note(|record| {
            drop(record.moves.insert((key(&to), identity(&to)), (to, Instant::now())))
        });
    }

    fn note(&self, add: impl FnOnce(&mut Record)) {
        let mut record = lock(&self.record);
        if record.made.len() + record.moves.len() < MAX_DEEDS {
            add(&mut record);
        } else {
            self.is_whole.store(false, SeqCst);
        }
        drop(record);
        self.stir();
    }

    /// It did something that could not be noted.
    pub(super) fn miss(&self) {
        self.is_whole.store(false, SeqCst);
        self.stir();
    }

    fn stir(&self) {
        if !self.is_stirred.swap(true, SeqCst) {
            self.when_stirred.get().inspect(|call| call());
        }
    }

    /// Runs `survey`, and narrows each move before it to the paths that it finds. What the user
    /// makes in such a folder later is then the user's.
    pub(super) fn settled_by(&self, survey: impl FnOnce() -> Findings) -> Findings {
        let mut done = lock(&self.record).moves.clone();
        done.retain(|(_, before), (path, _)| identity(path) != *before);
        let findings = survey();
        if !done.is_empty() {
            let folders: BTreeSet<_> = done.keys().map(|(folder, _)| folder.as_path()).collect();
            let brought = findings.keys().map(|path| (key(path), path.clone()));
            let mut record = lock(&self.record);
            record
                .made
                .extend(brought.filter(|(at, _)| at.ancestors().any(|f| folders.contains(f))));
            record.moves.retain(|place, attempt| done.get(place) != Some(attempt));
        }
        findings
    }

    /// Whether the program was seen to put `path` where it is.
    pub(super) fn made(&self, path: &Path) -> bool {
        let (record, path) = (lock(&self.record), key(path));
        let mut moves = record.moves.iter().filter(|((folder, _), _)| path.starts_with(folder));
        record.made.contains_key(&path)
            || moves.any(|((_, before), (to, _))| identity(to) != *before)
    }

    /// What it was seen to put in `folder`.
    pub(super) fn made_in(&self, folder: &Path) -> Vec<PathBuf> {
        let (record, folder) = (lock(&self.record), key(folder));
        let moved = record
            .moves
            .iter()
            .filter(|((at, before), (to, _))| at.starts_with(&folder) && identity(to) != *before);
        let made =
            record.made.range(folder.clone()..).take_while(|(at, _)| at.starts_with(&folder));
        made.map(|(_, path)| path).chain(moved.map(|(_, (to, _))| to)).cloned().collect()
    }
}

fn key(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
