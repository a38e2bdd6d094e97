//! Tool search for every model: the provider's own where it has one, else the `ToolSearch` tool.

mod catalog;
mod index;

use std::sync::Arc;

use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::{
    Conversation, ModelInfo, ReadResult, RegistryError, Settings, ToolChoice, ToolSearchTool,
    ToolSet,
};

use self::catalog::Catalog;
pub(crate) use self::catalog::TOOL;
use crate::AgentBuilder;

impl AgentBuilder {
    /// Hides tools from the model until it finds them by searching.
    pub fn tool_search(self, search: ToolSearchTool) -> Self {
        self.settings(|settings| settings.tool_search = Some(search))
    }
}

/// Gives the tools that the search keeps or defers their exact names.
pub(crate) fn resolve_names(settings: &mut Settings, tools: &ToolSet) -> Result<(), RegistryError> {
    let Some(search) = &mut settings.tool_search else { return Ok(()) };
    for name in search.kept.iter_mut().chain(search.deferred.iter_mut().flatten()) {
        *name = resolve_tool_name(name, tools.all_names())?.into();
    }
    tools.get(TOOL).map_or(Ok(()), |_| Err(RegistryError::Duplicate(TOOL.into())))
}

/// The search of one run, on a model that has none of its own.
pub(crate) struct LocalSearch {
    options: ToolSearchTool,
    offered: Option<Offered>,
}

struct Offered {
    all: ToolSet,
    found: Vec<String>,
    tools: ToolSet,
}

impl LocalSearch {
    /// Takes the search out of `settings`, unless the model does it itself.
    pub(crate) fn take_over(
        settings: &mut Settings,
        model: &ModelInfo,
        choice: &ToolChoice,
    ) -> Option<Self> {
        // The model cannot be asked for a tool that it does not see.
        let kept = &mut settings.tool_search.as_mut()?.kept;
        kept.extend([ReadResult::NAME, crate::typed::TOOL].map(Into::into));
        if let ToolChoice::Tool(name) = choice {
            kept.push(name.clone());
        }
        let options = settings.tool_search.take_if(|_| !model.native_tool_search)?;
        Some(Self { options, offered: None })
    }

    /// Of `all`, the tools that are kept, then `ToolSearch`, then those found, oldest first.
    pub(crate) fn offer(&mut self, all: ToolSet, conversation: &Conversation) -> ToolSet {
        let found = catalog::found(conversation);
        self.offered.take_if(|offered| !offered.all.is_same(&all) || offered.found != found);
        let offer = || {
            let catalog: Arc<Catalog> = Catalog::of(&all, &self.options);
            Offered { tools: catalog.offer(&found), all, found }
        };
        self.offered.get_or_insert_with(offer).tools.clone()
    }
}
