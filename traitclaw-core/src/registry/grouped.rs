use std::time::Duration;

use tokio::sync::watch;

use super::catalog::Catalog;
use crate::{ErasedTool, RegisteredTool, RegistryError, ToolRegistry, ToolSet};

/// Tools in named groups that are switched on and off together. A clone is a handle.
#[derive(Debug, Clone, Default)]
pub struct GroupedRegistry(Catalog);

impl GroupedRegistry {
    /// A registry with no groups.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds tools to a group, which starts switched on. A name that is taken is reported by the
    /// agent's `build`.
    pub fn group(self, name: impl Into<String>, tools: Vec<Box<dyn ErasedTool>>) -> Self {
        let tools: Vec<_> = tools.into_iter().map(RegisteredTool::new).collect();
        let _always_ok = self.0.change(|listing| {
            let entry = listing.groups.entry(name.into());
            let group = entry.index();
            entry.or_insert(true);
            for tool in tools {
                if let Err(problem) = listing.add(tool, Some(group)) {
                    listing.problem.get_or_insert(problem);
                }
            }
            Ok(())
        });
        self
    }

    /// Switches a group on.
    pub fn enable_group(&self, name: &str) -> Result<(), RegistryError> {
        self.switch_group(name, true)
    }

    /// Switches a group off: its tools are not offered and cannot be called.
    pub fn disable_group(&self, name: &str) -> Result<(), RegistryError> {
        self.switch_group(name, false)
    }

    /// Each group's name, and whether it is on.
    pub fn groups(&self) -> Vec<(String, bool)> {
        self.0.read(|listing| listing.groups.clone().into_iter().collect())
    }

    /// Switches one tool on or off. It is offered only while its group is on too.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<(), RegistryError> {
        self.0.change_tool(name, |tool| tool.with_enabled(enabled))
    }

    /// Sets how long a tool's calls may take.
    pub fn set_timeout(&self, name: &str, timeout: Duration) -> Result<(), RegistryError> {
        self.0.change_tool(name, |tool| tool.with_timeout(timeout))
    }

    fn switch_group(&self, name: &str, on: bool) -> Result<(), RegistryError> {
        self.0.change(|listing| match listing.groups.get_mut(name) {
            Some(switch) => {
                *switch = on;
                Ok(())
            }
            None => Err(RegistryError::unknown(name, listing.groups.keys().map(String::as_str))),
        })
    }
}

impl ToolRegistry for GroupedRegistry {
    fn tools(&self) -> ToolSet {
        self.0.tools()
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.0.changes())
    }
}
