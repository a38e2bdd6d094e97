//! Tools that the provider runs itself.

use traitclaw_core::{WebFetchTool, WebSearchTool};

use crate::{AgentBuilder, Request};

/// Tools on the provider's side. Their calls do not pass the gate, so `build` fails if a deny or
/// ask rule names one. It also fails if the model lacks the tool or cannot honour one of its options.
impl AgentBuilder {
    /// Lets the provider fetch web pages for the model.
    pub fn web_fetch(self) -> Self {
        self.settings(|settings| _ = settings.web_fetch.get_or_insert_default())
    }

    /// Lets the provider fetch web pages, within these limits.
    pub fn web_fetch_with(self, tool: WebFetchTool) -> Self {
        self.settings(|settings| settings.web_fetch = Some(tool))
    }

    /// Lets the provider search the web for the model.
    pub fn web_search(self) -> Self {
        self.settings(|settings| _ = settings.web_search.get_or_insert_default())
    }

    /// Lets the provider search the web, with these options.
    pub fn web_search_with(self, tool: WebSearchTool) -> Self {
        self.settings(|settings| settings.web_search = Some(tool))
    }
}

impl Request {
    /// No filter reaches the provider's web tools, so a request that narrows its tools loses them.
    pub(crate) fn drop_web_tools(&mut self) {
        let settings = self.settings.as_deref().unwrap_or(&self.agent.0.options.settings);
        if settings.web_fetch.is_some() || settings.web_search.is_some() {
            let settings = self.own_settings();
            (settings.web_fetch, settings.web_search) = (None, None);
        }
    }
}
