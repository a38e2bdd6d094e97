//! Listing what a server offers.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ServerResult, Tool};
use traitclaw_core::ToolAccess;
use traitclaw_core::internal::lock;
use traitclaw_core::internal::text::closest;

use super::connection::Connection;
use super::resource::{RESOURCES, TEMPLATES};
use crate::{McpError, ResourceInfo};

/// The most pages of one list that are read.
const MOST_PAGES: usize = 1000;

#[derive(Default, PartialEq)]
pub(super) struct Listing {
    /// In the order of their names, whichever order the server has.
    pub(super) tools: Vec<Tool>,
    pub(super) has_resources: bool,
}

type Page<T> = Option<(Vec<T>, Option<String>)>;

/// One kind of list: how to ask for a page, and how to read it.
pub(super) struct List<T> {
    pub(super) ask: fn(PaginatedRequestParams) -> ClientRequest,
    pub(super) read: fn(ServerResult) -> Page<T>,
}

const TOOLS: List<Tool> = List {
    ask: |page| ListToolsRequest::with_param(page).into(),
    read: |result| match result {
        ServerResult::ListToolsResult(page) => Some((page.tools, page.next_cursor)),
        _ => None,
    },
};

impl Connection {
    /// Every page of a list. A cursor that has been seen before ends it.
    pub(super) async fn list<T: PartialEq>(&self, list: &List<T>) -> Result<Vec<T>, McpError> {
        let (mut all, mut cursor, mut seen) = (Vec::new(), None, HashSet::new());
        for _ in 0..MOST_PAGES {
            let (items, next) = self.page(list, cursor).await?;
            // A server that ignores the cursor sends the same page again.
            if !all.ends_with(&items) {
                all.extend(items);
            }
            cursor = next.filter(|next| seen.insert(next.clone()));
            if cursor.is_none() {
                return Ok(all);
            }
        }
        Err(self.failed(&format!("its list goes on past the limit of {MOST_PAGES} pages")))
    }

    async fn page<T>(
        &self,
        list: &List<T>,
        cursor: Option<String>,
    ) -> Result<(Vec<T>, Option<String>), McpError> {
        let request = (list.ask)(PaginatedRequestParams::default().with_cursor(cursor));
        (list.read)(self.query(request).await?).ok_or_else(|| self.unexpected())
    }

    /// Lists for a new registry, which must not take an earlier failure for an empty list.
    pub(super) async fn list_afresh(&self) -> Result<(), McpError> {
        self.staleness.answered();
        self.relist().await
    }

    /// Renews the listing if it is stale. A failure leaves the old one for now.
    pub(super) async fn relist(&self) -> Result<(), McpError> {
        let mut ever_listed = self.relisting.lock().await;
        if !self.staleness.is_stale() {
            return Ok(());
        }
        let renewing = async {
            let listing = self.fetch_listing(*ever_listed).await?;
            *ever_listed = true;
            let mut kept = lock(&self.listing);
            if **kept != listing {
                *kept = Arc::new(listing);
            }
            Ok(())
        };
        self.staleness.clear_by(renewing).await
    }

    async fn fetch_listing(&self, ever_listed: bool) -> Result<Listing, McpError> {
        let offered = self.link().await?.capabilities();
        let mut tools = match self.list(&TOOLS).await {
            // Some servers have tools without saying so, so all are asked.
            Err(McpError::Request { .. }) if offered.tools.is_none() => Vec::new(),
            tools => tools?,
        };
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        // Later on, a tool that is named may simply have gone.
        if !ever_listed {
            self.check_choices(&tools)?;
        }
        tools.retain(|tool| self.options.tools.iter().all(|choice| chooses(choice, &tool.name)));
        let has_resources = self.options.resources
            && offered.resources.is_some()
            && (self.has_any(&RESOURCES).await || self.has_any(&TEMPLATES).await);
        Ok(Listing { tools, has_resources })
    }

    /// A misspelt name must not leave a tool on that was meant to be off.
    fn check_choices(&self, tools: &[Tool]) -> Result<(), McpError> {
        let known = || tools.iter().map(|tool| &*tool.name);
        let chosen = self.options.tools.iter().flat_map(|choice| {
            let (ToolAccess::Only(names) | ToolAccess::Except(names)) = choice;
            names
        });
        for name in chosen {
            if !known().any(|tool| tool == name) {
                let hint = closest(name, known()).map(|meant| format!("; did you mean {meant:?}?"));
                let reason = format!("it has no tool named {name:?}{}", hint.unwrap_or_default());
                return Err(McpError::Config { server: self.name(), reason });
            }
        }
        Ok(())
    }

    async fn has_any(&self, list: &List<ResourceInfo>) -> bool {
        self.page(list, None).await.is_ok_and(|(items, _)| !items.is_empty())
    }
}

fn chooses(choice: &ToolAccess, tool: &str) -> bool {
    match choice {
        ToolAccess::Only(names) => names.iter().any(|name| name == tool),
        ToolAccess::Except(names) => !names.iter().any(|name| name == tool),
    }
}
