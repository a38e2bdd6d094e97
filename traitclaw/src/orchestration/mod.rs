//! The agent's side of the orchestration tools, and the builder's options for them.

mod host;
mod schedule;
mod sub_agent;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

pub use schedule::OtherWorkspace;
pub use sub_agent::SubAgent;
use traitclaw_tools::LanguageServer;
use traitclaw_tools::internal::Orchestration;

use crate::{Agent, AgentBuilder, IntoModel};

/// An agent that has only a model and its settings. It is made at first use, so that a model that
/// no sub-agent uses needs no key.
type NamedModel =
    LazyLock<Result<Agent, String>, Box<dyn FnOnce() -> Result<Agent, String> + Send>>;

/// What an agent's orchestration tools can choose from.
#[derive(Clone, Default)]
pub(crate) struct Crew {
    /// Besides the usual types, or in their place.
    sub_agents: Vec<SubAgent>,
    models: BTreeMap<String, Arc<NamedModel>>,
    offer: Orchestration,
    /// Where its built-ins work, if it has any.
    pub(crate) workspace: Option<PathBuf>,
    /// Whether it has a tool that needs a host. If not, a run does nothing for them.
    pub(crate) is_hosting: bool,
}

impl Crew {
    fn sub_agents(&self) -> Vec<SubAgent> {
        let mut all = SubAgent::usual();
        for own in &self.sub_agents {
            all.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&own.name));
            all.push(own.clone());
        }
        all
    }

    /// The names in its sub-agents' lists of tools.
    pub(crate) fn listed_tools(&self) -> impl Iterator<Item = &String> {
        self.sub_agents.iter().flat_map(|sub_agent| sub_agent.tools.iter().flatten())
    }

    pub(crate) fn offer(&self) -> Orchestration {
        let mut offer = self.offer.clone();
        let types = self.sub_agents().into_iter();
        offer.sub_agents = types.map(|sub_agent| (sub_agent.name, sub_agent.description)).collect();
        offer.models = self.models.keys().cloned().collect();
        offer
    }
}

/// What the orchestration tools can choose from.
impl AgentBuilder {
    /// Adds a type of sub-agent for `Task` and `Team`, or replaces the one of its name.
    pub fn sub_agent(mut self, sub_agent: SubAgent) -> Self {
        self.crew().sub_agents.push(sub_agent);
        self
    }

    /// Names a model that a sub-agent may be given. `Task` can choose no other.
    pub fn sub_agent_model<Kind>(
        self,
        name: impl Into<String>,
        model: impl IntoModel<Kind>,
    ) -> Self {
        let builder = Agent::builder().model(model);
        self.lazy_model(name.into(), || builder.build().map_err(|error| error.to_string()))
    }

    pub(crate) fn lazy_model(
        mut self,
        name: String,
        make: impl FnOnce() -> Result<Agent, String> + Send + 'static,
    ) -> Self {
        self.crew().models.insert(name, Arc::new(LazyLock::new(Box::new(make))));
        self
    }

    /// Adds a folder of skills for `Skill`, besides the workspace's usual ones.
    pub fn skills(mut self, folder: impl Into<PathBuf>) -> Self {
        self.crew().offer.skill_folders.push(folder.into());
        self
    }

    /// Gives `Skill` these skills and no others, so that the agent does not look for any.
    pub fn found_skills(mut self, skills: traitclaw_tools::Skills) -> Self {
        self.crew().offer.skills = Some(Arc::new(skills));
        self
    }

    /// Names a language server that `LSP` may start.
    pub fn language_server(mut self, name: impl Into<String>, server: LanguageServer) -> Self {
        self.crew().offer.language_servers.insert(name.into(), server);
        self
    }

    pub(crate) fn crew(&mut self) -> &mut Crew {
        Arc::make_mut(&mut self.options.crew)
    }
}
