//! The operating system's sandbox around commands.

#[cfg_attr(not(target_os = "linux"), path = "no_changes.rs")]
mod changes;
mod git;
#[cfg(target_os = "linux")]
mod linux;
mod plan;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod survey;
mod sweep;

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use git::GitScript;
#[cfg(target_os = "linux")]
use linux::Network;
#[cfg(target_os = "linux")]
pub(crate) use linux::{Confinement, checked};
use plan::{Guard, Plan};
#[cfg(not(target_os = "linux"))]
pub(crate) use seatbelt::Confinement;
#[cfg(not(target_os = "linux"))]
use seatbelt::Network;
use survey::{Findings, Survey, identity};
use tempfile::TempDir;
use traitclaw_core::internal::lock;
use traitclaw_core::{Permission, Permissions, ToolContext};

use crate::Workspace;
use crate::shell::run_empty_command;

/// How many sets of rules have their survey of a workspace kept.
const KEPT_SURVEYS: usize = 4;

/// Why commands cannot be sandboxed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// The program has turned the sandbox off.
    #[error("the sandbox is turned off")]
    TurnedOff,
    /// This system lacks a part of it.
    #[error("the sandbox is not available: {0}")]
    Unavailable(String),
}

/// What all the sandboxes of one workspace share.
#[derive(Default)]
pub(crate) struct Sandboxes {
    trial: OnceLock<Result<(), SandboxError>>,
    surveys: Mutex<VecDeque<(Vec<Arc<Permissions>>, SharedSurvey)>>,
    /// Paths made with approval, which a command that ran at the time is not to blame for.
    approved: Mutex<BTreeSet<PathBuf>>,
}

type SharedSurvey = Arc<Mutex<Survey>>;

impl Sandboxes {
    /// Finds out whether the whole sandbox can be had by running a command in it, once.
    pub(crate) fn check(&self) -> Result<(), SandboxError> {
        let trial = || {
            let commons = Commons::new()?;
            let mut plan = Plan::read_only(Path::new("/"));
            plan.writable.insert(commons.temp_path.clone());
            run_empty_command(Confinement::new(&plan, commons.network.clone())?)
        };
        let unavailable = |error: io::Error| SandboxError::Unavailable(error.to_string());
        self.trial.get_or_init(|| trial().map_err(unavailable)).clone()
    }

    /// Notes that the absolute `path` is being written by a call that the gate let through.
    pub(crate) fn approve(&self, path: &Path) {
        lock(&self.approved).insert(path.into());
    }

    fn survey(&self, workspace: &Workspace, cx: &ToolContext) -> SharedSurvey {
        let rules: Vec<_> = cx.gate().lineage().map(|gate| gate.permissions.clone()).collect();
        let mut surveys = lock(&self.surveys);
        let known = surveys.iter().position(|(known, _)| *known == rules);
        let (rules, survey) = known.and_then(|at| surveys.remove(at)).unwrap_or_else(|| {
            (rules, Arc::new(Mutex::new(Survey::new(workspace.root(), workspace.path_rules(cx)))))
        });
        surveys.push_front((rules, survey.clone()));
        surveys.truncate(KEPT_SURVEYS);
        survey
    }
}

/// What the sandboxed commands of one conversation share.
struct Commons {
    network: Arc<Network>,
    temp_path: PathBuf,
    _temp: TempDir,
    git: GitScript,
}

impl Commons {
    fn new() -> io::Result<Self> {
        let mut temp = tempfile::Builder::new();
        #[cfg(unix)]
        temp.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let temp = temp.prefix("traitclaw-").tempdir()?;
        let (network, temp_path) = (Arc::new(Network::new()?), temp.path().canonicalize()?);
        Ok(Self { network, temp_path, _temp: temp, git: GitScript::new()? })
    }

    fn of(cx: &ToolContext) -> io::Result<Arc<Self>> {
        let slot = cx.conversation().live::<Mutex<Option<Arc<Self>>>>();
        let mut slot = lock(&slot);
        match &*slot {
            Some(commons) => Ok(commons.clone()),
            None => Ok(slot.insert(Arc::new(Self::new()?)).clone()),
        }
    }
}

/// The sandbox of one command.
pub(crate) struct Sandbox {
    plan: Plan,
    commons: Arc<Commons>,
    /// Unset if the command can create nothing.
    lookout: Option<Lookout>,
}

impl Sandbox {
    /// The sandbox that the mode and rules of `cx` call for. This reads folders, so it blocks.
    pub(crate) fn new(workspace: &Workspace, cx: &ToolContext) -> io::Result<Self> {
        Self::guarding(workspace, cx, cx.gate().mode() > Permission::ReadOnly)
    }

    /// The same, for a program that stays and runs a project's code: whatever the mode, it can write
    /// only in the temporary folder.
    pub(crate) fn for_analysis(workspace: &Workspace, cx: &ToolContext) -> io::Result<Self> {
        let mut sandbox = Self::guarding(workspace, cx, false)?;
        sandbox.plan.writable.extend([sandbox.commons.temp_path.clone()]);
        Ok(sandbox)
    }

    fn guarding(workspace: &Workspace, cx: &ToolContext, may_write: bool) -> io::Result<Self> {
        let (commons, lookout) = (Commons::of(cx)?, Lookout::new(workspace, cx));
        let mut plan = Plan::read_only(workspace.root());
        if may_write {
            plan.writable.extend([workspace.root().into(), commons.temp_path.clone()]);
            plan.writable
                .extend(workspace.options.shell.writable.iter().flat_map(|p| p.canonicalize()));
        }
        plan.hide_credentials();
        for (path, finding) in &lookout.before {
            match finding.is_link {
                true => plan.guard_through_link(path, finding.guard),
                false => plan.guard(path, finding.guard),
            }
        }
        Ok(Self { plan, commons, lookout: may_write.then_some(lookout) })
    }

    /// A sandbox with no writes and no network, for a program that we trust with what it reads.
    pub(crate) fn for_reading(workspace: &Workspace, cx: &ToolContext) -> io::Result<Self> {
        let plan = Plan::read_only(workspace.root());
        Ok(Self { plan, commons: Commons::of(cx)?, lookout: None })
    }

    pub(crate) fn confinement(&self) -> io::Result<Confinement> {
        Confinement::new(&self.plan, self.commons.network.clone())
    }

    /// The private temporary folder.
    pub(crate) fn temp(&self) -> &Path {
        &self.commons.temp_path
    }

    /// Sets the variables that let common programs work in here.
    pub(crate) fn accommodate(&self, command: &mut Command) {
        let temp = self.temp();
        // Cargo would try the network for a while before using what it has.
        command.env("TMPDIR", temp).env("CARGO_NET_OFFLINE", "true");
        // Go refuses to build without a cache that it can write.
        command.env("GOCACHE", temp.join("go-build"));
    }

    /// Keeps git from tripping over the guards. The command's `PATH` must be final.
    pub(crate) fn guide_git(&self, command: &mut Command) {
        let reserved = self.lookout.as_ref().map(|lookout| lock(&lookout.survey).reserved.clone());
        if reserved.is_some() || !self.plan.guarded.is_empty() {
            self.commons.git.install(command, &self.plan, &reserved.unwrap_or_default());
        }
    }

    /// What a process that starts in this sandbox now is held to.
    pub(crate) fn terms(&self) -> Terms {
        // A file that is replaced from outside loses its guard, so each is known by its identity.
        let identify = |(path, guard): (&PathBuf, &Guard)| (path.clone(), *guard, identity(path));
        let guarded = self.plan.guarded.iter().map(identify).collect();
        Terms { writable: self.plan.writable.clone(), guarded }
    }

    /// Renames the protected paths that have appeared, and says so. This blocks too.
    pub(crate) fn sweep(&self) -> String {
        let Some(lookout) = &self.lookout else { return String::new() };
        let appeared = lookout.appeared().into_iter();
        appeared
            .filter_map(|(p, found)| sweep::set_aside(&self.plan.workspace, &p, found))
            .collect()
    }
}

/// What a running process is held to. Outside the sandbox, that is nothing.
#[derive(Default)]
pub(crate) struct Terms {
    writable: BTreeSet<PathBuf>,
    guarded: BTreeSet<(PathBuf, Guard, Option<u64>)>,
}

impl Terms {
    /// Whether a process under these terms may go on where a new one would be under `newer`.
    pub(crate) fn satisfy(&self, newer: &Self) -> bool {
        self.writable == newer.writable && self.guarded.is_superset(&newer.guarded)
    }
}

/// Tells which guarded paths appear from now on.
pub(crate) struct Lookout {
    shared: Arc<Sandboxes>,
    survey: SharedSurvey,
    before: Findings,
}

impl Lookout {
    pub(crate) fn new(workspace: &Workspace, cx: &ToolContext) -> Self {
        let shared = workspace.options.shell.sandboxes.clone();
        let survey = shared.survey(workspace, cx);
        let before = lock(&survey).refresh();
        // With no other command running, every approval has served its purpose.
        if Arc::strong_count(&survey) <= 2 && lock(&shared.surveys).len() == 1 {
            lock(&shared.approved).clear();
        }
        Self { shared, survey, before }
    }

    /// Counts what has appeared as approved.
    pub(crate) fn approve(&self) {
        self.appeared().keys().for_each(|path| self.shared.approve(path));
    }

    fn appeared(&self) -> Findings {
        let mut now = lock(&self.survey).refresh();
        let approved = lock(&self.shared.approved);
        now.retain(|path, _| {
            !self.before.contains_key(path) && !approved.iter().any(|made| made.starts_with(path))
        });
        now
    }
}
