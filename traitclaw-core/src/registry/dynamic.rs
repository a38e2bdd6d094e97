use std::time::Duration;

use tokio::sync::watch;

use super::catalog::Catalog;
use crate::{ErasedTool, RegisteredTool, RegistryError, ToolRegistry, ToolSet};

/// Tools that come and go. A clone is a handle, and a change shows in a run's next request.
#[derive(Debug, Clone, Default)]
pub struct DynamicRegistry(Catalog);

impl DynamicRegistry {
    /// A registry with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool. If its name is taken, the first tool stays and this is an error.
    pub fn register(&self, tool: impl ErasedTool) -> Result<(), RegistryError> {
        let tool = RegisteredTool::new(tool);
        self.0.change(|listing| listing.add(tool, None))
    }

    /// Adds a tool, in the place of any other of its name.
    pub fn register_or_replace(&self, tool: impl ErasedTool) -> Result<(), RegistryError> {
        let tool = RegisteredTool::new(tool);
        self.0.change(|listing| listing.replace(tool, None))
    }

    /// Removes a tool, and says whether it was there. A call that has started runs to its end.
    pub fn deregister(&self, name: &str) -> bool {
        self.0
            .change(|listing| listing.tools.shift_remove(name).ok_or_else(|| listing.unknown(name)))
            .is_ok()
    }

    /// Switches a tool on or off.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<(), RegistryError> {
        self.0.change_tool(name, |tool| tool.with_enabled(enabled))
    }

    /// Sets how long a tool's calls may take.
    pub fn set_timeout(&self, name: &str, timeout: Duration) -> Result<(), RegistryError> {
        self.0.change_tool(name, |tool| tool.with_timeout(timeout))
    }
}

impl ToolRegistry for DynamicRegistry {
    fn tools(&self) -> ToolSet {
        self.0.tools()
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.0.changes())
    }
}
