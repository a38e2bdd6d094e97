use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{RegistryError, ToolSet, resolve_tool_name};

/// A choice of tools by name. Case, underscores and the usual aliases are forgiven.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolAccess {
    /// These and no others.
    Only(Vec<String>),
    /// All but these.
    Except(Vec<String>),
}

impl ToolAccess {
    /// Every tool.
    pub fn all() -> Self {
        Self::Except(Vec::new())
    }

    /// No tool.
    pub fn none() -> Self {
        Self::Only(Vec::new())
    }

    /// These tools and no others.
    pub fn only(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Only(names.into_iter().map(Into::into).collect())
    }

    /// Every tool but these.
    pub fn except(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Except(names.into_iter().map(Into::into).collect())
    }

    /// Fails on the first name that is misspelt or ambiguous in `tools`.
    pub fn check(&self, tools: &ToolSet) -> Result<(), RegistryError> {
        self.names()
            .iter()
            .try_for_each(|name| resolve_tool_name(name, tools.all_names()).map(drop))
    }

    /// The chosen part of `tools`. A name that it lacks chooses nothing.
    pub fn select(&self, tools: &ToolSet) -> ToolSet {
        let keep_named = matches!(self, Self::Only(_));
        let mut named = HashSet::new();
        for name in self.names() {
            match resolve_tool_name(name, tools.all_names()) {
                Ok(name) => named.extend([name.to_owned()]),
                // In doubt, a tool is left out.
                Err(RegistryError::Ambiguous { candidates, .. }) if !keep_named => {
                    named.extend(candidates)
                }
                Err(_) => {}
            }
        }
        tools.filter(|tool| named.contains(tool.name()) == keep_named)
    }

    fn names(&self) -> &[String] {
        let (Self::Only(names) | Self::Except(names)) = self;
        names
    }
}
