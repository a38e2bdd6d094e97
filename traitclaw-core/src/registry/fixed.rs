use std::sync::OnceLock;
use std::time::Duration;

use crate::{ErasedTool, RegisteredTool, RegistryError, ToolRegistry, ToolSet};

/// Tools that are fixed once built. Mistakes in names are reported by the agent's `build`.
#[derive(Debug, Clone, Default)]
pub struct StaticRegistry {
    tools: Vec<RegisteredTool>,
    problem: Option<RegistryError>,
    set: OnceLock<ToolSet>,
}

impl StaticRegistry {
    /// A registry with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: impl ErasedTool) -> Self {
        self.tools.push(RegisteredTool::new(tool));
        Self { set: OnceLock::new(), ..self }
    }

    /// Switches a tool that was added on or off.
    pub fn with_enabled(self, name: &str, enabled: bool) -> Self {
        self.change(name, |tool| tool.with_enabled(enabled))
    }

    /// Sets the timeout of a tool that was added.
    pub fn with_timeout(self, name: &str, timeout: Duration) -> Self {
        self.change(name, |tool| tool.with_timeout(timeout))
    }

    fn change(mut self, name: &str, change: impl FnOnce(RegisteredTool) -> RegisteredTool) -> Self {
        match self.tools.iter_mut().find(|tool| tool.name() == name) {
            Some(tool) => *tool = change(tool.clone()),
            None => {
                self.problem =
                    Some(RegistryError::unknown(name, self.tools.iter().map(RegisteredTool::name)))
            }
        }
        Self { set: OnceLock::new(), ..self }
    }
}

impl ToolRegistry for StaticRegistry {
    fn tools(&self) -> ToolSet {
        self.set
            .get_or_init(|| ToolSet::build(self.tools.iter().cloned(), self.problem.clone()))
            .clone()
    }
}

impl<T: ErasedTool> FromIterator<T> for StaticRegistry {
    fn from_iter<I: IntoIterator<Item = T>>(tools: I) -> Self {
        tools.into_iter().fold(Self::new(), Self::tool)
    }
}
