//! The kernel guards only the files that exist when a program starts. This tells what has slipped
//! past those guards since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use traitclaw_core::internal::lock;

use super::history::Git;
use super::lookout::{Lookout, Staged};
use super::stamp::{Identity, identity};
use super::survey::Findings;
use super::{Bounds, Confinement, Guard, Network, sweep};

/// What was guarded when a program started.
pub(crate) struct Watch {
    pub(super) lookout: Arc<Lookout>,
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
    /// A file to hide that is new. The program may have made it.
    pub(crate) new_secret: Option<PathBuf>,
    /// A hidden file whose place another has taken.
    pub(crate) replaced_secret: Option<PathBuf>,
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
        (Self { lookout, grants, git, hidden_repositories, known }, bounds)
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
    pub(crate) fn inspect(&self, running: Option<u32>, with_histories: bool) -> Lapses {
        let mut now = self.grants.clone();
        let findings = self.lookout.guard_files(&mut now);
        if with_histories {
            self.lookout.guard_histories(&mut now, &self.git);
        }
        let intruder = self.intruders(findings).into_keys().next();
        let (mut lapses, mut known) = (Lapses { intruder, ..Lapses::default() }, lock(&self.known));
        lapses.new_secret = (now.guarded.into_iter())
            .filter(|(path, guard)| *guard > Guard::ReadOnly && path.exists())
            .find(|(path, guard)| known.guards.get(path).is_none_or(|(has, _)| has < guard))
            .map(|(path, _)| path);
        for (path, (guard, was)) in &mut known.guards {
            match (identity(path), *guard, running) {
                (is, ..) if is == *was => {}
                (None, Guard::ReadOnly, _) => lapses.unguarded = Some(path.clone()),
                (None, ..) => {}
                (_, Guard::Secret | Guard::Unlisted, _) => {
                    lapses.replaced_secret = Some(path.clone())
                }
                // Git and other programs rewrite their settings too often to stop a server for it.
                (is, _, Some(process)) if self.guard_again(path, *guard, process) => *was = is,
                _ => lapses.unguarded = Some(path.clone()),
            }
        }
        lapses
    }

    fn guard_again(&self, path: &Path, guard: Guard, process: u32) -> bool {
        let mut bounds = self.grants.clone();
        bounds.guard(path, guard);
        !path.is_symlink() && Confinement::renew(&bounds, self.git.network.clone(), process).is_ok()
    }

    fn intruders(&self, mut findings: Findings) -> Findings {
        let known = lock(&self.known);
        findings.retain(|path, finding| {
            self.grants.writes()
                && path.starts_with(&self.grants.workspace)
                && !known.innocent.contains(path)
                && sweep::is_harmful(path, *finding)
        });
        findings
    }

    fn findings(&self) -> Findings {
        self.lookout.guard_files(&mut self.grants.clone())
    }

    /// Takes the protected paths that have appeared for someone else's doing.
    pub(crate) fn pardon(&self) {
        let findings = self.findings();
        lock(&self.known).innocent.extend(findings.into_keys());
    }

    /// Renames the protected paths that have appeared, and says what was done with each.
    pub(crate) fn sweep(&self) -> Vec<String> {
        let intruders = self.intruders(self.findings()).into_keys();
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
