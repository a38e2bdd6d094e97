//! The command line.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::setup::SetupOptions;

/// Run an LLM agent with tools, on any provider or on the embedded model.
#[derive(Parser)]
#[command(
    name = "traitclaw",
    version,
    after_help = "Exit status: 0 finished, 1 failed, 2 wrong usage, 3 stopped and resumable."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) options: Options,
}

impl Cli {
    /// The grammar, with each command's help showing only the options that it takes.
    pub(crate) fn grammar() -> clap::Command {
        let grammar = Self::command();
        let options: Vec<_> = grammar.get_arguments().cloned().collect();
        grammar.mut_subcommands(|command| {
            let idle = options.iter().filter(|option| !takes(command.get_name(), option));
            let hidden: Vec<_> = idle.map(|option| option.clone().hide(true)).collect();
            command.args(hidden)
        })
    }

    /// Reads the process's arguments.
    pub(crate) fn read() -> Result<Self, clap::Error> {
        let mut grammar = Self::grammar();
        let matches = grammar.try_get_matches_from_mut(std::env::args_os())?;
        let command = matches.subcommand_name().unwrap_or_default();
        let is_given = |option: &&Arg| {
            option.is_global_set()
                && matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        let idle = grammar.get_arguments().filter(is_given).find(|option| !takes(command, option));
        if let Some(option) = idle.and_then(Arg::get_long) {
            let message = format!("`{command}` does not take --{option}");
            return Err(grammar.error(ErrorKind::UnknownArgument, message));
        }
        Self::from_arg_matches(&matches)
    }

    /// Whether arguments that cannot be read still ask for a run's JSON object. The parser cannot
    /// say, since it stops at the first mistake.
    pub(crate) fn asks_for_run_as_json() -> bool {
        let words = std::env::args_os().skip(1).take_while(|word| word != "--");
        let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
        let has = |word: &str| words.iter().any(|given| given == word);
        let is_run = match words.iter().find(|word| Command::has_subcommand(word)) {
            Some(name) if name == "sessions" => {
                ["resume", "approve", "deny", "answer"].into_iter().any(has)
            }
            name => name.is_none_or(|name| name == "run"),
        };
        let is_output = |format| {
            has(&format!("--output={format}"))
                || words.windows(2).any(|pair| pair == ["--output", format])
        };
        is_run && ["json", "events"].into_iter().any(is_output)
    }
}

/// Options may stand before the command, so the parser knows them everywhere. One that a command
/// passed over, such as `worker --mode read-only`, would seem to hold. But `tools`, `mcp` and
/// `sessions` take all of an agent's options, so that a script can give them the same as `run`.
fn takes(command: &str, option: &Arg) -> bool {
    match (command, option.get_long().unwrap_or_default()) {
        ("worker", option) => option == "output",
        ("trust", option) => option == "workspace",
        ("completions", _) => false,
        (command, "session" | "continue") => matches!(command, "run" | "chat"),
        _ => true,
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Do one task
    Run {
        /// The task; `-` reads it from standard input
        prompt: String,
    },
    /// Talk with the agent, turn by turn
    Chat,
    /// List, call or check tools, with no model
    #[command(subcommand)]
    Tools(ToolsCommand),
    /// Serve tools over the Model Context Protocol
    #[command(subcommand)]
    Mcp(crate::mcp::McpCommand),
    /// List, show, resume or remove stored conversations
    #[command(subcommand)]
    Sessions(SessionsCommand),
    /// Run the jobs that the Cron tool has stored, each with the options of its creator
    Worker {
        /// Run what is due now, then exit
        #[arg(long)]
        once: bool,
    },
    /// Accept the workspace's config file as it is now
    Trust,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub(crate) enum ToolsCommand {
    /// List the tools that an agent would have
    List,
    /// Run one call through the gate
    Call {
        /// The tool
        name: String,
        /// Its arguments as a JSON object; `-` reads them from standard input
        #[arg(default_value = "{}")]
        json: String,
    },
    /// Report what each provider's rules change in the tools' schemas, and what they cost
    Check,
}

#[derive(Subcommand)]
pub(crate) enum SessionsCommand {
    #[command(flatten)]
    Stored(StoredCommand),
    /// Go on with a session that stopped or crashed
    Resume { id: String },
    /// Approve the call that a session waits on, and go on
    Approve {
        #[command(flatten)]
        waiting: Waiting,
        /// Run it with these arguments instead
        #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<serde_json::Value>(text))]
        arguments: Option<serde_json::Value>,
        /// Also approve calls like it for the rest of the session
        #[arg(long, conflicts_with = "arguments")]
        always: bool,
    },
    /// Refuse the call that a session waits on, and go on
    Deny {
        #[command(flatten)]
        waiting: Waiting,
        /// What the model is told
        #[arg(long, default_value = "the user said no")]
        reason: String,
    },
    /// Answer the question that a session waits on, and go on
    Answer {
        /// The session
        id: String,
        /// The answer
        text: String,
        /// Which of the waiting calls, where there are several
        #[arg(long)]
        call: Option<String>,
    },
}

// Those that run no agent.
#[derive(Subcommand)]
pub(crate) enum StoredCommand {
    /// List the sessions, newest first
    List,
    /// Print a session's whole history, and what it waits for
    Show { id: String },
    /// Copy a session to a new one
    Fork { id: String, new_id: String },
    /// Print a session's journal as JSON Lines
    Export { id: String },
    /// Delete sessions
    Rm {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(Args)]
pub(crate) struct Waiting {
    /// The session
    pub(crate) id: String,
    /// Which of the waiting calls, where there are several
    pub(crate) call: Option<String>,
}

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    pub(crate) setup: SetupOptions,
    /// Keep the conversation under this id, and go on from what is there
    #[arg(long, global = true, value_name = "ID")]
    pub(crate) session: Option<String>,
    /// Go on in the workspace's latest session
    #[arg(long = "continue", global = true, conflicts_with = "session")]
    pub(crate) continue_latest: bool,
    /// What to print on standard output
    #[arg(long, global = true, value_enum, default_value_t)]
    pub(crate) output: OutputFormat,
}

#[derive(ValueEnum, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OutputFormat {
    /// The answer
    #[default]
    Text,
    /// One object, however the run ends
    Json,
    /// One object a line for each event, then that of `json`
    Events,
}
