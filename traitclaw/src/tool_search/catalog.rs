//! The deferred tools of one set, and the tool that searches them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use traitclaw_core::internal::text::head;
use traitclaw_core::{
    Conversation, FnTool, Permission, RegisteredTool, SearchMethod, ToolContext, ToolError,
    ToolPolicy, ToolSearchTool, ToolSet,
};

use super::index::{Index, common_words};

/// The search tool's name.
pub(crate) const TOOL: &str = "ToolSearch";
/// Where the conversation keeps the names of the tools found.
const FOUND: &str = "traitclaw.found_tools";

const MAX_RESULTS: usize = 5;
/// Past this the oldest make way: some providers take no more than 128 tools.
const MAX_FOUND: usize = 64;
const MAX_QUERY_CHARS: usize = 500;

pub(super) struct Catalog {
    deferred: ToolSet,
    /// What is offered before anything is found. Runs share it, and so its encoding.
    first: ToolSet,
}

impl Catalog {
    /// Made once for each set and choice of options.
    pub(super) fn of(all: &ToolSet, options: &ToolSearchTool) -> Arc<Self> {
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(options);
        all.memo().get_or_insert_with(key, || {
            let (deferred, mut first): (Vec<_>, Vec<_>) =
                all.iter().cloned().partition(|tool| options.defers(tool.name()));
            let deferred = ToolSet::from_iter(deferred);
            if !deferred.is_empty() {
                first.push(RegisteredTool::new(search_tool(deferred.clone(), options.method)));
            }
            Arc::new(Self { deferred, first: ToolSet::from_iter(first) })
        })
    }

    pub(super) fn offer(&self, found: &[String]) -> ToolSet {
        if found.is_empty() {
            return self.first.clone();
        }
        let found = found.iter().filter_map(|name| self.deferred.get(name));
        self.first.iter().chain(found).cloned().collect()
    }
}

pub(super) fn found(conversation: &Conversation) -> Vec<String> {
    conversation.load(FOUND).ok().flatten().unwrap_or_default()
}

fn search_tool(deferred: ToolSet, method: SearchMethod) -> FnTool {
    let description = format!(
        "Finds tools. {} more are hidden until you find them here, so search before you decide that \
         something cannot be done. Common words in their names: {}.",
        deferred.iter().count(),
        common_words(&deferred).join(", "),
    );
    let query = match method {
        SearchMethod::Bm25 => "A few words for what the tool does, or its name",
        SearchMethod::Regex => {
            "A regular expression for the tool's name or description, in any case"
        }
    };
    let query = json!({"type": "string", "description": query, "minLength": 1, "maxLength": MAX_QUERY_CHARS});
    let schema = json!({"type": "object", "properties": {"query": query}, "required": ["query"]});
    let index = LazyLock::new(move || Index::new(deferred));
    let search = move |arguments: Value, cx: ToolContext| {
        let query = arguments["query"].as_str().unwrap_or_default();
        let matches = match method {
            SearchMethod::Bm25 => Ok(index.rank(query, MAX_RESULTS)),
            SearchMethod::Regex => index.matching(query, MAX_RESULTS + 1),
        };
        std::future::ready(matches.and_then(|matches| reveal(&matches, cx.conversation())))
    };
    // Not concurrent, so that tools are added in the order of the calls.
    let policy = ToolPolicy::new().permission(Permission::ReadOnly).idempotent();
    FnTool::new(TOOL, description, schema, search).policy(policy)
}

fn reveal(matches: &[&RegisteredTool], conversation: &Conversation) -> Result<String, ToolError> {
    if matches.is_empty() {
        return Ok("No tool matches. Try other or fewer words.".into());
    }
    let (shown, more) = matches.split_at(matches.len().min(MAX_RESULTS));
    let (mut found, mut lines) = (found(conversation), vec!["You can now call:".to_owned()]);
    for tool in shown {
        if !found.iter().any(|name| name == tool.name()) {
            found.push(tool.name().into());
        }
        let summary = tool.definition().description.lines().next().unwrap_or_default();
        lines.push(format!("- {}: {}", tool.name(), head(summary, 200)));
    }
    if !more.is_empty() {
        lines.push("More tools match. Narrow the search to see others.".into());
    }
    let mut excess = 0..found.len().saturating_sub(MAX_FOUND);
    found.retain(|name| shown.iter().any(|tool| tool.name() == name) || excess.next().is_none());
    conversation.save(FOUND, &found)?;
    Ok(lines.join("\n"))
}
