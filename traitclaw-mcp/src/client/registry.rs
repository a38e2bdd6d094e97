use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all, try_join_all};
use tokio::sync::watch;
use traitclaw_core::internal::lock;
use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::schema::Dialect;
use traitclaw_core::{RegisteredTool, RegistryError, ToolRegistry, ToolSet};

use super::listing::Listing;
use super::names::Names;
use super::resource_tools::{self, resource_tools};
use super::tool::RemoteTool;
use crate::{McpError, McpServer};

/// The tools of one or more MCP servers, kept up to date as they change. A clone is a handle.
#[derive(Clone)]
pub struct McpToolRegistry(Arc<Shared>);

struct Shared {
    servers: Vec<McpServer>,
    naming: Naming,
    state: Mutex<State>,
    changed: Arc<watch::Sender<()>>,
}

#[derive(Clone, Copy)]
pub(super) enum Naming {
    /// `tool`
    Bare,
    /// `server__tool`, always: if only clashes got a prefix, adding a server would rename tools,
    /// and the rules that name them would stop applying.
    ByServer,
}

#[derive(Default)]
struct State {
    names: Names,
    enabled: HashMap<String, bool>,
    timeouts: HashMap<String, Duration>,
    /// The tools, and the listings that they were made from.
    made: Option<(ToolSet, Vec<Arc<Listing>>)>,
}

impl McpToolRegistry {
    /// One server's tools, under its own names for them where providers allow those.
    pub async fn from_server(server: McpServer) -> Result<Self, McpError> {
        server.0.list_afresh().await?;
        Ok(Self::new(vec![server], Naming::Bare, Vec::new()))
    }

    /// Several servers' tools, each named `server__tool`. Every server needs a
    /// [name](crate::McpServerBuilder::name) of its own.
    pub async fn from_servers(
        servers: impl IntoIterator<Item = McpServer>,
    ) -> Result<Self, McpError> {
        let mut servers: Vec<_> = servers.into_iter().collect();
        servers.sort_by(|a, b| a.name().cmp(b.name()));
        if let Some(twins) = servers.windows(2).find(|pair| pair[0].name() == pair[1].name()) {
            let reason = "another server has this name; give each its own with `.name(..)`".into();
            return Err(McpError::Config { server: twins[0].name().into(), reason });
        }
        try_join_all(servers.iter().map(|server| server.0.list_afresh())).await?;
        Ok(Self::new(servers, Naming::ByServer, Vec::new()))
    }

    /// `servers` have been listed, and are in the order of their names.
    pub(super) fn new(servers: Vec<McpServer>, naming: Naming, mut taken: Vec<String>) -> Self {
        let changed = Arc::default();
        for server in &servers {
            server.0.staleness.tell(&changed);
        }
        taken.extend(resource_tools::NAMES.map(String::from));
        let state = Mutex::new(State { names: Names::avoiding(taken), ..State::default() });
        Self(Arc::new(Shared { servers, naming, state, changed }))
    }

    /// The servers, in the order of their names, for their prompts and resources.
    pub fn servers(&self) -> &[McpServer] {
        &self.0.servers
    }

    /// Switches a tool on or off, by its name in this registry.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<(), RegistryError> {
        self.change(name, |state, name| state.enabled.insert(name, enabled))
    }

    /// Sets how long a tool's calls may take, by its name in this registry.
    pub fn set_timeout(&self, name: &str, timeout: Duration) -> Result<(), RegistryError> {
        self.change(name, |state, name| state.timeouts.insert(name, timeout))
    }

    /// [Closes](McpServer::close) every server.
    pub async fn close(&self) {
        join_all(self.0.servers.iter().map(McpServer::close)).await;
    }

    fn change<T>(
        &self,
        name: &str,
        change: impl FnOnce(&mut State, String) -> T,
    ) -> Result<(), RegistryError> {
        let name = resolve_tool_name(name, self.tools().all_names())?.to_owned();
        let mut state = lock(&self.0.state);
        change(&mut state, name);
        state.made = None;
        self.0.changed.send_replace(());
        Ok(())
    }

    fn make(&self, state: &mut State, listings: &[Arc<Listing>]) -> ToolSet {
        let Shared { servers, naming, .. } = &*self.0;
        let listed = || {
            let by_server = listings.iter().enumerate();
            by_server.flat_map(|(at, listing)| {
                listing.tools.iter().map(move |tool| ((at, tool.name.to_string()), tool))
            })
        };
        let wanted = listed().map(|(origin, tool)| {
            let name = match naming {
                Naming::Bare => tool.name.to_string(),
                Naming::ByServer => format!("{}__{}", servers[origin.0].name(), tool.name),
            };
            (origin, name)
        });
        state.names.give(wanted.collect());
        let remote = listed().filter_map(|(origin, tool)| {
            let (connection, name) = (servers[origin.0].0.clone(), state.names.of(&origin)?.into());
            let tool = RegisteredTool::new(RemoteTool { connection, name, listed: tool.clone() });
            // One schema that cannot be sent would fail every request to the model.
            let sendable = Dialect::Compatible.rewrite(tool.definition());
            sendable.inspect_err(|error| tracing::warn!(%error, "an MCP tool is left out")).ok()?;
            Some(tool)
        });
        let with_resources =
            servers.iter().zip(listings).filter(|(_, listing)| listing.has_resources);
        let all = remote
            .chain(resource_tools(with_resources.map(|(server, _)| server.clone()).collect()));
        all.map(|tool| {
            let enabled = state.enabled.get(tool.name()) != Some(&false);
            match state.timeouts.get(tool.name()) {
                Some(&timeout) => tool.with_timeout(timeout),
                None => tool,
            }
            .with_enabled(enabled)
        })
        .collect()
    }
}

impl ToolRegistry for McpToolRegistry {
    fn tools(&self) -> ToolSet {
        let mut state = lock(&self.0.state);
        let listings = self.0.servers.iter().map(|server| lock(&server.0.listing).clone());
        if let Some((tools, made_from)) = &state.made
            && listings.clone().zip(made_from).all(|(now, then)| Arc::ptr_eq(&now, then))
        {
            return tools.clone();
        }
        let listings: Vec<_> = listings.collect();
        let tools = self.make(&mut state, &listings);
        state.made = Some((tools.clone(), listings));
        tools
    }

    fn refresh(&self) -> Option<BoxFuture<'_, ()>> {
        let servers = &self.0.servers;
        servers.iter().any(|server| server.0.staleness.is_stale()).then(|| -> BoxFuture<'_, ()> {
            Box::pin(async {
                let outcomes = join_all(servers.iter().map(|server| server.0.relist())).await;
                for error in outcomes.into_iter().filter_map(Result::err) {
                    tracing::warn!(%error, "the tools of an MCP server could not be listed again");
                }
            })
        })
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.0.changed.subscribe())
    }
}

impl fmt::Debug for McpToolRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpToolRegistry").field(&self.0.servers).finish()
    }
}
