//! From a builder to an agent, with every check that can be made before a request.

use std::borrow::Cow;
use std::sync::Arc;

use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::{Conversation, ModelRequest, ToolChoice, ToolRegistry};

use super::Parts;
use crate::tool_search::{self, LocalSearch};
use crate::{Agent, AgentBuilder, BuildError};

impl AgentBuilder {
    /// Makes the agent. It connects to nothing and loads nothing yet.
    pub fn build(mut self) -> Result<Agent, BuildError> {
        if self.options.limits.max_cost.is_some() && self.options.prices.is_none() {
            return Err(BuildError::NoPrices);
        }
        let toolbox = self.toolbox()?;
        let tools = toolbox.tools();
        if let ToolChoice::Tool(name) = &mut self.options.tool_choice {
            *name = resolve_tool_name(name, tools.names())?.into();
        }
        tool_search::resolve_names(&mut self.options.settings, &tools)?;

        let permissions = self.permissions(&toolbox)?;
        let tools = permissions.offered(tools);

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
            answers: Default::default(),
        })))
    }
}
