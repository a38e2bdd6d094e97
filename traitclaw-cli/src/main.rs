//! The `traitclaw` command.

mod args;
mod chat;
mod error;
mod mcp;
mod model;
mod report;
mod run;
mod sessions;
mod setup;
mod terminal;
mod tools;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::args::{Cli, Command};
use crate::error::{Error, Exit};

fn main() -> ExitCode {
    let Cli { command, mut options } = Cli::parse();
    options.setup.typed_rules = [&options.setup.allow[..], &options.setup.deny].concat();
    let done = tokio::runtime::Runtime::new().map_err(Error::from).and_then(|runtime| {
        let done = runtime.block_on(dispatch(command, options));
        // A read of standard input, or the embedded model, may still hold a thread.
        runtime.shutdown_timeout(std::time::Duration::from_millis(200));
        done
    });
    let exit = done.unwrap_or_else(|error| {
        error.show();
        error.exit()
    });
    ExitCode::from(exit as u8)
}

async fn dispatch(command: Command, options: args::Options) -> Result<Exit, Error> {
    match command {
        Command::Run { prompt } => run::prompt(options, prompt).await,
        Command::Chat => chat::chat(options).await,
        Command::Tools(command) => tools::dispatch(command, options).await,
        Command::Mcp(command) => mcp::dispatch(command, options).await,
        Command::Sessions(command) => sessions::dispatch(command, options).await,
        Command::Worker { once } => worker::work(once, options.output).await,
        Command::Trust => {
            let path = traitclaw::config::Home::find()?.trust(&options.setup.workspace()?)?;
            terminal::print(&format!("Trusted {} as it is now.", path.display()))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "traitclaw", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))
        }
    }
}
