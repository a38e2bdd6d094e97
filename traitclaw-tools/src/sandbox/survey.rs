//! Finds the paths that rules guard. Rules are patterns, and a sandbox needs names.
//!
//! The tree is walked once. After that, only folders that have changed are listed again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Guard;
use super::changes::Changes;
use super::stamp::{Identity, Stamp, identity, settled_stamp};
use crate::PathRules;
use crate::rules::is_shared;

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
    /// The folders above the workspace, whose subfolders are not walked.
    above: Vec<(PathBuf, Folder)>,
    changes: Changes,
}

#[derive(Default)]
struct Folder {
    /// Unset while a change could still leave it the same.
    stamp: Option<Stamp>,
    is_watched: bool,
    has_git: bool,
    subfolders: BTreeMap<PathBuf, Option<Identity>>,
    findings: Findings,
}

impl Survey {
    pub(super) fn new(rules: PathRules) -> Self {
        let (folders, changes) = Default::default();
        let above = rules.root().ancestors().skip(1).filter(|folder| !is_shared(folder));
        let above = above.map(|folder| (folder.into(), Folder::default())).collect();
        Self { workspace: rules.root().into(), rules, folders, above, changes }
    }

    /// The folders that had a `.git` at the last refresh.
    pub(super) fn work_trees(&self) -> BTreeSet<PathBuf> {
        self.folders.iter().filter(|(_, f)| f.has_git).map(|(path, _)| path.clone()).collect()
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
        let own = self.rules.project().into_iter().chain([&*self.workspace]).map(PathBuf::from);
        let tops = elsewhere.flat_map(Path::canonicalize).chain(own);
        for top in tops.collect::<Vec<_>>() {
            let guard = self.guard_of(&top);
            findings.extend(guard.map(|guard| (top.clone(), Finding { guard, is_link: false })));
            if guard <= Some(Guard::ReadOnly) && !self.folders.contains_key(&top) {
                self.list_from(top);
            }
        }
        self.list_above();
        let folders = self.folders.values().chain(self.above.iter().map(|(_, folder)| folder));
        let found = folders.flat_map(|folder| &folder.findings);
        findings.extend(found.map(|(path, finding)| (path.clone(), *finding)));
        findings
    }

    fn list_above(&mut self) {
        let mut above = std::mem::take(&mut self.above);
        for (path, folder) in &mut above {
            let stamp = settled_stamp(path);
            if stamp.is_none() || stamp != folder.stamp {
                *folder = Folder { stamp, ..Folder::default() };
                // What we may not list, a command may not list either.
                let _ = self.read_entries(path, folder);
            }
        }
        self.above = above;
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
            folder.has_git |= path.ends_with(".git");
            let is_link = kind.is_symlink();
            let guard = if is_link { Guard::of_link } else { Guard::of }(&path, &self.rules);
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
        Guard::of(path, &self.rules)
    }
}
