use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use serde::{Deserialize, Serialize};
use traitclaw::{Permission, Rule};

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
    /// List the sessions, newest first
    List,
    /// Print a session's whole history, and what it waits for
    Show { id: String },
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

#[derive(Args, Clone)]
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

/// What makes the agent. A session keeps these, so that it goes on as it began.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SetupOptions {
    /// The model [default: TRAITCLAW_MODEL, the config's, else the embedded one]
    #[arg(long, global = true, value_name = "PROVIDER:NAME")]
    pub(crate) model: Option<String>,
    /// The provider's address
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// The agent's tools: names with commas between, `all` or `none`
    #[arg(long, global = true, value_delimiter = ',', value_name = "NAMES")]
    pub(crate) tools: Option<Vec<String>>,
    /// The folder to work in [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// What runs without approval [default: workspace-write]
    #[arg(long, global = true, ignore_case = true, value_parser = modes())]
    pub(crate) mode: Option<Permission>,
    /// Run matching calls without approval, as in 'Bash(git status:*)'
    #[arg(long, global = true, value_name = "RULE")]
    pub(crate) allow: Vec<Rule>,
    /// Never run matching calls, as in 'Read(secrets/**)'
    #[arg(long, global = true, value_name = "RULE")]
    pub(crate) deny: Vec<Rule>,
    /// Stop, resumably, after this many model requests [default: 100]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) max_turns: Option<u32>,
    /// How often a failed request is sent again [default: 3]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) max_retries: Option<u32>,
    /// Ask the provider for whole replies
    #[arg(long, global = true)]
    pub(crate) no_stream: bool,
    /// A config file that you trust, laid over the others: .toml, .toon or mcpServers .json
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Vec<PathBuf>,
    /// An agent from the config
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Whether there was a `base_url` that could not be stored.
    #[arg(skip)]
    pub(crate) base_url_withheld: bool,
    /// The mode that the config and the agent gave last time.
    #[arg(skip)]
    pub(crate) configured_mode: Option<Permission>,
    /// The rules of this command line, as against those that a session brings.
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) typed_rules: Vec<Rule>,
}

fn modes() -> impl TypedValueParser<Value = Permission> {
    PossibleValuesParser::new(["read-only", "workspace-write", "full-access"])
        .try_map(|mode| serde_json::from_value(mode.to_lowercase().into()))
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
