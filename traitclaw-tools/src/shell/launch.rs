//! What every tool that runs a program has in common.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use traitclaw_core::internal::lock;
use traitclaw_core::{Access, Permission, ToolContext, ToolError};

use super::environment;
use super::process::{Exit, Process};
use crate::Workspace;
use crate::sandbox::{Confinement, Lookout, Sandbox};

/// Under what Linux allows for one argument.
pub(super) const MAX_COMMAND_BYTES: usize = 100_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// Whether a call runs in the sandbox.
pub(crate) enum Isolation {
    Sandboxed,
    /// With the reason why not.
    Open(String),
}

impl Isolation {
    pub(crate) fn choose(workspace: &Workspace, opts_out: bool) -> Self {
        if opts_out {
            return Self::Open("it asks to run outside the sandbox".into());
        }
        workspace
            .check_sandbox()
            .map_or_else(|why| Self::Open(why.to_string()), |()| Self::Sandboxed)
    }

    pub(crate) fn is_sandboxed(&self) -> bool {
        matches!(self, Self::Sandboxed)
    }

    pub(crate) fn access(&self, workspace: &Workspace, cx: &ToolContext) -> Access {
        match self {
            // The sandbox grants no more than the mode, whichever that is.
            Self::Sandboxed => Access::default().needing(Permission::ReadOnly, "it is sandboxed"),
            Self::Open(why) => {
                let mut access = Access::default().needing(Permission::FullAccess, why);
                let has_path_rules = workspace.path_rules(cx).restricted_places().next().is_some();
                access.ask = has_path_rules
                    .then(|| format!("{why}, so the rules about paths cannot be enforced"));
                access
            }
        }
    }

    /// `code` as the person who approves it should see it.
    pub(super) fn preview(&self, code: &str) -> String {
        if self.is_sandboxed() { code.into() } else { format!("# Outside the sandbox\n{code}") }
    }

    /// Does the reading of folders that has to come before a program starts.
    pub(super) async fn prepare(
        &self,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<Enclosure, ToolError> {
        let (workspace, cx, is_sandboxed) = (workspace.clone(), cx.clone(), self.is_sandboxed());
        let prepare = move || match is_sandboxed {
            true => Sandbox::new(&workspace, &cx).map(Enclosure::Sandbox),
            false => {
                let lookout = workspace.check_sandbox().map(|()| Lookout::new(&workspace, &cx));
                Ok(Enclosure::Open(lookout.ok()))
            }
        };
        let enclosure = tokio::task::spawn_blocking(prepare).await?;
        Ok(enclosure.map_err(|error| format!("The sandbox could not be set up: {error}"))?)
    }
}

/// What surrounds a program while it runs.
pub(crate) enum Enclosure {
    Sandbox(Sandbox),
    Open(Option<Lookout>),
}

impl Enclosure {
    pub(super) fn sandbox(&self) -> Option<&Sandbox> {
        match self {
            Self::Sandbox(sandbox) => Some(sandbox),
            Self::Open(_) => None,
        }
    }
}

/// Holds a program's [`Enclosure`] for as long as the program may be doing something.
#[derive(Clone, Default)]
pub(crate) struct Watch(Arc<Mutex<Option<Enclosure>>>);

impl Watch {
    pub(crate) fn begin(&self, enclosure: Enclosure) {
        *lock(&self.0) = Some(enclosure);
    }

    /// Deals with the protected paths that have appeared, and says what was done. This blocks.
    pub(super) fn end(&self) -> String {
        match lock(&self.0).take() {
            Some(Enclosure::Sandbox(sandbox)) => return sandbox.sweep(),
            Some(Enclosure::Open(Some(lookout))) => lookout.approve(),
            _ => {}
        }
        String::new()
    }
}

/// A program to start in the workspace.
pub(crate) struct Launch {
    program: String,
    arguments: Vec<OsString>,
    /// `None` takes a variable away.
    pub(crate) variables: Vec<(OsString, Option<OsString>)>,
    pub(super) takes_input: bool,
    /// Where its standard output goes, if that is not to be captured.
    stdout: Option<io::PipeWriter>,
    pub(super) watch: Watch,
    /// How much output is kept; else what fits in a result.
    pub(crate) output_limit: Option<usize>,
}

impl Launch {
    pub(crate) fn new(
        program: &str,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        let (variables, watch) = Default::default();
        let program = program.into();
        Self {
            program,
            arguments,
            variables,
            takes_input: false,
            stdout: None,
            watch,
            output_limit: None,
        }
    }

    /// For a program that speaks a protocol: it takes input, and only its errors are captured.
    pub(crate) fn speaking_to(self, stdout: io::PipeWriter) -> Self {
        Self { takes_input: true, stdout: Some(stdout), ..self }
    }

    pub(crate) async fn start(
        self,
        enclosure: Enclosure,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<Process, ToolError> {
        let (program, workspace) = (self.program.clone(), workspace.clone());
        let limit = self.output_limit.unwrap_or_else(|| output_limit(cx));
        let started = tokio::task::spawn_blocking(move || self.spawn(enclosure, &workspace, limit));
        Ok(started.await?.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!("`{program}` is not installed, or not on the PATH."),
            _ => format!("`{program}` could not be started: {error}"),
        })?)
    }

    fn spawn(
        self,
        enclosure: Enclosure,
        workspace: &Workspace,
        limit: usize,
    ) -> io::Result<Process> {
        let sandbox = enclosure.sandbox();
        let confinement = sandbox.map(Sandbox::confinement).transpose()?;
        let program = self.program.as_ref();
        let mut command =
            confinement.as_ref().map_or_else(|| Command::new(program), |c| c.command(program));
        command.args(self.arguments).current_dir(workspace.root());
        command.stdin(if self.takes_input { Stdio::piped() } else { Stdio::null() });
        environment::inherit(&mut command);
        if let Some(sandbox) = sandbox {
            sandbox.accommodate(&mut command);
        }
        command.envs(&workspace.options.shell.variables);
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(sandbox) = sandbox {
            sandbox.guide_git(&mut command);
        }
        self.watch.begin(enclosure);
        Process::spawn(command, confinement, self.stdout, limit, move || self.watch.end())
    }
}

/// The gate's cap, less room for what we say about the output.
pub(super) fn output_limit(cx: &ToolContext) -> usize {
    let cap = cx.gate().limits.max_result_bytes;
    cap - (cap / 4).min(1024)
}

/// Fails if a command cannot be run in `confinement`.
pub(crate) fn run_empty_command(confinement: Confinement) -> io::Result<()> {
    let mut command = confinement.command("/bin/sh".as_ref());
    command.args(["-c", ":"]).env_clear().stdin(Stdio::null());
    let process = Process::spawn(command, Some(confinement), None, 1024, String::new)?;
    match process.wait_blocking(Duration::from_secs(30)) {
        Some(Exit::Status(0)) => Ok(()),
        _ => Err(io::Error::other(format!("a trial command failed. {}", process.take_output()))),
    }
}

/// Refuses a blank or oversized argument called `name`.
pub(super) fn check_text(name: &str, text: &str) -> Result<(), ToolError> {
    if text.trim().is_empty() {
        Err(format!("`{name}` is blank.").into())
    } else if text.len() > MAX_COMMAND_BYTES {
        Err(format!("`{name}` is over {MAX_COMMAND_BYTES} bytes. Write it to a file and run that.")
            .into())
    } else {
        Ok(())
    }
}

pub(super) fn timeout_or_default(milliseconds: Option<u64>) -> Duration {
    milliseconds.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
}
