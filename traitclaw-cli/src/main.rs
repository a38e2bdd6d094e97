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

use crate::args::{Cli, Command};
use crate::error::{Error, Exit};

fn main() -> ExitCode {
    let done = on_runtime(Cli::read());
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
            let path = traitclaw::config::Home::find()?.trust(&options.setup.workspace()?)?;
            terminal::print(&format!("Trusted {} as it is now.", path.display()))?;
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
