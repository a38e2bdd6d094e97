//! The operating system's sandbox around commands.

mod bounds;
#[cfg_attr(not(target_os = "linux"), path = "no_changes.rs")]
mod changes;
mod deeds;
mod git;
mod history;
mod inspection;
#[cfg(target_os = "linux")]
mod linux;
mod listing;
mod lookout;
mod obstacles;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod stamp;
mod survey;
mod sweep;

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use bounds::{Bounds, Guard};
use git::GitScript;
pub(crate) use inspection::Watch;
#[cfg(target_os = "linux")]
use linux::Network;
#[cfg(target_os = "linux")]
pub(crate) use linux::{Confinement, checked};
use lookout::Lookout;
pub(crate) use obstacles::Obstacles;
#[cfg(not(target_os = "linux"))]
pub(crate) use seatbelt::Confinement;
#[cfg(not(target_os = "linux"))]
use seatbelt::Network;
use tempfile::TempDir;
use traitclaw_core::internal::lock;
use traitclaw_core::{Permission, Permissions, ToolContext};

use crate::Workspace;
use crate::rules::enclosing_project;
use crate::shell::run_empty_command;

/// How many sets of rules have their survey of a workspace kept.
const KEPT_LOOKOUTS: usize = 4;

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

/// The permissions of an agent and of those above it.
type Lineage = Vec<Arc<Permissions>>;

/// What all the sandboxes of one workspace share.
#[derive(Default)]
pub(crate) struct Sandboxes {
    trial: OnceLock<Result<(), SandboxError>>,
    lookouts: Mutex<VecDeque<(Lineage, Arc<Lookout>)>>,
}

impl Sandboxes {
    /// Finds out whether the whole sandbox can be had by running a command in it, once.
    pub(crate) fn check(&self) -> Result<(), SandboxError> {
        let trial = || {
            let commons = Commons::new()?;
            let mut bounds = Bounds::read_only(Path::new("/"));
            bounds.writable.insert(commons.temp_path.clone());
            run_empty_command(Confinement::new(&bounds, commons.network.clone())?)
        };
        let unavailable = |error: io::Error| SandboxError::Unavailable(error.to_string());
        self.trial.get_or_init(|| trial().map_err(unavailable)).clone()
    }

    fn lookout(&self, workspace: &Workspace, cx: &ToolContext) -> Arc<Lookout> {
        let rules: Lineage = cx.gate().lineage().map(|gate| gate.permissions.clone()).collect();
        let mut lookouts = lock(&self.lookouts);
        let project = enclosing_project(workspace.root());
        lookouts.retain(|(_, lookout)| lookout.rules.project() == project.as_deref());
        let known = lookouts.iter().position(|(known, _)| *known == rules);
        let new = || {
            let cache = workspace.options.shell.history_cache.clone();
            Arc::new(Lookout::new(workspace.path_rules(cx).in_project(project), cache))
        };
        let (rules, lookout) =
            known.and_then(|at| lookouts.remove(at)).unwrap_or_else(|| (rules, new()));
        lookouts.push_front((rules, lookout.clone()));
        lookouts.truncate(KEPT_LOOKOUTS);
        lookout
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

/// The sandbox of one command. Making one reads folders, so it blocks.
pub(crate) struct Sandbox {
    bounds: Bounds,
    commons: Arc<Commons>,
    /// Unset if nothing is guarded.
    pub(crate) watch: Option<Watch>,
}

impl Sandbox {
    /// The sandbox that the mode and rules of `cx` call for.
    pub(crate) fn new(workspace: &Workspace, cx: &ToolContext) -> io::Result<Self> {
        let (commons, mut bounds) = (Commons::of(cx)?, Bounds::read_only(workspace.root()));
        if cx.gate().mode() > Permission::ReadOnly {
            let granted = workspace.options.shell.writable.iter().flat_map(|p| p.canonicalize());
            bounds.writable = granted.collect();
            bounds.writable.extend([workspace.root().into(), commons.temp_path.clone()]);
        }
        Ok(Self::guarding(bounds, commons, workspace, cx))
    }

    /// The same, for a program that stays and runs a project's code: whatever the mode, it can write
    /// only in the temporary folder.
    pub(crate) fn for_analysis(workspace: &Workspace, cx: &ToolContext) -> io::Result<Self> {
        let (commons, mut bounds) = (Commons::of(cx)?, Bounds::read_only(workspace.root()));
        bounds.writable.insert(commons.temp_path.clone());
        Ok(Self::guarding(bounds, commons, workspace, cx))
    }

    /// A sandbox with no writes and no network, for a program that we trust with what it reads.
    pub(crate) fn for_reading(workspace: &Workspace, cx: &ToolContext) -> io::Result<Self> {
        let bounds = Bounds::read_only(workspace.root());
        Ok(Self { bounds, commons: Commons::of(cx)?, watch: None })
    }

    fn guarding(
        grants: Bounds,
        commons: Arc<Commons>,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Self {
        let lookout = workspace.options.shell.sandboxes.lookout(workspace, cx);
        let (watch, bounds) = Watch::begin(lookout, grants, commons.network.clone());
        Self { bounds, commons, watch: Some(watch) }
    }

    pub(crate) fn confinement(&self) -> io::Result<Confinement> {
        let deeds = self.watch.as_ref().filter(|_| self.writes()).map(|watch| watch.deeds.clone());
        Ok(Confinement::new(&self.bounds, self.commons.network.clone())?.recording(deeds))
    }

    pub(crate) fn obstacles(&self) -> Option<Obstacles> {
        let lookout = self.watch.as_ref()?.lookout.clone();
        Some(Obstacles { bounds: self.bounds.clone(), lookout })
    }

    /// Whether it can change the workspace.
    pub(crate) fn writes(&self) -> bool {
        self.bounds.writes()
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
        if let Some(watch) = &self.watch {
            self.commons.git.install(command, &self.bounds, watch);
        }
    }
}
