//! `ListMcpResources` and `ReadMcpResource`, which serve all the servers of a registry.

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use traitclaw_core::{
    ArgumentError, ErasedTool, PreparedCall, RegisteredTool, ToolContext, ToolDefinition,
    ToolOutput, ToolPolicy,
};

use super::names::plain;
use super::tool::RemoteCall;
use crate::McpServer;

pub(super) const NAMES: [&str; 2] = ["ListMcpResources", "ReadMcpResource"];

/// The two tools, if any server has resources.
pub(super) fn resource_tools(servers: Vec<McpServer>) -> Vec<RegisteredTool> {
    if servers.is_empty() {
        return Vec::new();
    }
    let servers = Servers(servers);
    vec![RegisteredTool::new(List(servers.clone())), RegisteredTool::new(Read(servers))]
}

#[derive(Clone)]
struct Servers(Vec<McpServer>);

impl Servers {
    fn names(&self) -> Vec<&str> {
        self.0.iter().map(McpServer::name).collect()
    }

    fn schema(&self, description: &str) -> Value {
        json!({"type": "string", "enum": self.names(), "description": description})
    }

    fn find(&self, name: Option<&str>) -> Result<&McpServer, ArgumentError> {
        let found = match (name, &self.0[..]) {
            (None, [only]) => Some(only),
            (name, all) => all.iter().find(|server| Some(server.name()) == name),
        };
        found.ok_or_else(|| {
            ArgumentError::new(format!("`server` must be one of: {}", self.names().join(", ")))
        })
    }
}

/// A rule that denies all of a server's tools closes its resources too.
fn check_rules(server: &McpServer, cx: &ToolContext) -> Result<(), String> {
    let any_tool = format!("{}__", plain(server.name()));
    let mut rules = cx.gate().lineage().flat_map(|gate| &gate.permissions.deny);
    let denial = rules.find(|rule| rule.is_about(&any_tool));
    denial.map_or(Ok(()), |rule| Err(format!("The rule `{rule}` denies this server.")))
}

fn define(name: &'static str, description: &'static str, schema: Value) -> ToolDefinition {
    let mut definition = ToolDefinition::new(name, description, schema.to_string());
    definition.policy = ToolPolicy::new().read_only();
    definition
}

struct List(Servers);

impl ErasedTool for List {
    fn definition(&self) -> ToolDefinition {
        let server = self.0.schema("List only this server's resources");
        define(
            NAMES[0],
            "List the resources (files, records, documents) that the MCP servers offer. A template \
             is a URI with {parts} to fill in.",
            json!({"type": "object", "properties": {"server": server}}),
        )
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        #[derive(Deserialize)]
        struct Arguments {
            server: Option<String>,
        }
        let servers = match serde_json::from_str::<Arguments>(arguments)?.server {
            Some(name) => std::slice::from_ref(self.0.find(Some(&name))?),
            None => &self.0.0,
        };
        let servers: Vec<_> = servers.iter().filter(|s| check_rules(s, cx).is_ok()).collect();
        Ok(Box::new(async move {
            let lists = join_all(servers.iter().map(|server| server.resources())).await;
            let lists = servers.iter().zip(lists).map(|(server, list)| match list {
                Ok(resources) => json!({"server": server.name(), "resources": resources}),
                Err(error) => json!({"server": server.name(), "error": error.to_string()}),
            });
            ToolOutput::json(&lists.collect::<Vec<_>>())
        }))
    }
}

struct Read(Servers);

impl ErasedTool for Read {
    fn definition(&self) -> ToolDefinition {
        let required = if self.0.0.len() > 1 { json!(["server", "uri"]) } else { json!(["uri"]) };
        let properties = json!({
            "server": self.0.schema("The server that has the resource"),
            "uri": {"type": "string", "description": "The resource's URI"},
        });
        define(
            NAMES[1],
            "Read a resource of an MCP server by its URI.",
            json!({"type": "object", "properties": properties, "required": required}),
        )
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        #[derive(Deserialize)]
        struct Arguments {
            server: Option<String>,
            uri: String,
        }
        let (Arguments { server, uri }, cx) = (serde_json::from_str(arguments)?, cx.clone());
        let server = self.0.find(server.as_deref())?;
        let work = Box::pin(async move {
            check_rules(server, &cx)?;
            Ok(ToolOutput(server.read(&uri, Some(&cx)).await?))
        });
        Ok(Box::new(RemoteCall { connection: &server.0, work }))
    }
}
