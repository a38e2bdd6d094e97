//! The tools that run programs.

mod background;
mod bash;
mod environment;
mod follow;
mod judge;
mod kill_shell;
mod launch;
mod powershell;
mod process;
mod repl;
mod warden;
mod writers;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use background::Background;
pub(crate) use bash::Bash;
pub(crate) use environment::path_outside;
pub(crate) use follow::with_status;
pub(crate) use kill_shell::KillShell;
pub(crate) use launch::{Isolation, Launch, run_empty_command};
pub(crate) use powershell::PowerShell;
pub(crate) use process::{Exit, Output, Process};
pub(crate) use repl::Repl;
pub(crate) use warden::Warden;
pub(crate) use writers::Writers;

use crate::Workspace;
use crate::sandbox::{SandboxError, Sandboxes};

#[derive(Clone, Default)]
pub(crate) struct ShellOptions {
    variables: BTreeMap<OsString, OsString>,
    sandbox_is_off: bool,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) history_cache: Option<PathBuf>,
    pub(crate) sandboxes: Arc<Sandboxes>,
    warden: Arc<Warden>,
    tell: Option<warden::Tell>,
}

/// The options of the tools that run programs.
impl Workspace {
    /// Sets a variable for commands. Unlike an inherited one, it is passed on even if it is secret.
    pub fn command_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.options).shell.variables.insert(name.into(), value.into());
        self
    }

    /// Lets sandboxed commands write in another existing folder too, such as a build cache.
    pub fn sandbox_writable(mut self, folder: impl Into<PathBuf>) -> Self {
        Arc::make_mut(&mut self.options).shell.writable.push(folder.into());
        self
    }

    /// Keeps the names in each repository's history in `folder`, if it exists, so that a later
    /// process lists only new commits. They are believed, so no agent may be able to write there.
    #[doc(hidden)]
    pub fn history_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        Arc::make_mut(&mut self.options).shell.history_cache = Some(folder.into());
        self
    }

    /// Turns the sandbox on or off. Without it, every command needs full access.
    pub fn sandbox(mut self, on: bool) -> Self {
        Arc::make_mut(&mut self.options).shell.sandbox_is_off = !on;
        self
    }

    /// Calls `tell` with a sentence for the user whenever the sandbox renames a path or stops a
    /// background command. It must not block. The default is a `tracing` warning.
    pub fn on_sandbox_notice(mut self, tell: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.options).shell.tell = Some(Arc::new(tell));
        self
    }

    pub(crate) fn warden(&self) -> &Arc<Warden> {
        &self.options.shell.warden
    }

    /// Says why commands will not be sandboxed, if they will not. The first call runs a trial.
    pub fn check_sandbox(&self) -> Result<(), SandboxError> {
        let ShellOptions { sandbox_is_off, sandboxes, .. } = &self.options.shell;
        if *sandbox_is_off { Err(SandboxError::TurnedOff) } else { sandboxes.check() }
    }
}

// The values of variables may be keys.
impl fmt::Debug for ShellOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShellOptions")
            .field("variables", &self.variables.keys())
            .field("sandbox_is_off", &self.sandbox_is_off)
            .field("writable", &self.writable)
            .finish()
    }
}
