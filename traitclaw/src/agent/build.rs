//! From a builder to an agent, with every check that can be made before a request.

use std::borrow::Cow;
use std::sync::Arc;

use traitclaw_core::{
    Conversation, ModelRequest, Permissions, RegistryError, Rule, ToolChoice, ToolRegistry,
    ToolSet, resolve_tool_name,
};

use super::Parts;
use crate::tool_search::{self, LocalSearch};
use crate::toolbox::Toolbox;
use crate::{Agent, AgentBuilder, BuildError};

impl AgentBuilder {
    /// Makes the agent. It connects to nothing and loads nothing yet.
    pub fn build(mut self) -> Result<Agent, BuildError> {
        if self.options.limits.max_cost.is_some() && self.options.prices.is_none() {
            return Err(BuildError::NoPrices);
        }
        let mut toolbox = Toolbox::default();
        toolbox
            .registries
            .extend(self.chosen_built_ins()?.map(|set| Arc::new(set) as Arc<dyn ToolRegistry>));
        toolbox.registries.push(Arc::new(self.own_tools.tools()));
        toolbox.registries.append(&mut self.registries);
        toolbox.filters.append(&mut self.filters);
        toolbox.overrides.append(&mut self.overrides);
        toolbox.check()?;
        let tools = toolbox.tools();
        if let ToolChoice::Tool(name) = &mut self.options.tool_choice {
            *name = resolve_tool_name(name, tools.names())?.into();
        }
        tool_search::resolve_names(&mut self.options.settings, &tools)?;

        let mut permissions = Permissions::default();
        permissions.mode = self.mode;
        permissions.allow = rules(&self.allow, &tools)?;
        permissions.ask = rules(&self.ask, &tools)?;
        permissions.deny = rules(&self.deny, &tools)?;

        let model = self.resolve_model()?;
        let mut request = ModelRequest::new(&[]);
        request.settings = Cow::Owned(self.options.settings.clone());
        request.tool_choice = self.options.tool_choice.clone();
        let search =
            LocalSearch::take_over(request.settings.to_mut(), model.info(), &request.tool_choice);
        request.tools = Cow::Owned(match search {
            Some(mut search) => search.offer(tools, &Conversation::new()),
            None => tools,
        });
        model.check(&request)?;

        let mut options = self.options;
        options.context_window = options.context_window.or(model.info().context_window);
        if let Some(window) = options.context_window {
            // As many bytes as the window has tokens: about a quarter of it.
            options.limits.max_result_bytes = options.limits.max_result_bytes.min(window as usize);
        }
        Ok(Agent(Arc::new(Parts {
            model,
            tools: Arc::new(toolbox),
            permissions: Arc::new(permissions),
            options,
        })))
    }

    #[cfg(feature = "tools")]
    fn chosen_built_ins(&self) -> Result<Option<ToolSet>, BuildError> {
        let Some(access) = &self.built_ins else { return Ok(None) };
        let workspace =
            self.workspace.clone().map_or_else(|| traitclaw_tools::Workspace::open("."), Ok)?;
        let all: ToolSet = traitclaw_tools::builtins(&workspace)
            .into_iter()
            .map(traitclaw_core::RegisteredTool::new)
            .collect();
        access.check(&all)?;
        Ok(Some(access.select(&all)))
    }

    #[cfg(not(feature = "tools"))]
    fn chosen_built_ins(&self) -> Result<Option<ToolSet>, BuildError> {
        match &self.built_ins {
            Some(access) if *access != traitclaw_core::ToolAccess::none() => {
                Err(BuildError::MissingFeature { what: "`.tools(..)`", feature: "tools" })
            }
            _ => Ok(None),
        }
    }
}

/// A rule may name a tool that comes later, but one that all but names a tool is a slip that would
/// leave that tool unguarded.
fn rules(texts: &[String], tools: &ToolSet) -> Result<Vec<Rule>, BuildError> {
    let parse = |text: &String| {
        let rule: Rule = text.parse()?;
        match resolve_tool_name(&rule.tool, tools.all_names()) {
            Err(error @ RegistryError::Unknown { .. })
                if tools
                    .all_names()
                    .any(|name| traitclaw_core::text::is_slip_for(&rule.tool, name)) =>
            {
                Err(error.into())
            }
            _ => Ok(rule),
        }
    };
    texts.iter().map(parse).collect()
}
