//! The kernel guards only the files that exist when a program starts. This tells what has slipped
//! past those guards since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use traitclaw_core::internal::lock;

use super::deeds::Deeds;
use super::history::Git;
use super::lookout::{Lookout, Staged};
use super::stamp::{Identity, identity};
use super::survey::Findings;
use super::{Bounds, Confinement, Guard, Network, sweep};

/// What was guarded when a program started.
pub(crate) struct Watch {
    pub(super) lookout: Arc<Lookout>,
    pub(crate) deeds: Arc<Deeds>,
    /// The bounds with no guard in them.
    grants: Bounds,
    git: Git,
    /// The top folder of each hidden repository, and why it is hidden.
    pub(super) hidden_repositories: Vec<(PathBuf, String)>,
    known: Mutex<Known>,
}

struct Known {
    guards: BTreeMap<PathBuf, (Guard, Option<Identity>)>,
    /// The guarded paths that are not the program's doing.
    innocent: BTreeSet<PathBuf>,
    staged: Staged,
}

/// What a running program could reach, and should not.
#[derive(Default)]
pub(crate) struct Lapses {
    /// A file to hide that is new or replaced. What a program makes during a call is its own.
    pub(crate) secret: Option<PathBuf>,
    /// Any other file that has lost its guard.
    pub(crate) unguarded: Option<PathBuf>,
    /// A new protected path that could do harm.
    pub(crate) intruder: Option<PathBuf>,
}

impl Watch {
    /// Also returns `grants` with the guards added.
    pub(super) fn begin(
        lookout: Arc<Lookout>,
        grants: Bounds,
        network: Arc<Network>,
    ) -> (Self, Bounds) {
        let (mut bounds, git) =
            (grants.clone(), Git { workspace: grants.workspace.clone(), network });
        let innocent = lookout.guard_files(&mut bounds).into_keys().collect();
        let histories = lookout.guard_histories(&mut bounds, &git);
        let guards = bounds.guarded.iter().map(|(p, guard)| (p.clone(), (*guard, identity(p))));
        let known = Known { guards: guards.collect(), innocent, staged: histories.staged };
        let (hidden_repositories, known) = (histories.hidden, Mutex::new(known));
        let deeds = Arc::new(Deeds::new(lookout.clone(), grants.writes()));
        (Self { lookout, deeds, grants, git, hidden_repositories, known }, bounds)
    }

    /// Whether a program under this watch may go on where a new one would be under `newer`.
    pub(crate) fn satisfies(&self, newer: &Self) -> bool {
        let (known, needed) = (lock(&self.known), lock(&newer.known));
        self.grants == newer.grants
            && needed.guards.iter().all(|(path, guard)| known.guards.get(path) == Some(guard))
    }

    /// Whether writing the absolute `path` would leave the program a file that it should not have.
    pub(crate) fn would_lapse(&self, path: &Path) -> bool {
        let Some(needed) = Guard::of(path, &self.lookout.rules) else { return false };
        let known = lock(&self.known);
        let mut above = path.ancestors().skip(1).filter_map(|folder| known.guards.get(folder));
        (needed > Guard::ReadOnly || self.grants.writes()) && !above.any(|(has, _)| *has >= needed)
    }

    /// Looks for lapses, and mends those that it can in the sandbox of the process `running`.
    pub(crate) fn inspect(&self, running: Option<u32>, is_background: bool) -> Lapses {
        let mut now = self.grants.clone();
        let findings = self.deeds.settled_by(|| self.lookout.guard_files(&mut now));
        if is_background {
            self.lookout.guard_histories(&mut now, &self.git);
        }
        let mut lapses = self.check_guards(running);
        lapses.intruder = self.intruders(findings).into_iter().next();
        let known = lock(&self.known);
        now.guarded.retain(|path, guard| {
            known.guards.get(path).is_none_or(|(has, _)| has < guard) && path.exists()
        });
        drop(known);
        let is_anothers = |path: &Path| self.deeds.is_whole() && !self.deeds.made(path);
        let mut protected = Vec::new();
        for (path, guard) in now.guarded {
            match guard {
                Guard::ReadOnly if is_anothers(&path) => protected.push(path),
                Guard::ReadOnly => {}
                _ if is_background || is_anothers(&path) => lapses.secret = Some(path),
                _ => {}
            }
        }
        if let Some(process) = running.filter(|_| !protected.is_empty()) {
            let guards: Vec<_> =
                protected.iter().map(|p| (p.clone(), (Guard::ReadOnly, identity(p)))).collect();
            // If it fails, the next round tries again. Until then, a write would be among the deeds.
            if self.renew(&protected, Guard::ReadOnly, process) {
                lock(&self.known).guards.extend(guards);
            }
        }
        lapses
    }

    /// A guard goes with its file.
    fn check_guards(&self, running: Option<u32>) -> Lapses {
        let (mut lapses, Known { guards, innocent, .. }) =
            (Lapses::default(), &mut *lock(&self.known));
        guards.retain(|path, (guard, was)| {
            match (identity(path), *guard, running) {
                (is, ..) if is == *was => {}
                // From now on it is as any new path, and the deeds tell whose it is.
                (_, Guard::ReadOnly, _)
                    if self.deeds.is_whole() && Guard::of(path, &self.lookout.rules).is_some() =>
                {
                    innocent.remove(path);
                    return false;
                }
                (None, Guard::ReadOnly, _) => lapses.unguarded = Some(path.clone()),
                (None, ..) => {}
                (_, Guard::Secret | Guard::Unlisted, _) => lapses.secret = Some(path.clone()),
                // Git and other programs rewrite their settings too often to stop a server for it.
                (is, _, Some(process))
                    if !path.is_symlink()
                        && self.renew(std::slice::from_ref(path), *guard, process) =>
                {
                    *was = is
                }
                _ => lapses.unguarded = Some(path.clone()),
            }
            true
        });
        lapses
    }

    fn renew(&self, paths: &[PathBuf], guard: Guard, process: u32) -> bool {
        let mut bounds = self.grants.clone();
        paths.iter().for_each(|path| bounds.guard(path, guard));
        Confinement::renew(&bounds, self.git.network.clone(), process).is_ok()
    }

    /// The harmful paths that the program has made or, if its deeds are not known, may have.
    fn intruders(&self, findings: Findings) -> Vec<PathBuf> {
        let (known, mut intruders) = (lock(&self.known), Vec::new());
        for (path, finding) in findings {
            let is_new = self.grants.writes()
                && path.starts_with(&self.grants.workspace)
                && !known.innocent.contains(&path);
            if !is_new || !sweep::is_harmful(&path, finding) {
                continue;
            }
            let mut inside = self.deeds.made_in(&path);
            if self.deeds.made(&path)
                || (finding.guard == Guard::Unlisted && !inside.is_empty())
                || !(self.deeds.is_whole() || known.guards.contains_key(&path))
            {
                intruders.push(path);
            } else {
                // The folder is another's, and the program got in before its guard did.
                inside.retain(|path| path.symlink_metadata().is_ok());
                intruders.extend(inside);
            }
        }
        intruders
    }

    fn findings(&self) -> Findings {
        self.lookout.guard_files(&mut self.grants.clone())
    }

    /// Takes the protected paths that have appeared for someone else's doing.
    pub(crate) fn pardon(&self) {
        let findings = self.findings();
        lock(&self.known).innocent.extend(findings.into_keys());
    }

    /// Renames the intruders, and says what was done with each.
    pub(crate) fn sweep(&self) -> Vec<String> {
        let intruders = self.intruders(self.findings()).into_iter();
        intruders.filter_map(|path| sweep::set_aside(&self.grants.workspace, &path)).collect()
    }

    /// The guarded files that git has moved on from since this was last asked, and could not change.
    pub(crate) fn left_behind(&self) -> Vec<PathBuf> {
        let mut known = lock(&self.known);
        let staged = known.staged.iter_mut().filter(|_| self.grants.writes());
        let stale =
            staged.flat_map(|(top, staged)| self.lookout.left_behind(top, staged, &self.git));
        stale.map(|path| self.shown(&path).into()).collect()
    }

    /// `path` as the model knows it.
    pub(crate) fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.grants.workspace).unwrap_or(path)
    }
}
