//! A server's tool as one of ours.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{CallToolRequest, CallToolRequestParams, JsonObject, ServerResult, Tool};
use serde_json::json;
use traitclaw_core::{
    Access, ArgumentError, Content, ErasedTool, Permission, PreparedCall, ToolContext,
    ToolDefinition, ToolError, ToolOutput, ToolPolicy, schema,
};

use super::connection::Connection;
use super::content;
use super::request::Repeat;
use crate::McpError;

pub(super) struct RemoteTool {
    pub(super) connection: Arc<Connection>,
    pub(super) name: String,
    pub(super) listed: Tool,
}

impl RemoteTool {
    fn policy(&self) -> ToolPolicy {
        let options = &self.connection.options;
        let mut policy = match self.listed.annotations.as_ref().filter(|_| options.trusted) {
            Some(hints) if hints.read_only_hint == Some(true) => ToolPolicy::new().read_only(),
            Some(hints) if hints.is_idempotent() => ToolPolicy::new().idempotent(),
            _ => ToolPolicy::new(),
        };
        policy.timeout = options.timeout;
        policy
    }

    async fn call(&self, arguments: JsonObject, cx: ToolContext) -> Result<ToolOutput, ToolError> {
        let params = CallToolRequestParams::new(self.listed.name.clone()).with_arguments(arguments);
        let repeat = if self.policy().idempotent { Repeat::Harmless } else { Repeat::Never };
        let answer =
            self.connection.request(CallToolRequest::new(params).into(), repeat, Some(&cx));
        match answer.await {
            Ok(ServerResult::CallToolResult(result)) => {
                self.connection.staleness.answered();
                let failed = result.is_error == Some(true);
                let content = content::from_result(result);
                if !failed {
                    return Ok(ToolOutput(content));
                }
                Err(match Content::join_text(&content) {
                    text if text.is_empty() => "The tool failed, and did not say why.".into(),
                    text => text.into_owned().into(),
                })
            }
            Ok(ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_)) => {
                Ok(ToolOutput::default())
            }
            Ok(_) => Err(self.connection.unexpected().into()),
            Err(error) => {
                if matches!(error, McpError::Request { .. }) {
                    // The tool may be gone, from a server that does not announce its changes.
                    self.connection.staleness.mark();
                }
                Err(error.into())
            }
        }
    }
}

impl ErasedTool for RemoteTool {
    fn definition(&self) -> ToolDefinition {
        let Tool { description, title, input_schema, .. } = &self.listed;
        let description = description.as_deref().or(title.as_deref()).unwrap_or_default();
        let schema = schema::to_text(&json!(input_schema));
        let mut definition = ToolDefinition::new(self.name.clone(), description.to_owned(), schema);
        definition.policy = self.policy();
        definition
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        let work = Box::pin(self.call(serde_json::from_str(arguments)?, cx.clone()));
        Ok(Box::new(RemoteCall { connection: &self.connection, work }))
    }
}

/// A call that goes to a server, and needs what that server's calls need.
pub(super) struct RemoteCall<'t> {
    pub(super) connection: &'t Connection,
    pub(super) work: BoxFuture<'t, Result<ToolOutput, ToolError>>,
}

impl PreparedCall for RemoteCall<'_> {
    fn access(&self) -> Access {
        let options = &self.connection.options;
        let mut access = Access::default();
        access.permission = (!options.trusted).then_some(Permission::WorkspaceWrite);
        access.ask = options.ask.map(|why| format!("the MCP server `{}` {why}", options.name));
        access
    }

    fn run<'a>(self: Box<Self>) -> BoxFuture<'a, Result<ToolOutput, ToolError>>
    where
        Self: 'a,
    {
        self.work
    }
}
