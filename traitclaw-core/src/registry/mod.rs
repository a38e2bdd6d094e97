mod access;
mod catalog;
mod dynamic;
mod fixed;
mod grouped;
mod name;
mod registered;
mod set;

use std::sync::Arc;
use std::time::Duration;

pub use access::*;
use async_trait::async_trait;
pub use dynamic::*;
pub use fixed::*;
use futures_util::future::BoxFuture;
pub use grouped::*;
pub use name::*;
pub use registered::*;
pub use set::*;
use tokio::sync::watch;

use crate::{ToolCall, ToolContext, ToolDefinition, ToolResult};

/// A source of tools for an agent. Only [`tools`](Self::tools) must be implemented.
#[async_trait] // Put `#[async_trait]` on your `impl`.
pub trait ToolRegistry: Send + Sync + 'static {
    /// The tools as they are now. Asked before every model request, so return a clone of the same
    /// set for as long as nothing has changed.
    fn tools(&self) -> ToolSet;

    /// Work that must finish before [`tools`](Self::tools) is current, if there is any.
    fn refresh(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }

    /// Signals each change, if the tools can change.
    fn changes(&self) -> Option<watch::Receiver<()>> {
        None
    }

    /// The definitions of the enabled tools, in a stable order.
    fn definitions(&self) -> Vec<ToolDefinition> {
        self.tools().definitions().cloned().collect()
    }

    /// The definitions of those of `names` that are enabled, in that order.
    fn definitions_of(&self, names: &[&str]) -> Vec<ToolDefinition> {
        let tools = self.tools();
        names.iter().filter_map(|name| Some(tools.get(name)?.definition().clone())).collect()
    }

    /// The tool of this name, enabled or not.
    fn get(&self, name: &str) -> Option<RegisteredTool> {
        self.tools().get_any(name).cloned()
    }

    /// Whether there is a tool of this name, enabled or not.
    fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Whether the tool is offered to the model and can be called.
    fn is_enabled(&self, name: &str) -> bool {
        self.tools().get(name).is_some()
    }

    /// The tool's own timeout.
    fn timeout(&self, name: &str) -> Option<Duration> {
        self.get(name)?.timeout()
    }

    /// Runs one call through the gate of `cx`. A call that would have to wait is an error result.
    async fn execute(
        &self,
        name: &str,
        arguments: serde_json::Value,
        cx: &ToolContext,
    ) -> ToolResult {
        if let Some(refresh) = self.refresh() {
            refresh.await;
        }
        let call = ToolCall::new(uuid::Uuid::new_v4().to_string(), name, arguments.to_string());
        cx.gate().call_now(&self.tools(), call).await
    }
}

macro_rules! forward_to_pointee {
    ($($pointer:ident),*) => {$(
        impl<R: ToolRegistry + ?Sized> ToolRegistry for $pointer<R> {
            fn tools(&self) -> ToolSet {
                (**self).tools()
            }

            fn refresh(&self) -> Option<BoxFuture<'_, ()>> {
                (**self).refresh()
            }

            fn changes(&self) -> Option<watch::Receiver<()>> {
                (**self).changes()
            }
        }
    )*};
}

forward_to_pointee!(Arc, Box);

/// Why a tool could not be registered or found.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// The name is taken.
    #[error(
        "two tools are named `{0}`; rename one, or use `register_or_replace` to replace the first"
    )]
    Duplicate(String),
    /// A provider would refuse the name.
    #[error("{0:?} cannot be a tool's name; use 1 to 64 letters, digits, `_` or `-`")]
    IllegalName(String),
    /// No tool or group has the name.
    #[error("nothing is named `{name}`; {}", hint(suggestion.as_deref(), known))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The name that was probably meant.
        suggestion: Option<String>,
        /// The names that exist.
        known: Vec<String>,
    },
    /// The name fits several tools once case and underscores are forgiven.
    #[error("`{name}` could mean {}; write the name exactly", candidates.join(" or "))]
    Ambiguous {
        /// The name that was asked for.
        name: String,
        /// The tools that it fits.
        candidates: Vec<String>,
    },
}

impl RegistryError {
    pub(crate) fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let known: Vec<String> = known.map(Into::into).collect();
        let suggestion =
            crate::text::closest(name, known.iter().map(String::as_str)).map(Into::into);
        Self::Unknown { name: crate::text::head(name, 128).into(), suggestion, known }
    }
}

fn hint(suggestion: Option<&str>, known: &[String]) -> String {
    const MOST_LISTED: usize = 50;
    let names = match known.split_at(known.len().min(MOST_LISTED)) {
        ([], _) => "there are none to choose from".into(),
        (all, []) => format!("choose from: {}", all.join(", ")),
        (some, rest) => format!("choose from: {} and {} more", some.join(", "), rest.len()),
    };
    match suggestion {
        Some(name) => format!("did you mean `{name}`? Else {names}"),
        None => names,
    }
}
