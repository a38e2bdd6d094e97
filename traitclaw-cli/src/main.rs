//! The `traitclaw` command.

mod args;
mod chat;
mod error;
mod mcp;
mod report;
mod run;
mod session;
mod sessions;
mod setup;
mod signal;
mod terminal;
mod tools;
mod worker;

use std::process::ExitCode;

use traitclaw::config::{Config, Home};

use crate::args::{Cli, Command};
use crate::error::{Error, Exit};

fn main() -> ExitCode {
    let cli = Cli::read().unwrap_or_else(|error| {
        if error.use_stderr() && Cli::asks_for_run_as_json() {
            let text = error.to_string();
            let cause = text.trim_start_matches("error: ").split("\n\nUsage:").next();
            let usage = Error::Usage(cause.unwrap_or_default().trim().into());
            drop(terminal::print_json(&report::not_started(&usage)));
        }
        error.exit()
    });
    let done = on_runtime(cli);
    let exit = done.unwrap_or_else(|error| {
        error.show();
        error.exit()
    });
    ExitCode::from(exit as u8)
}

fn on_runtime(cli: Cli) -> Result<Exit, Error> {
    let runtime = tokio::runtime::Runtime::new()?;
    // Not on a worker, where a write to a full pipe could keep a signal from being seen.
    let done = runtime.block_on(dispatch(cli));
    // A read of standard input, or the embedded model, may still hold a thread.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    done
}

async fn dispatch(Cli { command, options }: Cli) -> Result<Exit, Error> {
    match command {
        Command::Run { prompt } => run::prompt(options, prompt).await,
        Command::Chat => chat::chat(options).await,
        Command::Tools(command) => tools::dispatch(command, options).await,
        Command::Mcp(command) => mcp::dispatch(command, options).await,
        Command::Sessions(command) => sessions::dispatch(command, options).await,
        Command::Worker { once } => worker::work(once, options.output).await,
        Command::Trust => {
            let path = Home::find()?.trust(&options.setup.workspace()?)?;
            terminal::print(&format!("Trusted {} as it is now.", path.display()))?;
            let servers = Config::load(path)?.mcp;
            for (name, _) in servers.iter().filter(|(_, server)| server.enabled && !server.trusted)
            {
                terminal::note(&format!(
                    "The MCP server `{name}` may now start. Its calls still need approval, unless its entry has `trusted = true` or a rule allows them."
                ));
            }
            Ok(Exit::Finished)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::grammar(), "traitclaw", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))?;
            Ok(Exit::Finished)
        }
    }
}
