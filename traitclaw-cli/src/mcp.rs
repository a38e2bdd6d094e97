//! `traitclaw mcp`.

use clap::Subcommand;
use traitclaw::Conversation;
use traitclaw::internal::resolve_tool_name;
use traitclaw::mcp::{BoundServer, HttpServer, McpError, ToolServer};
use traitclaw::tools::internal::Orchestration;

use crate::args::Options;
use crate::error::{Error, Exit};
use crate::setup::{Setup, Tools};
use crate::terminal;

/// Not a flag, which any user of the machine could read from the list of processes.
const TOKEN_VARIABLE: &str = "TRAITCLAW_MCP_TOKEN";

/// The tools that reach the calling agent, its sub-agents or whoever watches its run.
fn needing_an_agent() -> impl Iterator<Item = &'static str> + Clone {
    Orchestration::HOSTED.into_iter().chain(["TaskStop", "SendUserMessage"])
}

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Serve the chosen tools to an MCP client, over standard input and output or over HTTP
    Serve {
        /// Serve streamable HTTP at HOST:PORT, or at PORT of 127.0.0.1. Only your own programs
        /// are let in or, if TRAITCLAW_MCP_TOKEN is set, whoever sends that token
        #[arg(long, value_name = "ADDR")]
        http: Option<String>,
        /// Also take requests for this host name
        #[arg(long, value_name = "HOST", requires = "http")]
        allow_host: Vec<String>,
        /// Also take requests from web pages of this origin
        #[arg(long, value_name = "ORIGIN", requires = "http")]
        allow_origin: Vec<String>,
    },
}

pub(crate) async fn dispatch(command: McpCommand, options: Options) -> Result<Exit, Error> {
    let McpCommand::Serve { http, allow_host, allow_origin } = command;
    if let Tools::Only(names) = options.setup.tools()
        && let Some(name) =
            names.iter().find_map(|name| resolve_tool_name(name, needing_an_agent()).ok())
    {
        return Err(Error::Usage(format!(
            "`{name}` works only within an agent's run, and `mcp serve` runs no agent; leave it out of --tools"
        )));
    }
    let all = Setup::new(options.setup)?.toolbox().await?;
    let agent = needing_an_agent().fold(all, |all, name| all.tool_enabled(name, false)).build()?;
    let gate = agent.gate(Conversation::new());
    let server = ToolServer::from_registry(agent.registry()).gated_like(&gate);
    // The built-ins fit their pages to this cap, and a client's model reads them as ours does.
    let server = server.limits(|limits| limits.max_result_bytes = gate.limits.max_result_bytes);
    let serving = async {
        let Some(address) = http else { return Ok::<_, Error>(server.serve_stdio().await?) };
        let server = allow_host.into_iter().fold(server.http(), HttpServer::allow_host);
        let server = allow_origin.into_iter().fold(server, HttpServer::allow_origin);
        let bound = bind(server, &address).await?;
        terminal::note(&format!("Serving MCP at {}", bound.url()));
        Ok(bound.serve().await?)
    };
    tokio::select! {
        served = serving => served?,
        () = crate::signal::stopped() => {}
    }
    Ok(Exit::Finished)
}

async fn bind(server: HttpServer, address: &str) -> Result<BoundServer, Error> {
    let address = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.into(),
    };
    let server = match std::env::var(TOKEN_VARIABLE) {
        Ok(token) if token.trim().is_empty() => {
            return Err(Error::Usage(format!("{TOKEN_VARIABLE} is empty; fill it in or unset it")));
        }
        Ok(token) => server.token(token),
        Err(_) => server,
    };
    // There is one user, and `Edit` must know what their `Read` has seen.
    let server = server.conversation(|_| Some(String::new()));
    server.bind(&address).await.map_err(|error| match error {
        McpError::TokenNeeded(_) => Error::Usage(format!(
            "{address} can be reached from other machines; set {TOKEN_VARIABLE}, or use 127.0.0.1"
        )),
        McpError::Serve(error) if error.kind() == std::io::ErrorKind::InvalidInput => {
            Error::Usage(format!("`--http {address}` is no address; write it like 127.0.0.1:8080"))
        }
        error => error.into(),
    })
}
