use std::fmt;

use traitclaw_core::internal::text::head;
use traitclaw_core::{
    DecisionError, Failure, Message, ModelError, Output, Pending, Refusal, RegistryError,
    RuleError, Run, Stop,
};

use crate::session::StoreError;

/// Why an agent could not be built.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// No model was chosen.
    #[error(
        "no model is set; call `.model(\"provider:name\")`, set TRAITCLAW_MODEL, or turn on the `local` feature for the embedded model"
    )]
    NoModel,
    /// What was asked for is behind a cargo feature that is off.
    #[error("{what} needs the `{feature}` feature of traitclaw")]
    MissingFeature {
        /// What was asked for.
        what: &'static str,
        /// The feature.
        feature: &'static str,
    },
    /// The model cannot be set up, or cannot honour a tool or setting.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A tool's name is taken, illegal, misspelt or ambiguous.
    #[error(transparent)]
    Tool(#[from] RegistryError),
    /// The same, for a name in a config file.
    #[error("{place}: {error}")]
    InConfig {
        /// The file and line.
        place: String,
        /// What is wrong with the name.
        error: RegistryError,
    },
    /// A permission rule is malformed.
    #[error(transparent)]
    Rule(#[from] RuleError),
    /// A permission rule names no tool, so it would guard nothing.
    #[error(
        "in the rule `{rule}`, {error}. If the tool comes later, name it in `.later_tools(..)`{}",
        if cfg!(feature = "tools") { "" } else { ". Built-ins, such as `Read`, exist only with the `tools` feature of traitclaw" }
    )]
    RuleTool {
        /// The rule.
        rule: String,
        /// What is wrong with the name.
        error: Box<RegistryError>,
    },
    /// A deny or ask rule is for a tool that the provider runs, where no rule reaches.
    #[error(
        "the rule `{0}` cannot hold for a tool that the provider runs; use the built-in tool instead, or limit the provider's by its own options"
    )]
    RuleOnServerTool(String),
    /// The workspace cannot be opened.
    #[cfg(feature = "tools")]
    #[error(transparent)]
    Workspace(#[from] traitclaw_tools::WorkspaceError),
    /// A cost budget was set, and nothing says what tokens cost.
    #[error("`max_cost` needs prices; call `.prices(Prices::per_million(input, output))`")]
    NoPrices,
}

/// Reads as the message, since `main` prints its error with `Debug`.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A run that stopped before the model finished. It carries the run, ready to
/// [resume](crate::Agent::resume). `Debug` and `Display` leave out the history.
pub struct RunError(Box<(Halt, Run)>);

/// What went wrong, where [`Stop`] does not say it all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The provider failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A tool returned a fatal error.
    #[error("`{name}`: {message}")]
    Tool {
        /// The tool.
        name: String,
        /// Its error.
        message: String,
    },
    /// A hook refused a prompt, a request or a reply.
    #[error(transparent)]
    Hook(#[from] Refusal),
    /// Why the last typed answer was not accepted.
    #[error("{0}")]
    InvalidAnswer(String),
    /// A model, registry, store or check panicked, with this message.
    #[error("a model, registry, store or check panicked: {0}; fix it, then resume the run")]
    Panicked(String),
    /// The session could not be opened or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A tool's name in the request is taken, misspelt or ambiguous.
    #[error(transparent)]
    Registry(#[from] RegistryError),
    /// A decision fits no waiting call.
    #[error(transparent)]
    Decision(#[from] DecisionError),
    /// A session was named, and the agent has no store.
    #[error("sessions need a store; call `.store(..)` on the agent's builder")]
    NoStore,
    /// A request names a session and brings a run of its own.
    #[error("a session holds its own run; use `.session(..)` or pass a run, not both")]
    RunAndSession,
    /// The run that was to be resumed has no prompt.
    #[error("there is nothing to resume; send a prompt first")]
    NothingToResume,
}

/// A stop with its cause, before it is joined to its run.
#[derive(Debug)]
pub(crate) struct Halt {
    pub(crate) stop: Stop,
    pub(crate) cause: Option<Box<Cause>>,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self { stop, cause: None }
    }
}

impl Halt {
    pub(crate) fn panicked(message: String) -> Self {
        Self::because(Cause::Panicked(message))
    }

    pub(crate) fn because(cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        let stop = match &cause {
            Cause::Model(error) if error.kind == traitclaw_core::ModelErrorKind::Refusal => {
                Stop::Refused
            }
            Cause::Model(_) => Stop::ModelFailed,
            Cause::Tool { .. } => Stop::ToolFailed,
            Cause::Hook(_) => Stop::Blocked,
            Cause::InvalidAnswer(_) => Stop::InvalidAnswer,
            _ => Stop::Failed,
        };
        Self { stop, cause: Some(Box::new(cause)) }
    }
}

impl RunError {
    pub(crate) fn new(halt: Halt, run: Run) -> Self {
        Self(Box::new((halt, run)))
    }

    pub(crate) fn because(cause: Cause, run: Run) -> Self {
        Self::new(Halt::because(cause), run)
    }

    /// Why the run stopped.
    pub fn stop(&self) -> Stop {
        self.0.0.stop
    }

    /// What went wrong, where [`stop`](Self::stop) does not say it all.
    pub fn cause(&self) -> Option<&Cause> {
        self.0.0.cause.as_deref()
    }

    /// The calls that wait for someone to decide.
    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.run().pending()
    }

    /// The run, with its history and usage.
    pub fn run(&self) -> &Run {
        &self.0.1
    }

    /// The run, to save or resume.
    pub fn into_run(self) -> Run {
        self.0.1
    }

    /// The work done so far.
    pub fn into_output(self) -> Output {
        self.into_run().into_output()
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.cause(), self.pending().next()) {
            (Some(cause @ (Cause::Tool { .. } | Cause::Hook(_) | Cause::InvalidAnswer(_))), _) => {
                write!(f, "{}: {cause}", self.stop())
            }
            (Some(cause), _) => cause.fmt(f),
            (None, Some(pending)) => {
                write!(f, "{} (`{}`, id {})", self.stop(), pending.call.name, pending.id)?;
                let Some(missing) = &pending.missing_value else { return Ok(()) };
                write!(
                    f,
                    ": the last decision came without a `{missing}`, so decide again, under this id and with `.value(..)`"
                )
            }
            (None, None) => match (self.stop(), self.run().messages().last()) {
                (stop @ (Stop::InvalidCalls | Stop::Repeating), Some(Message::Tool(last))) => {
                    let fault = match last.failure {
                        Some(Failure::UnknownTool) => ", which is no tool",
                        Some(Failure::BadArguments) => ", with arguments that do not fit",
                        _ => "",
                    };
                    let name = head(&last.name, 64).escape_debug();
                    write!(f, "{stop} (the last call was to `{name}`{fault})")
                }
                (stop, _) => stop.fmt(f),
            },
        }
    }
}

impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.stop())
    }
}

impl std::error::Error for RunError {}
