//! Starting only the MCP servers that are needed, and doing without the others.

use std::collections::BTreeMap;

use traitclaw_core::is_same_tool_name;
use traitclaw_mcp::{McpError, McpServers, McpToolRegistry, ServerConfig};

use super::{Config, ConfigError};

/// The tools that all servers share.
const RESOURCE_TOOLS: [&str; 2] = ["ListMcpResources", "ReadMcpResource"];

impl Config {
    /// Leaves out the MCP servers that none of `tools` can come from.
    #[doc(hidden)]
    pub fn keep_servers_for(&mut self, tools: &[String]) {
        let is_idle = |server: &String, _: &mut _| !tools.iter().any(|t| may_be_from(server, t));
        for (server, _) in Vec::from_iter(self.mcp.extract_if(.., is_idle)) {
            self.forget_tools_of(&server);
            for list in &mut self.tool_lists {
                list.retain(|tool| !went_with(&server, tool, &self.mcp));
            }
        }
    }

    /// Starts the MCP servers whose tools the lists of tools leave in, as `prepare` sets them up.
    ///
    /// It fails if a list names a tool of a server that does not start. Any other such server is
    /// left out of these settings, and its error comes beside the registry.
    pub async fn start_servers(
        &mut self,
        prepare: impl FnOnce(McpServers) -> McpServers,
    ) -> Result<(McpToolRegistry, Vec<McpError>), ConfigError> {
        for list in self.tool_lists.clone() {
            self.keep_servers_for(&list);
        }
        let (registry, mut failures) =
            prepare(McpServers::new(self.mcp.clone())).start_available().await;
        let is_absent =
            |name: &String, _: &mut _| !registry.servers().iter().any(|up| up.name() == name);
        let absent = Vec::from_iter(self.mcp.extract_if(.., is_absent));
        let is_listed = |server: &str| {
            self.tool_lists.iter().flatten().any(|tool| went_with(server, tool, &self.mcp))
        };
        // The failures are in the order of their servers.
        let mut failed = absent.iter().filter(|(_, server)| server.enabled);
        if let Some(at) = failed.position(|(name, _)| is_listed(name)) {
            registry.close().await;
            return Err(failures.swap_remove(at).into());
        }
        absent.iter().for_each(|(name, _)| self.forget_tools_of(name));
        Ok((registry, failures))
    }

    /// For a program, which has no one to warn of a missing server.
    pub(super) async fn with_every_server(&self) -> Result<(Self, McpToolRegistry), ConfigError> {
        let mut config = self.clone();
        let (registry, failures) = config.start_servers(|servers| servers).await?;
        let Some(failure) = failures.into_iter().next() else { return Ok((config, registry)) };
        registry.close().await;
        Err(failure.into())
    }

    /// Drops the settings for the tools of a server that has been left out. They have nothing to act
    /// on, and their names would pass for mistakes.
    fn forget_tools_of(&mut self, server: &str) {
        let stays = |tool: &str| !went_with(server, tool, &self.mcp);
        self.tools.retain(|tool, _| stays(tool));
        let rules = &mut self.permissions;
        for rules in [&mut rules.allow, &mut rules.ask, &mut rules.deny] {
            rules.retain(|rule| stays(&rule.tool));
        }
        for list in self.agents.values_mut().filter_map(|agent| agent.tools.as_mut()) {
            list.retain(|tool| stays(tool));
        }
    }
}

/// Whether `tool` is surely that of `server`, and can come from none of the servers that are `left`.
fn went_with(server: &str, tool: &str, left: &BTreeMap<String, ServerConfig>) -> bool {
    if is_resource_tool(tool) {
        return left.is_empty();
    }
    // A rule may also be written `mcp__server` or `mcp__server__tool`.
    let tool = spelt(tool);
    let names = [tool.strip_prefix("mcp__").map(|rest| format!("{rest}__")), Some(tool)];
    let has_prefix =
        |server: &str| names.iter().flatten().any(|name| name.starts_with(&(spelt(server) + "__")));
    has_prefix(server) && !left.keys().any(|other| has_prefix(other))
}

/// A name as it stands in a tool's, in any letter case.
fn spelt(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// A list forgives underscores, so this errs towards starting a server.
fn may_be_from(server: &str, tool: &str) -> bool {
    let [server, name] = [server, tool].map(|name| spelt(name).replace('_', ""));
    is_resource_tool(tool) || (name.len() > server.len() && name.starts_with(&server))
}

fn is_resource_tool(tool: &str) -> bool {
    RESOURCE_TOOLS.iter().any(|name| is_same_tool_name(name, tool))
}
