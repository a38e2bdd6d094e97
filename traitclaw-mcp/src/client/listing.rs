//! What a server offers, and whether that is still current.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use rmcp::model::{
    ClientRequest, ListResourceTemplatesRequest, ListResourcesRequest, ListToolsRequest,
    PaginatedRequestParams, ServerResult, Tool,
};
use tokio::sync::watch;
use traitclaw_core::ToolAccess;
use traitclaw_core::internal::text::closest;

use super::connection::Connection;
use crate::{McpError, ResourceInfo, lock};

/// The most pages of one list that are read.
const MOST_PAGES: usize = 1000;

#[derive(Default, PartialEq)]
pub(super) struct Listing {
    /// In the order of their names, whichever order the server has.
    pub(super) tools: Vec<Tool>,
    pub(super) has_resources: bool,
}

/// Counts a server's changes, and how many of them the listing has seen.
#[derive(Default)]
pub(super) struct Staleness {
    changes: AtomicU64,
    listed: AtomicU64,
    /// Set while the latest listing is one that failed.
    missed: AtomicBool,
    ever_listed: AtomicBool,
    watchers: Mutex<Vec<Weak<watch::Sender<()>>>>,
}

impl Staleness {
    pub(super) fn mark(&self) {
        self.changes.fetch_add(1, SeqCst);
        for watcher in lock(&self.watchers).iter().filter_map(Weak::upgrade) {
            watcher.send_replace(());
        }
    }

    pub(super) fn is_stale(&self) -> bool {
        self.changes.load(SeqCst) != self.listed.load(SeqCst)
    }

    /// The server has answered a call, so a listing that failed is worth another try.
    pub(super) fn answered(&self) {
        if self.missed.swap(false, SeqCst) {
            self.mark();
        }
    }

    pub(super) fn tell(&self, watcher: &Arc<watch::Sender<()>>) {
        let mut watchers = lock(&self.watchers);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(watcher));
    }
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
        let _alone = self.relisting.lock().await;
        if !self.staleness.is_stale() {
            return Ok(());
        }
        let mut changes = self.staleness.changes.load(SeqCst);
        let fetched = self.fetch_listing().await;
        self.staleness.missed.store(fetched.is_err(), SeqCst);
        if fetched.is_err() {
            // Else a server that is down would hold up every request to the model.
            changes = self.staleness.changes.load(SeqCst);
        }
        let renewed = fetched.map(|listing| {
            self.staleness.ever_listed.store(true, SeqCst);
            let mut kept = lock(&self.listing);
            if **kept != listing {
                *kept = Arc::new(listing);
            }
        });
        self.staleness.listed.store(changes, SeqCst);
        renewed
    }

    async fn fetch_listing(&self) -> Result<Listing, McpError> {
        let offered = self.link().await?.capabilities();
        let mut tools = match self.list(&TOOLS).await {
            // Some servers have tools without saying so, so all are asked.
            Err(McpError::Request { .. }) if offered.tools.is_none() => Vec::new(),
            tools => tools?,
        };
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        self.check_choices(&tools)?;
        tools.retain(|tool| self.options.tools.iter().all(|choice| chooses(choice, &tool.name)));
        let has_resources = self.options.resources
            && offered.resources.is_some()
            && (self.has_any(&RESOURCES).await || self.has_any(&TEMPLATES).await);
        Ok(Listing { tools, has_resources })
    }

    /// A misspelt name must not leave a tool on that was meant to be off.
    fn check_choices(&self, tools: &[Tool]) -> Result<(), McpError> {
        // Later on, a tool that is named may simply have gone.
        if self.staleness.ever_listed.load(SeqCst) {
            return Ok(());
        }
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
