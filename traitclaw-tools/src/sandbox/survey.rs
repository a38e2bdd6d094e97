//! Finds the paths that rules guard. Rules are patterns, and a sandbox needs names.
//!
//! The tree is walked once. After that, only folders that have changed are listed again.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Guard;
use super::changes::Changes;
use crate::rules::{Use, protected_places};
use crate::{Clearance, PathRules};

/// A guarded path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Finding {
    pub(super) guard: Guard,
    pub(super) is_link: bool,
}

pub(super) type Findings = BTreeMap<PathBuf, Finding>;

pub(super) struct Survey {
    workspace: PathBuf,
    rules: PathRules,
    folders: BTreeMap<PathBuf, Folder>,
    changes: Changes,
    /// The protected paths at the top of the workspace, whether they exist or not.
    pub(super) reserved: Arc<[PathBuf]>,
}

#[derive(Default)]
struct Folder {
    /// Unset while a change could still leave it the same.
    stamp: Option<Stamp>,
    is_watched: bool,
    /// With the number that tells each from a later folder of the same name.
    subfolders: BTreeMap<PathBuf, Option<u64>>,
    findings: Findings,
}

/// A folder's identity, and when its entries last changed.
type Stamp = (u64, SystemTime);

impl Survey {
    pub(super) fn new(workspace: &Path, rules: PathRules) -> Self {
        let (folders, changes) = Default::default();
        let places = protected_places().map(|place| workspace.join(place));
        let reserved = places.filter(|place| rules.write(place) != Clearance::Open).collect();
        Self { workspace: workspace.into(), rules, folders, changes, reserved }
    }

    /// The guarded paths as they are now. What lies in a guarded folder is left out, unless it
    /// needs more than the folder does.
    pub(super) fn refresh(&mut self) -> Findings {
        let reported = self.changes.take();
        let is_stale = |path: &Path, folder: &Folder| match &reported {
            Some(reported) if folder.is_watched => reported.contains(path),
            _ => folder.stamp.is_none() || folder.stamp != settled_stamp(path),
        };
        let stale = self.folders.iter().filter(|(path, folder)| is_stale(path, folder));
        for path in stale.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            if self.folders.contains_key(&path) {
                self.list_from(path);
            }
        }

        let mut findings = Findings::new();
        let elsewhere = self.rules.restricted_places().filter(|p| !p.starts_with(&self.workspace));
        let tops = elsewhere.flat_map(Path::canonicalize).chain([self.workspace.clone()]);
        for top in tops.collect::<Vec<_>>() {
            let guard = self.guard_of(&top);
            findings.extend(guard.map(|guard| (top.clone(), Finding { guard, is_link: false })));
            if guard <= Some(Guard::ReadOnly) && !self.folders.contains_key(&top) {
                self.list_from(top);
            }
        }
        let found = self.folders.values().flat_map(|folder| &folder.findings);
        findings.extend(found.map(|(path, finding)| (path.clone(), *finding)));
        findings
    }

    /// Lists `top` again, and every folder below it that is new.
    fn list_from(&mut self, top: PathBuf) {
        let mut waiting = vec![top];
        while let Some(path) = waiting.pop() {
            let (before, now) = (self.folders.remove(&path).unwrap_or_default(), self.list(&path));
            let only_in = |a: &Folder, b: &Folder| -> Vec<PathBuf> {
                let differing =
                    a.subfolders.iter().filter(|(p, id)| b.subfolders.get(*p) != Some(id));
                differing.map(|(path, _)| path.clone()).collect()
            };
            for gone in only_in(&before, &now) {
                let below = self.folders.range(gone.clone()..).map(|(path, _)| path);
                for path in below.take_while(|p| p.starts_with(&gone)).cloned().collect::<Vec<_>>()
                {
                    self.folders.remove(&path);
                }
            }
            waiting.extend(only_in(&now, &before));
            self.folders.insert(path, now);
        }
    }

    fn list(&mut self, path: &Path) -> Folder {
        let is_watched = self.changes.watch(path, self.folders.len());
        let mut folder = Folder { stamp: settled_stamp(path), is_watched, ..Folder::default() };
        if let Err(error) = self.read_entries(path, &mut folder) {
            // Whoever took away the right to list it can give it back.
            let is_gone = [io::ErrorKind::NotFound, io::ErrorKind::NotADirectory];
            if !is_gone.contains(&error.kind()) && path.starts_with(&self.workspace) {
                let unlisted = Finding { guard: Guard::Unlisted, is_link: false };
                folder.findings = [(path.into(), unlisted)].into();
            }
            (folder.stamp, folder.is_watched) = (None, false);
            folder.subfolders.clear();
        }
        folder
    }

    fn read_entries(&self, path: &Path, folder: &mut Folder) -> io::Result<()> {
        let inherited = self.guard_of(path);
        // The extra step fails for a folder that can be listed but not entered.
        for entry in fs::read_dir(path.join("."))? {
            let entry = entry?;
            let (path, Ok(kind)) = (path.join(entry.file_name()), entry.file_type()) else {
                continue;
            };
            let is_link = kind.is_symlink();
            let mut guard = self.guard_of(&path);
            if is_link && guard.is_none() {
                // A link in the place of `.git`, `.cargo` or `.github` brings their settings along.
                let brings = |name| {
                    let anywhere = self.guard_of(&path.with_file_name("folder").join(name));
                    self.guard_of(&path.join(name)).filter(|_| anywhere.is_none())
                };
                guard = brings("config").or_else(|| brings("workflows"));
            }
            if let Some(guard) = guard.filter(|guard| is_link || Some(*guard) > inherited) {
                folder.findings.insert(path.clone(), Finding { guard, is_link });
            }
            let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|top| path == Path::new(top));
            if kind.is_dir() && guard <= Some(Guard::ReadOnly) && !is_kernels {
                let id = identity(&path);
                folder.subfolders.insert(path, id);
            }
        }
        Ok(())
    }

    fn guard_of(&self, path: &Path) -> Option<Guard> {
        if !path.starts_with(&self.workspace) {
            let is_open = self.rules.by_rules(path, Use::Read) == Clearance::Open;
            (!is_open).then_some(Guard::Secret)
        } else if self.rules.write(path) == Clearance::Open {
            // What may not be read may not be written, unless a rule allows just the writing.
            (self.rules.read(path) != Clearance::Open).then_some(Guard::Secret)
        } else if self.rules.read(path) == Clearance::Open {
            Some(Guard::ReadOnly)
        } else {
            Some(Guard::Secret)
        }
    }
}

pub(super) fn identity(path: &Path) -> Option<u64> {
    Some(stamp(&fs::symlink_metadata(path).ok()?)?.0)
}

/// The folder's stamp, unless it is so fresh that another change could get the same one.
fn settled_stamp(path: &Path) -> Option<Stamp> {
    let (id, changed) = stamp(&fs::symlink_metadata(path).ok()?)?;
    let is_coarse = changed.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
    let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
    (changed.elapsed().ok()? > tick).then_some((id, changed))
}

/// By the change time, which a command cannot set as it can the modification time.
#[cfg(unix)]
fn stamp(metadata: &Metadata) -> Option<Stamp> {
    use std::os::unix::fs::MetadataExt;

    let since = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
    Some((metadata.ino(), SystemTime::UNIX_EPOCH + since))
}

#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<Stamp> {
    None
}
