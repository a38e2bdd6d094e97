//! All that one set of rules guards in a workspace, kept up to date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use traitclaw_core::internal::lock;

use super::history::{Git, Repository};
use super::survey::{Findings, Survey};
use super::{Bounds, Guard};
use crate::rules::{Use, protected_places};
use crate::{Clearance, PathRules};

pub(super) struct Lookout {
    pub(super) rules: PathRules,
    /// The protected paths at the top of the workspace, whether they exist or not.
    pub(super) reserved: Vec<PathBuf>,
    survey: Mutex<Survey>,
    /// By the top folders of their work trees.
    repositories: Mutex<BTreeMap<PathBuf, Repository>>,
    history_cache: Option<PathBuf>,
}

/// The entries of guarded files in git's index, by the top folder of each work tree.
pub(super) type Staged = BTreeMap<PathBuf, BTreeMap<PathBuf, String>>;

/// How the repositories in and around the workspace stand.
#[derive(Default)]
pub(super) struct Histories {
    /// The top folder of each that is hidden, and why it is.
    pub(super) hidden: Vec<(PathBuf, String)>,
    pub(super) staged: Staged,
}

impl Lookout {
    pub(super) fn new(rules: PathRules, history_cache: Option<PathBuf>) -> Self {
        let places = protected_places().map(|place| rules.root().join(place));
        let reserved = places.filter(|place| rules.write(place) != Clearance::Open).collect();
        let survey = Mutex::new(Survey::new(rules.clone()));
        Self { rules, reserved, survey, repositories: Mutex::default(), history_cache }
    }

    /// Adds the guards that files need now, and returns those that the rules call for.
    pub(super) fn guard_files(&self, bounds: &mut Bounds) -> Findings {
        let findings = lock(&self.survey).refresh();
        bounds.hide_credentials();
        for (path, finding) in &findings {
            // Such as `~/.npmrc`, which is both a credential and a secrets file above the workspace.
            let is_nearby = !path.starts_with(&bounds.workspace)
                && self.rules.by_rules(path, Use::Read) == Clearance::Open;
            match finding.is_link {
                _ if is_nearby && bounds.has_settled(path) => {}
                true => bounds.guard_through_link(path, finding.guard),
                false => bounds.guard(path, finding.guard),
            }
        }
        findings
    }

    /// Hides each repository that holds a hidden file. Git would show that file's content, and
    /// would take it for changed or deleted.
    pub(super) fn guard_histories(&self, bounds: &mut Bounds, git: &Git) -> Histories {
        let mut tops = lock(&self.survey).work_trees();
        let above = self.rules.root().ancestors().filter(|folder| folder.join(".git").exists());
        tops.extend(above.map(Into::into));
        let mut repositories = lock(&self.repositories);
        repositories.retain(|top, _| tops.contains(top));
        let mut histories = Histories::default();
        for top in tops {
            let new = || Repository::new(&top, &self.rules, self.history_cache.as_deref());
            let repository = repositories.entry(top.clone()).or_insert_with(new);
            let Some(store) = repository.refresh(&top, &self.rules, git) else { continue };
            let hidden = bounds.guarded.iter().filter(|(_, guard)| **guard > Guard::ReadOnly);
            match repository.why_hidden(&top, &self.rules, hidden.map(|(path, _)| &**path)) {
                Some(why) => {
                    let holds_workspace = bounds.workspace.starts_with(&store);
                    let part = if holds_workspace { store.join("objects") } else { store };
                    bounds.guard(&part, Guard::Blank);
                    histories.hidden.push((top, why));
                }
                None if repository.staged.is_empty() => {}
                None => drop(histories.staged.insert(top, repository.staged.clone())),
            }
        }
        histories
    }

    /// The guarded files whose entries differ from `staged`, and no longer fit them. It brings
    /// `staged` up to date.
    pub(super) fn left_behind(
        &self,
        top: &Path,
        staged: &mut BTreeMap<PathBuf, String>,
        git: &Git,
    ) -> Vec<PathBuf> {
        let mut repositories = lock(&self.repositories);
        let Some(repository) = repositories.get_mut(top) else { return Vec::new() };
        if repository.refresh(top, &self.rules, git).is_none() {
            return Vec::new();
        }
        let (before, now) = (std::mem::replace(staged, repository.staged.clone()), &*staged);
        if before == *now {
            return Vec::new();
        }
        let mut stale = git.modified(top);
        stale.retain(|path| now.get(path).is_some_and(|entry| before.get(path) != Some(entry)));
        stale.extend(before.into_keys().filter(|path| !now.contains_key(path) && path.exists()));
        stale
    }
}
