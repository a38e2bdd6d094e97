use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use tokio::sync::watch;

use crate::{RegisteredTool, RegistryError, ToolSet, is_legal_tool_name, lock};

/// The state behind a registry that can change, shared by its clones.
#[derive(Debug, Clone, Default)]
pub(super) struct Catalog(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    // The set is made when first asked for, so that many changes in a row cost one.
    state: Mutex<(Listing, Option<ToolSet>)>,
    changed: watch::Sender<()>,
}

#[derive(Debug, Default)]
pub(super) struct Listing {
    /// Each tool with the index of its group, if it has one.
    pub(super) tools: IndexMap<String, (RegisteredTool, Option<usize>)>,
    /// Whether each group is on.
    pub(super) groups: IndexMap<String, bool>,
    pub(super) problem: Option<RegistryError>,
}

impl Catalog {
    pub(super) fn read<T>(&self, read: impl FnOnce(&Listing) -> T) -> T {
        read(&lock(&self.0.state).0)
    }

    pub(super) fn change<T>(
        &self,
        change: impl FnOnce(&mut Listing) -> Result<T, RegistryError>,
    ) -> Result<T, RegistryError> {
        let mut state = lock(&self.0.state);
        let done = change(&mut state.0)?;
        state.1 = None;
        self.0.changed.send_replace(());
        Ok(done)
    }

    pub(super) fn change_tool(
        &self,
        name: &str,
        change: impl FnOnce(RegisteredTool) -> RegisteredTool,
    ) -> Result<(), RegistryError> {
        self.change(|listing| {
            let Some((tool, _)) = listing.tools.get_mut(name) else {
                return Err(listing.unknown(name));
            };
            *tool = change(tool.clone());
            Ok(())
        })
    }

    pub(super) fn tools(&self) -> ToolSet {
        let (listing, set) = &mut *lock(&self.0.state);
        let make = || {
            let tools = listing.tools.values().map(|(tool, group)| {
                let enabled = tool.is_enabled() && group.is_none_or(|group| listing.groups[group]);
                tool.clone().with_enabled(enabled)
            });
            ToolSet::build(tools, listing.problem.clone())
        };
        set.get_or_insert_with(make).clone()
    }

    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.0.changed.subscribe()
    }
}

impl Listing {
    pub(super) fn add(
        &mut self,
        tool: RegisteredTool,
        group: Option<usize>,
    ) -> Result<(), RegistryError> {
        if self.tools.contains_key(tool.name()) {
            return Err(RegistryError::Duplicate(tool.name().into()));
        }
        self.replace(tool, group)
    }

    pub(super) fn replace(
        &mut self,
        tool: RegisteredTool,
        group: Option<usize>,
    ) -> Result<(), RegistryError> {
        if !is_legal_tool_name(tool.name()) {
            return Err(RegistryError::IllegalName(tool.name().into()));
        }
        self.tools.insert(tool.name().into(), (tool, group));
        Ok(())
    }

    pub(super) fn unknown(&self, name: &str) -> RegistryError {
        RegistryError::unknown(name, self.tools.keys().map(String::as_str))
    }
}
