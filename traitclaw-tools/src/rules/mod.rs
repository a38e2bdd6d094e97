//! What permission rules mean for paths. File tools, `Git` and the sandbox all ask here.

mod pattern;
mod project;
mod sensitive;
mod subject;

use std::path::{Path, PathBuf};

pub(crate) use pattern::with_plain_brackets;
use pattern::{PathPattern, Strictness};
pub(crate) use project::enclosing_project;
pub use project::is_shared;
pub(crate) use sensitive::protected_places;
pub(crate) use subject::{path_access, refused_anyway};
use traitclaw_core::{Permission, Rule, ToolContext, is_same_tool_name};

/// Whether a path may be used with no one asked, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Clearance {
    /// It may.
    Open,
    /// It is secret or protected, or an ask rule covers it.
    NeedsApproval,
    /// A deny rule covers it.
    Denied,
}

/// The path rules of an agent and of all those above it, compiled for many questions.
///
/// Paths are absolute, or relative to the workspace. Symbolic links in them are not followed.
#[derive(Debug, Clone)]
pub(crate) struct PathRules {
    root: PathBuf,
    project: Option<PathBuf>,
    restrictions: Vec<(Clearance, PathRule)>,
    /// The allow rules of each agent that lacks full access. All of them have to agree.
    exceptions: Vec<Vec<PathRule>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
}

#[derive(Debug, Clone)]
struct PathRule {
    about: Use,
    pattern: PathPattern,
    /// Whether the pattern spells out a secret or protected name, so that `**` allows none.
    names_sensitive: bool,
}

impl PathRule {
    /// The rule, if it is about paths and binds calls of the tool `caller`.
    fn new(root: &Path, caller: &str, tool: &str, text: &str, how: Strictness) -> Option<Self> {
        let is = |name: &str| is_same_tool_name(tool, name);
        let about = if ["Edit", "Write", "NotebookEdit"].into_iter().any(is) {
            Use::Write
        } else if is("Read") || (is(caller) && (is("Grep") || is("Glob"))) {
            Use::Read
        } else {
            return None;
        };
        let spelt = PathBuf::from(text.replace('*', ""));
        let names_sensitive = is_sensitive(&spelt, Use::Write, || false);
        Some(Self { about, pattern: PathPattern::new(root, text, how), names_sensitive })
    }

    /// What may not be read may not be written either: an edit shows what the file holds.
    fn restricts(&self, path: &Path, usage: Use) -> bool {
        (self.about == Use::Read || usage == Use::Write) && self.pattern.covers(path)
    }

    fn allows(&self, path: &Path, usage: Use, sensitive: bool) -> bool {
        self.about == usage && (self.names_sensitive || !sensitive) && self.pattern.covers(path)
    }
}

fn is_sensitive(path: &Path, usage: Use, is_dir: impl Fn() -> bool) -> bool {
    sensitive::is_secret(path, &is_dir)
        || (usage == Use::Write && sensitive::is_protected(path, &is_dir))
}

impl PathRules {
    pub(crate) fn new(root: &Path, cx: &ToolContext) -> Self {
        let compile = |rules: &[Rule], how| -> Vec<PathRule> {
            let compile = |rule: &Rule| {
                PathRule::new(root, &cx.call().name, &rule.tool, rule.pattern.as_ref()?, how)
            };
            rules.iter().filter_map(compile).collect()
        };
        let (mut restrictions, mut exceptions) = (Vec::new(), Vec::new());
        for permissions in cx.gate().lineage().map(|gate| &gate.permissions) {
            let kinds = [
                (Clearance::Denied, &permissions.deny),
                (Clearance::NeedsApproval, &permissions.ask),
            ];
            for (clearance, rules) in kinds {
                let rules = compile(rules, Strictness::Wide);
                restrictions.extend(rules.into_iter().map(|rule| (clearance, rule)));
            }
            if permissions.mode < Permission::FullAccess {
                exceptions.push(compile(&permissions.allow, Strictness::Narrow));
            }
        }
        Self { root: root.into(), project: None, restrictions, exceptions }
    }

    /// The rules for a sandbox, which also hides the secrets of the [`enclosing_project`].
    pub(crate) fn in_project(self, project: Option<PathBuf>) -> Self {
        Self { project, ..self }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The top of the project that the workspace is a part of, if [one was given](Self::in_project).
    pub(crate) fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    /// Whether the absolute `path`, outside the workspace, is to be hidden as a secrets file: one
    /// anywhere in the project, or right in a folder above the workspace.
    pub(crate) fn is_secret_nearby(&self, path: &Path) -> bool {
        let mut above = self.root.ancestors();
        let fork = above.find_map(|folder| Some((folder, path.strip_prefix(folder).ok()?)));
        let Some((folder, name)) = fork.and_then(|(at, rest)| Some((at, rest.iter().next()?)))
        else {
            return false;
        };
        let is_secret = match self.project().and_then(|top| path.strip_prefix(top).ok()) {
            Some(inside) => sensitive::is_secret(inside, || path.is_dir()),
            None => sensitive::is_secret(name.as_ref(), || folder.join(name).is_dir()),
        };
        is_secret && !self.is_excepted(path, Use::Read)
    }

    /// The pattern of an allow rule for the absolute `path`, if only its name keeps it hidden.
    pub(crate) fn pattern_to_allow(&self, path: &Path) -> Option<String> {
        let (is_secret, spelt) = match path.strip_prefix(&self.root) {
            Ok(inside) => (self.read(path) != Clearance::Open, Path::new(".").join(inside)),
            Err(_) => (self.is_secret_nearby(path), path.into()),
        };
        (is_secret && self.by_rules(path, Use::Read) == Clearance::Open)
            .then(|| pattern::literal(&spelt))
    }

    /// Whether `path` may be read: not if it holds secrets, or a `Read(..)` rule restricts it.
    pub(crate) fn read(&self, path: &Path) -> Clearance {
        self.clearance(path, Use::Read)
    }

    /// Whether `path` may be written: not if it may not be read, if it is protected, or if an
    /// `Edit(..)` or `Write(..)` rule restricts it. The agent's mode is not part of the answer.
    pub(crate) fn write(&self, path: &Path) -> Clearance {
        self.clearance(path, Use::Write)
    }

    /// The absolute files and folders in which everything lies that deny and ask rules cover.
    /// They may be outside the workspace, and need not exist.
    pub(crate) fn restricted_places(&self) -> impl Iterator<Item = &Path> {
        self.restrictions.iter().flat_map(|(_, rule)| &rule.pattern.bases).map(PathBuf::as_path)
    }

    /// The rules for what lies in `start`, given that the gate has let a call read `start` itself.
    pub(crate) fn within(mut self, start: &Path) -> Self {
        self.restrictions.retain(|(clearance, rule)| {
            *clearance == Clearance::Denied || !rule.restricts(start, Use::Read)
        });
        let inside = start.strip_prefix(&self.root).unwrap_or(start);
        if is_sensitive(inside, Use::Read, || start.is_dir()) {
            self.exceptions.clear();
        }
        self
    }

    fn clearance(&self, path: &Path, usage: Use) -> Clearance {
        let path = self.root.join(path);
        let inside = path.strip_prefix(&self.root).unwrap_or(&path);
        let guarded =
            is_sensitive(inside, usage, || path.is_dir()) && !self.is_excepted(&path, usage);
        let floor = if guarded { Clearance::NeedsApproval } else { Clearance::Open };
        self.by_rules(&path, usage).max(floor)
    }

    fn is_excepted(&self, path: &Path, usage: Use) -> bool {
        self.exceptions.iter().all(|rules| rules.iter().any(|rule| rule.allows(path, usage, true)))
    }

    /// What the deny and ask rules alone say about an absolute path.
    pub(crate) fn by_rules(&self, path: &Path, usage: Use) -> Clearance {
        let restricting = self.restrictions.iter().filter(|(_, rule)| rule.restricts(path, usage));
        restricting.map(|(clearance, _)| *clearance).max().unwrap_or(Clearance::Open)
    }
}
