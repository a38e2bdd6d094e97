use std::error::Error;
use std::path::PathBuf;

use traitclaw_core::internal::text::{hide_url_credentials, plain, shorten};

/// What went wrong with an MCP server, or with serving.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum McpError {
    /// A file of servers could not be read.
    #[error("cannot read the MCP servers in {}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A server's settings cannot be used.
    #[error("the MCP server `{server}` is set up wrongly: {reason}")]
    Config {
        /// The server's name.
        server: String,
        /// What is wrong, and what to write instead.
        reason: String,
    },
    /// A server could not be started or reached.
    #[error("cannot connect to the MCP server `{server}` ({target}): {reason}{}", quote(output))]
    Connect {
        /// The server's name.
        server: String,
        /// Its command line or URL, less any credentials.
        target: String,
        /// What happened.
        reason: String,
        /// The end of what it printed.
        output: String,
    },
    /// A server wants credentials, or signing in failed.
    #[error("cannot sign in to the MCP server `{server}`: {reason}")]
    Authorization {
        /// The server's name.
        server: String,
        /// What happened.
        reason: String,
    },
    /// The connection broke before the answer came. The request was not sent again.
    #[error(
        "the connection to the MCP server `{server}` broke before it answered ({reason}). The \
         request may have had its effects and was not sent again; check before you repeat it.{}",
        quote(output)
    )]
    Lost {
        /// The server's name.
        server: String,
        /// What happened.
        reason: String,
        /// The end of what it printed.
        output: String,
    },
    /// A server refused a request, or its answer made no sense.
    #[error("the MCP server `{server}` did not serve the request: {reason}")]
    Request {
        /// The server's name.
        server: String,
        /// What it said.
        reason: String,
    },
    /// The server was used after `close`.
    #[error("the MCP server `{0}` has been closed")]
    Closed(String),
    /// The tools to serve have a taken or illegal name.
    #[error(transparent)]
    Tools(#[from] traitclaw_core::RegistryError),
    /// Serving beyond this machine was asked for without a token.
    #[error("{0} can be reached from other machines; set a token, or serve on 127.0.0.1")]
    TokenNeeded(std::net::SocketAddr),
    /// A router was asked for with nothing to say who is let in.
    #[error("a mounted MCP router would let in anyone; give it a `token` or `authenticate`")]
    Unguarded,
    /// Serving could not start or go on.
    #[error("cannot serve MCP: {0}")]
    Serve(#[from] std::io::Error),
}

fn quote(output: &str) -> String {
    if output.is_empty() { String::new() } else { format!("\nThe end of its output:\n{output}") }
}

/// `error`, then its source, and so on.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// An error and its causes in one line, less any credentials in a URL.
pub(crate) fn explain(error: &(dyn Error + 'static)) -> String {
    let mut line = error.to_string();
    for cause in causes(error).skip(1).map(ToString::to_string) {
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    plain(&shorten(&hide_url_credentials(&line), 2000)).into()
}
