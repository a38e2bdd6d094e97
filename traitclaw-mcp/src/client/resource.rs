//! A server's resources: files, records and documents, each under a URI.

use rmcp::model::{
    ListResourceTemplatesRequest, ListResourcesRequest, ReadResourceRequest,
    ReadResourceRequestParams, ServerResult,
};
use serde::Serialize;
use traitclaw_core::{Content, ToolContext};

use super::content;
use super::listing::List;
use super::request::Repeat;
use crate::{McpError, McpServer};

/// A resource that a server offers.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceInfo {
    /// What to pass to [`McpServer::read_resource`].
    pub uri: String,
    /// Its name.
    pub name: String,
    /// What it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Its media type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// Whether the URI has `{parts}` to fill in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_template: bool,
}

pub(super) const RESOURCES: List<ResourceInfo> = List {
    ask: |page| ListResourcesRequest::with_param(page).into(),
    read: |result| {
        let ServerResult::ListResourcesResult(page) = result else { return None };
        let resources = page.resources.into_iter().map(|resource| ResourceInfo {
            uri: resource.uri,
            name: resource.name,
            description: resource.description,
            media_type: resource.mime_type,
            is_template: false,
        });
        Some((resources.collect(), page.next_cursor))
    },
};

pub(super) const TEMPLATES: List<ResourceInfo> = List {
    ask: |page| ListResourceTemplatesRequest::with_param(page).into(),
    read: |result| {
        let ServerResult::ListResourceTemplatesResult(page) = result else { return None };
        let templates = page.resource_templates.into_iter().map(|template| ResourceInfo {
            uri: template.uri_template,
            name: template.name,
            description: template.description,
            media_type: template.mime_type,
            is_template: true,
        });
        Some((templates.collect(), page.next_cursor))
    },
};

impl McpServer {
    /// Its resources, then its templates for more.
    pub async fn resources(&self) -> Result<Vec<ResourceInfo>, McpError> {
        if self.0.link().await?.capabilities().resources.is_none() {
            return Ok(Vec::new());
        }
        let mut resources = self.0.list(&RESOURCES).await?;
        match self.0.list(&TEMPLATES).await {
            // Many servers that have no templates do not know the request.
            Err(McpError::Request { .. }) => {}
            templates => resources.extend(templates?),
        }
        Ok(resources)
    }

    /// What a resource holds.
    pub async fn read_resource(&self, uri: &str) -> Result<Vec<Content>, McpError> {
        self.read(uri, None).await
    }

    pub(super) async fn read(
        &self,
        uri: &str,
        cx: Option<&ToolContext>,
    ) -> Result<Vec<Content>, McpError> {
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
        match self.0.request(request.into(), Repeat::Harmless, cx).await? {
            ServerResult::ReadResourceResult(read) => {
                Ok(read.contents.into_iter().map(content::from_resource).collect())
            }
            _ => Err(self.0.unexpected()),
        }
    }
}
