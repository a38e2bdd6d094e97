//! The server: a [`ToolServer`] offers registries over stdio or streamable HTTP.

mod approval;
mod call;
mod caller;
mod convert;
mod expiring;
mod http;
mod outbox;
mod queue;
mod session;

use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex};

pub use caller::{Caller, CallerError, Capability};
pub use http::{BoundServer, HttpServer};
use rmcp::ServiceExt;
use rmcp::model::Implementation;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};
use traitclaw_core::driver::Gate;
use traitclaw_core::internal::lock;
use traitclaw_core::{
    Conversation, ErasedTool, Hook, Limits, Permission, Permissions, RegistryError, StaticRegistry,
    ToolRegistry, ToolSet, Values,
};

use self::call::Call;
use self::expiring::Expiring;
use self::queue::Queue;
use self::session::Session;
use crate::McpError;

/// Serves tools to MCP clients. Every call passes the same gate as an agent's calls do.
///
/// An agent is served as the tool that its `as_tool` makes.
#[must_use = "nothing is served until `serve_stdio`, `serve_http` or `http`"]
pub struct ToolServer {
    registries: Vec<Box<dyn ToolRegistry>>,
    identity: Implementation,
    instructions: Option<String>,
    permissions: Arc<Permissions>,
    hooks: Vec<Arc<dyn Hook>>,
    limits: Limits,
    values: Values,
    /// The sets of the registries when they were last merged, and what came of it.
    merged: Mutex<(Vec<ToolSet>, ToolSet)>,
    /// Calls that wait for a client to come back with an answer.
    parked: Expiring<Call>,
    /// Conversations of clients that have no session.
    conversations: Expiring<Conversation>,
    /// For clients with neither a session nor a key, who may all be one.
    common_queue: Arc<Queue>,
}

impl ToolServer {
    /// A server for these tools.
    pub fn new(tools: Vec<Box<dyn ErasedTool>>) -> Self {
        Self::from_registry(StaticRegistry::from_iter(tools))
    }

    /// A server for a registry's tools. Clients are told when they change.
    pub fn from_registry(registry: impl ToolRegistry) -> Self {
        let mut limits = Limits::default();
        // What fits its model is for the client to judge.
        limits.max_result_bytes = 4 << 20;
        Self {
            registries: vec![Box::new(registry)],
            identity: Implementation::new("traitclaw", env!("CARGO_PKG_VERSION")),
            instructions: None,
            permissions: Arc::default(),
            hooks: Vec::new(),
            limits,
            values: Values::default(),
            merged: Mutex::default(),
            parked: Expiring::new(call::PATIENCE),
            conversations: Expiring::new(http::IDLE),
            common_queue: Arc::default(),
        }
    }

    /// Serves another registry's tools too.
    pub fn registry(mut self, registry: impl ToolRegistry) -> Self {
        self.registries.push(Box::new(registry));
        self
    }

    /// The name and version that clients show.
    pub fn name(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { identity: Implementation::new(name, version), ..self }
    }

    /// Advice on using the tools, which a client may give to its model.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into()), ..self }
    }

    /// What runs without approval. Default: `WorkspaceWrite`.
    pub fn mode(mut self, mode: Permission) -> Self {
        Arc::make_mut(&mut self.permissions).mode = mode;
        self
    }

    /// The mode and the rules.
    pub fn permissions(self, permissions: impl Into<Arc<Permissions>>) -> Self {
        Self { permissions: permissions.into(), ..self }
    }

    /// Adds a hook, which sees every call and result.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Changes timeouts, caps and budgets. They start as an agent's, but that a result may have
    /// 4 MiB of text.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// Gives every call a typed value. [`HttpServer::authenticate`] gives each request its own.
    pub fn value<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.values.insert(value);
        self
    }

    /// Takes the permissions and limits of `gate`, such as an agent's, and adds its hooks and values.
    ///
    /// Approval is still asked of the client, and the cap on a result's text, which an agent sets
    /// for its own model, stays the server's.
    pub fn gated_like(mut self, gate: &Gate) -> Self {
        let max_result_bytes = self.limits.max_result_bytes;
        (self.permissions, self.limits) = (gate.permissions.clone(), gate.limits);
        self.limits.max_result_bytes = max_result_bytes;
        self.hooks.extend(gate.hooks.iter().cloned());
        self.values.extend(&gate.values);
        self
    }

    /// Serves the client that started this program, until it hangs up.
    ///
    /// Standard output then belongs to the protocol: print to standard error.
    pub async fn serve_stdio(self) -> Result<(), McpError> {
        let (input, output) = rmcp::transport::stdio_pipes();
        self.serve(input, output).await
    }

    /// Serves one client over any pair of streams, until it hangs up.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), McpError> {
        self.check().await?;
        match Session::new(Arc::new(self)).serve((input, output)).await {
            Ok(running) => drop(running.waiting().await.map_err(std::io::Error::other)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(std::io::Error::other(error).into()),
        }
        Ok(())
    }

    /// Serves streamable HTTP at `/mcp` on a loopback address, to programs of the same user. It
    /// prints its [URL](BoundServer::url) to standard error. [`http`](Self::http) has more options.
    pub async fn serve_http(self, address: impl tokio::net::ToSocketAddrs) -> Result<(), McpError> {
        let bound = self.http().bind(address).await?;
        drop(writeln!(std::io::stderr(), "Serving MCP at {}", bound.url()));
        bound.serve().await
    }

    /// Sets up serving over streamable HTTP, alone or as part of an axum app.
    pub fn http(self) -> HttpServer {
        HttpServer::new(self)
    }

    async fn check(&self) -> Result<(), RegistryError> {
        self.current_tools().await.check()
    }

    async fn current_tools(&self) -> ToolSet {
        for registry in &self.registries {
            if let Some(refresh) = registry.refresh() {
                refresh.await;
            }
        }
        self.tools()
    }

    fn tools(&self) -> ToolSet {
        if let [only] = &self.registries[..] {
            return only.tools();
        }
        let sets: Vec<_> = self.registries.iter().map(|registry| registry.tools()).collect();
        let mut merged = lock(&self.merged);
        if merged.0.len() != sets.len() || !merged.0.iter().zip(&sets).all(|(a, b)| a.is_same(b)) {
            *merged = (sets.clone(), ToolSet::merge(&sets));
        }
        merged.1.clone()
    }
}

impl fmt::Debug for ToolServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ToolServer").field(&self.tools()).finish()
    }
}
