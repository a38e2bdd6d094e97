//! The one tool that every client offers, under many names.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::WORK;

/// What each tool says of itself.
pub const DESCRIPTION: &str = "Search the records and return those that match.";

pub(super) static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Text that needs some escaping, and ends in a mark that the mock counts.
pub(super) static RESULT: LazyLock<String> = LazyLock::new(|| {
    let line = "Record 17 of the ledger has a \"quoted\" name and a plain remark on it.\n";
    let mut text = line.repeat(WORK.result_bytes / line.len() + 1);
    text.truncate(WORK.result_bytes.saturating_sub("<END>".len()));
    text + "<END>"
});

/// The arguments, for a client that does not derive its tools.
#[derive(Debug, serde::Deserialize)]
pub struct Search {
    query: String,
    path: String,
    limit: u32,
    offset: u32,
    exact: bool,
}

impl Search {
    /// The JSON schema that deriving would give.
    pub fn schema() -> Value {
        let fields = [
            ("query", "string", "What to search for"),
            ("path", "string", "Where to search"),
            ("limit", "integer", "Most records to return"),
            ("offset", "integer", "Records to skip"),
            ("exact", "boolean", "Match exactly"),
        ];
        let properties = fields
            .map(|(name, kind, text)| (name.into(), json!({"type": kind, "description": text})));
        let required = fields.map(|(name, ..)| name);
        json!({"type": "object", "properties": Map::from_iter(properties), "required": required})
    }

    /// Calls [`search`].
    pub async fn run(self) -> String {
        search(&self.query, &self.path, self.limit, self.offset, self.exact).await
    }
}

/// Checks the arguments, counts the call, and takes the workload's time.
pub async fn search(query: &str, path: &str, limit: u32, offset: u32, exact: bool) -> String {
    let padding = query.strip_prefix("rust agents").map(str::len);
    assert_eq!(
        (padding, path, limit, offset, exact),
        (Some(WORK.argument_bytes), "/a/b", 10, 0, true)
    );
    let earlier = CALLS.fetch_add(1, Relaxed);
    if WORK.tool_ms > 0 {
        let share = if WORK.has("taper") { earlier % WORK.batch + 1 } else { 1 };
        tokio::time::sleep(Duration::from_millis((WORK.tool_ms / share) as u64)).await;
    }
    RESULT.clone()
}
