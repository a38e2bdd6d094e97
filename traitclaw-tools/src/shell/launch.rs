//! What every tool that runs a program has in common.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use traitclaw_core::{Access, Permission, ToolContext, ToolError};

use super::environment;
use super::process::{Exit, Output, Process};
use super::warden::{Duty, Tell};
use super::writers::Writers;
use crate::Workspace;
use crate::blocking::blocking;
use crate::call::room_for_text;
use crate::sandbox::{Confinement, Sandbox};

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

    /// The sandbox for a program that starts now, if it gets one.
    pub(super) async fn prepare(
        &self,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<Option<Sandbox>, ToolError> {
        if !self.is_sandboxed() {
            return Ok(None);
        }
        let workspace = workspace.clone();
        let sandbox = blocking(cx, move |cx| Ok(Sandbox::new(&workspace, cx))).await?;
        Ok(Some(sandbox.map_err(|error| format!("The sandbox could not be set up: {error}"))?))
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
    pub(super) duty: Duty,
    /// What the user knows a background command by.
    pub(super) title: Option<String>,
    /// How much output is kept; else what fits in a result.
    pub(crate) output_limit: Option<usize>,
}

impl Launch {
    pub(crate) fn new(
        program: &str,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            variables: Vec::new(),
            takes_input: false,
            stdout: None,
            duty: Duty::InCall,
            title: None,
            output_limit: None,
        }
    }

    /// For a program that speaks a protocol: it takes input, and only its errors are captured.
    pub(crate) fn speaking_to(self, stdout: io::PipeWriter) -> Self {
        Self { takes_input: true, stdout: Some(stdout), duty: Duty::Background, ..self }
    }

    pub(crate) async fn start(
        self,
        sandbox: Option<Sandbox>,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<Process, ToolError> {
        let (program, workspace) = (self.program.clone(), workspace.clone());
        let limit = self.output_limit.unwrap_or_else(|| room_for_text(cx));
        let writes = sandbox.as_ref().is_none_or(Sandbox::writes);
        let started = blocking(cx, move |_| Ok(self.spawn(sandbox, &workspace, limit))).await?;
        let process = started.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!("`{program}` is not installed, or not on the PATH."),
            _ => format!("`{program}` could not be started: {error}"),
        })?;
        if writes {
            Writers::add(&process, cx);
        }
        Ok(process)
    }

    fn spawn(
        self,
        sandbox: Option<Sandbox>,
        workspace: &Workspace,
        limit: usize,
    ) -> io::Result<Process> {
        let confinement = sandbox.as_ref().map(Sandbox::confinement).transpose()?;
        let program = self.program.as_ref();
        let mut command =
            confinement.as_ref().map_or_else(|| Command::new(program), |c| c.command(program));
        command.args(self.arguments).current_dir(workspace.root());
        command.stdin(if self.takes_input { Stdio::piped() } else { Stdio::null() });
        environment::inherit(&mut command);
        if let Some(sandbox) = &sandbox {
            sandbox.accommodate(&mut command);
        }
        command.envs(&workspace.options.shell.variables);
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(sandbox) = &sandbox {
            sandbox.guide_git(&mut command);
        }
        let is_held = sandbox.as_ref().is_some_and(|sandbox| sandbox.watch.is_some());
        let output = Output { stdout: self.stdout, limit, is_held };
        let (warden, (admitted, ward)) = (workspace.warden().clone(), mpsc::channel());
        let release = move || ward.recv().iter().for_each(|ward| warden.release(ward));
        let mut process = Process::spawn(command, confinement, output, release)?;
        process.obstacles = sandbox.as_ref().and_then(Sandbox::obstacles).map(Box::new);
        let log = || Arc::new(|notice: &str| tracing::warn!(notice)) as Tell;
        let tell = workspace.options.shell.tell.clone().unwrap_or_else(log);
        // The other end waits for this.
        let _ =
            admitted.send(workspace.warden().admit(&process, sandbox, self.duty, self.title, tell));
        workspace.warden().patrol().map(|()| process)
    }
}

/// Fails if a command cannot be run in `confinement`.
pub(crate) fn run_empty_command(confinement: Confinement) -> io::Result<()> {
    let mut command = confinement.command("/bin/sh".as_ref());
    command.args(["-c", ":"]).env_clear().stdin(Stdio::null());
    let output = Output { stdout: None, limit: 1024, is_held: false };
    let process = Process::spawn(command, Some(confinement), output, || {})?;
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
