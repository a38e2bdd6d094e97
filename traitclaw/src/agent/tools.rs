//! Putting an agent's tools together.

use std::sync::Arc;

use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::{RegistryError, ToolAccess, ToolRegistry, ToolSet};

use crate::toolbox::{Override, Toolbox};
use crate::{AgentBuilder, BuildError};

impl AgentBuilder {
    /// The built-ins that were asked for, then the agent's own tools, then its registries.
    pub(crate) fn toolbox(&mut self) -> Result<Toolbox, BuildError> {
        let mut toolbox = Toolbox::default();
        toolbox.registries.push(Arc::new(self.own_tools.tools()));
        toolbox.registries.extend_from_slice(&self.registries);
        let others = ToolSet::merge(&toolbox.sets());
        let is_new = |name: &&String| resolve_tool_name(name, others.all_names()).is_err();

        // Where the built-ins were not chosen, a list of tools or a switch asks for those it names.
        let listed = self
            .filters
            .iter()
            .flat_map(|filter| if let ToolAccess::Only(names) = filter { &names[..] } else { &[] });
        let switched_on =
            self.overrides.iter().filter(|(_, change)| matches!(change, Override::Enabled(true)));
        let named: Vec<_> =
            listed.chain(switched_on.map(|(name, _)| name)).filter(is_new).cloned().collect();
        #[cfg(feature = "tools")]
        let for_sub_agents =
            Vec::from_iter(self.options.crew.listed_tools().filter(is_new).cloned());
        #[cfg(not(feature = "tools"))]
        let for_sub_agents: [String; 0] = [];
        let needed = self.built_ins.is_some()
            || !for_sub_agents.is_empty()
            || !named.is_empty()
            || self.overrides.iter().any(|(name, _)| is_new(&name));
        let built_ins = if needed { self.all_built_ins()? } else { ToolSet::default() };
        self.built_ins.iter().try_for_each(|access| access.check(&built_ins))?;
        for name in for_sub_agents.iter().filter(|name| !self.options.later_tools.contains(name)) {
            let known = others.all_names().chain(built_ins.all_names());
            resolve_tool_name(name, known).map_err(|error| self.placed(error))?;
        }
        let chosen = self.built_ins.clone().unwrap_or(ToolAccess::Only(named)).select(&built_ins);
        #[cfg(feature = "tools")]
        if traitclaw_tools::internal::Orchestration::HOSTED.iter().any(|name| chosen.has(name)) {
            self.crew().is_hosting = true;
        }

        // A change to a built-in that the agent lacks is idle, and no mistake.
        let is_idle = |name: &String| {
            is_new(&name)
                && resolve_tool_name(name, built_ins.all_names())
                    .is_ok_and(|name| !chosen.has(name))
        };
        toolbox.overrides.extend(self.overrides.iter().filter(|(name, _)| !is_idle(name)).cloned());
        toolbox.filters.clone_from(&self.filters);
        toolbox.registries.insert(0, Arc::new(chosen));
        toolbox.check().map_err(|error| self.placed(error))?;
        Ok(toolbox)
    }

    /// Adds to an error the line of the config file that the name stands in.
    pub(super) fn placed(&self, error: RegistryError) -> BuildError {
        let (RegistryError::Unknown { name, .. } | RegistryError::Ambiguous { name, .. }) = &error
        else {
            return error.into();
        };
        match self.places.iter().find(|(written, _)| written == name) {
            Some((_, place)) => BuildError::InConfig { place: place.clone(), error },
            None => error.into(),
        }
    }

    #[cfg(feature = "tools")]
    pub(super) fn all_built_ins(&mut self) -> Result<ToolSet, BuildError> {
        let workspace = self.chosen_workspace()?;
        self.crew().workspace = Some(workspace.root().into());
        Ok(traitclaw_tools::builtins(&workspace)
            .into_iter()
            .chain(self.options.crew.offer().tools(&workspace))
            .map(traitclaw_core::RegisteredTool::new)
            .collect())
    }

    #[cfg(feature = "tools")]
    pub(crate) fn chosen_workspace(&self) -> Result<traitclaw_tools::Workspace, BuildError> {
        Ok(self.workspace.clone().map_or_else(|| traitclaw_tools::Workspace::open("."), Ok)?)
    }

    #[cfg(not(feature = "tools"))]
    pub(super) fn all_built_ins(&self) -> Result<ToolSet, BuildError> {
        match &self.built_ins {
            Some(access) if *access != ToolAccess::none() => {
                Err(BuildError::MissingFeature { what: "`.tools(..)`", feature: "tools" })
            }
            _ => Ok(ToolSet::default()),
        }
    }
}
