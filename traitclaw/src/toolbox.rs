use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::sync::watch;
use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::{RegistryError, ToolAccess, ToolRegistry, ToolSet};

use crate::lock;

/// Any mix of registries as one. It merges them again only when one has changed.
#[derive(Default)]
pub(crate) struct Toolbox {
    pub(crate) registries: Vec<Arc<dyn ToolRegistry>>,
    pub(crate) filters: Vec<ToolAccess>,
    pub(crate) overrides: Vec<(String, Override)>,
    merged: Mutex<Option<Merged>>,
}

/// A change to one tool, whichever registry holds it.
#[derive(Clone, Copy)]
pub(crate) enum Override {
    Enabled(bool),
    Timeout(Duration),
}

struct Merged {
    from: Vec<ToolSet>,
    tools: ToolSet,
}

impl Toolbox {
    /// Fails on a name that is taken, misspelt or ambiguous.
    pub(crate) fn check(&self) -> Result<(), RegistryError> {
        let all = ToolSet::merge(&self.sets());
        all.check()?;
        self.filters.iter().try_for_each(|filter| filter.check(&all))?;
        self.overrides
            .iter()
            .try_for_each(|(name, _)| resolve_tool_name(name, all.all_names()).map(drop))
    }

    pub(crate) fn sets(&self) -> Vec<ToolSet> {
        self.registries.iter().map(|registry| registry.tools()).collect()
    }

    fn merge(&self) -> Merged {
        let from = self.sets();
        let mut tools = ToolSet::merge(&from);
        if let Err(error) = tools.check() {
            tracing::warn!(%error, "a tool is left out");
        }
        for (name, change) in &self.overrides {
            let Ok(name) = resolve_tool_name(name, tools.all_names()).map(str::to_owned) else {
                continue;
            };
            tools = tools.map(|tool| match *change {
                _ if tool.name() != name => tool,
                Override::Enabled(enabled) => tool.with_enabled(enabled),
                Override::Timeout(timeout) => tool.with_timeout(timeout),
            });
        }
        let tools = self.filters.iter().fold(tools, |tools, filter| filter.select(&tools));
        Merged { from, tools }
    }
}

impl ToolRegistry for Toolbox {
    fn tools(&self) -> ToolSet {
        let mut merged = lock(&self.merged);
        merged.take_if(|merged| {
            self.registries.iter().zip(&merged.from).any(|(now, was)| !now.tools().is_same(was))
        });
        merged.get_or_insert_with(|| self.merge()).tools.clone()
    }

    fn refresh(&self) -> Option<BoxFuture<'_, ()>> {
        let work: Vec<_> =
            self.registries.iter().filter_map(|registry| registry.refresh()).collect();
        (!work.is_empty()).then(|| join_all(work).map(drop).boxed())
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        let mut sources: Vec<_> =
            self.registries.iter().filter_map(|registry| registry.changes()).collect();
        if sources.len() < 2 {
            return sources.pop();
        }
        let (runtime, (sender, merged)) =
            (tokio::runtime::Handle::try_current().ok()?, watch::channel(()));
        for mut source in sources {
            let sender = sender.clone();
            runtime.spawn(async move {
                loop {
                    tokio::select! {
                        () = sender.closed() => break,
                        Ok(()) = source.changed() => sender.send_replace(()),
                    }
                }
            });
        }
        Some(merged)
    }
}
