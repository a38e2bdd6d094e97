use traitclaw_core::internal::text::head;
use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::client::Web;

const DEFAULT_RESULTS: usize = 8;
const MAX_RESULTS: usize = 20;
const MAX_QUERY_BYTES: usize = 1000;
const MAX_SNIPPET_BYTES: usize = 600;

/// Search the web, and get titles, URLs and snippets. Read a result with WebFetch.
#[derive(Tool)]
#[tool(name = "WebSearch", read_only)]
pub(crate) struct WebSearch {
    /// What to search for
    query: String,
    /// How many results, at most 20; 8 if left out
    max_results: Option<usize>,
    #[tool(state)]
    web: Web,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for WebSearch {
    type Output = String;

    fn access(&self) -> Access {
        self.web.options.search.receiver().guard(Access::default(), &self.cx)
    }

    fn preview(&self) -> Option<String> {
        Some(self.query.clone())
    }

    async fn execute(&self) -> Result<String, ToolError> {
        self.web.options.search.receiver().remember(&self.cx)?;
        let query = self.query.trim();
        if query.is_empty() || query.len() > MAX_QUERY_BYTES {
            return Err(format!("`query` is blank, or longer than {MAX_QUERY_BYTES} bytes.").into());
        }
        let count = self.max_results.unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS);
        let client = self.web.trusting(&self.cx).await?;
        let hits = self.web.options.search.search(client, query, count, &self.cx).await?;
        let one_line = |text: &str| {
            head(text, MAX_SNIPPET_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let entries = (1..).zip(hits.iter().take(count)).map(|(number, hit)| {
            format!("{number}. {}\n{}\n{}", one_line(&hit.title), hit.url, one_line(&hit.snippet))
        });
        Ok(match entries.collect::<Vec<_>>().join("\n\n") {
            text if text.is_empty() => "No results found.".into(),
            text => text,
        })
    }
}
