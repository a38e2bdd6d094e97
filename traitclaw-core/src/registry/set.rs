use std::fmt;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;

use crate::{
    Memo, RegisteredTool, RegistryError, ToolDefinition, ToolRegistry, is_legal_tool_name,
};

/// Tools at one moment, in a fixed order. It never changes and is cheap to clone.
#[derive(Clone, Default)]
pub struct ToolSet(Arc<Shared>);

#[derive(Default)]
struct Shared {
    tools: IndexMap<String, RegisteredTool>,
    problem: Option<RegistryError>,
    memo: Memo,
}

impl ToolSet {
    /// The set with no tools.
    pub fn empty() -> &'static Self {
        static EMPTY: LazyLock<ToolSet> = LazyLock::new(ToolSet::default);
        &EMPTY
    }

    /// All the tools of `sets`, in order.
    pub fn merge(sets: &[ToolSet]) -> Self {
        match sets {
            [only] => only.clone(),
            _ => {
                let problem = sets.iter().find_map(|set| set.0.problem.clone());
                Self::build(sets.iter().flat_map(ToolSet::iter_all).cloned(), problem)
            }
        }
    }

    pub(crate) fn build(
        all: impl IntoIterator<Item = RegisteredTool>,
        mut problem: Option<RegistryError>,
    ) -> Self {
        let mut tools = IndexMap::new();
        for tool in all {
            let name = tool.name().to_owned();
            if !is_legal_tool_name(&name) {
                problem.get_or_insert(RegistryError::IllegalName(name));
            } else if tools.contains_key(&name) {
                problem.get_or_insert(RegistryError::Duplicate(name));
            } else {
                tools.insert(name, tool);
            }
        }
        Self(Arc::new(Shared { tools, problem, memo: Memo::default() }))
    }

    /// Fails if a tool was left out for its name: an illegal one, or one already taken.
    pub fn check(&self) -> Result<(), RegistryError> {
        self.0.problem.clone().map_or(Ok(()), Err)
    }

    /// The tools that `keep` chooses.
    pub fn filter(&self, mut keep: impl FnMut(&RegisteredTool) -> bool) -> Self {
        Self::build(self.iter_all().filter(|tool| keep(tool)).cloned(), self.0.problem.clone())
    }

    /// The same tools, each changed by `change`.
    pub fn map(&self, change: impl FnMut(RegisteredTool) -> RegisteredTool) -> Self {
        Self::build(self.iter_all().cloned().map(change), self.0.problem.clone())
    }

    /// The enabled tool of exactly this name.
    pub fn get(&self, name: &str) -> Option<&RegisteredTool> {
        self.get_any(name).filter(|tool| tool.is_enabled())
    }

    /// The enabled tools.
    pub fn iter(&self) -> impl Iterator<Item = &RegisteredTool> + Clone {
        self.iter_all().filter(|tool| tool.is_enabled())
    }

    /// The definitions of the enabled tools.
    pub fn definitions(&self) -> impl Iterator<Item = &ToolDefinition> + Clone {
        self.iter().map(RegisteredTool::definition)
    }

    /// The names of the enabled tools.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter().map(RegisteredTool::name)
    }

    /// The names of all the tools, enabled or not.
    pub fn all_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter_all().map(RegisteredTool::name)
    }

    /// Whether no tool is enabled.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Whether `other` is a clone of this very set.
    pub fn is_same(&self, other: &ToolSet) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Where a model keeps its encoding of these tools.
    pub fn memo(&self) -> &Memo {
        &self.0.memo
    }

    pub(crate) fn get_any(&self, name: &str) -> Option<&RegisteredTool> {
        self.0.tools.get(name)
    }

    fn iter_all(&self) -> impl Iterator<Item = &RegisteredTool> + Clone {
        self.0.tools.values()
    }
}

impl FromIterator<RegisteredTool> for ToolSet {
    fn from_iter<I: IntoIterator<Item = RegisteredTool>>(tools: I) -> Self {
        Self::build(tools, None)
    }
}

impl ToolRegistry for ToolSet {
    fn tools(&self) -> ToolSet {
        self.clone()
    }
}

impl fmt::Debug for ToolSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
