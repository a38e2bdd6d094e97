//! Which of a client's calls run together.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};
use traitclaw_mcp::{McpServer, ToolServer};

use crate::http::post;
use crate::support::{ERAS, call, client_of, listen, registry, tools};

/// Count up, in a way that loses counts if calls overlap
#[derive(Tool)]
struct Bump {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Bump {
    type Output = ();

    async fn execute(&self) -> Result<(), ToolError> {
        let count = self.cx.value::<Arc<AtomicU32>>()?;
        let before = count.load(SeqCst);
        tokio::time::sleep(Duration::from_millis(20)).await;
        count.store(before + 1, SeqCst);
        Ok(())
    }
}

/// Wait until the other calls are running too
#[derive(Tool)]
#[tool(concurrent, timeout = 30)]
struct Meet {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Meet {
    type Output = ();

    async fn execute(&self) -> Result<(), ToolError> {
        self.cx.value::<Barrier>()?.wait().await;
        Ok(())
    }
}

#[tokio::test]
async fn only_concurrent_calls_overlap() {
    for era in ERAS {
        let count = Arc::new(AtomicU32::new(0));
        let server = ToolServer::new(vec![Box::new(Bump), Box::new(Meet)]);
        let server = server.value(count.clone()).value(Barrier::new(5));
        let tools = registry(client_of(server, era).await.connect()).await;
        for name in ["bump", "meet"] {
            let results = join_all((0..5).map(|_| call(&tools, name, json!({})))).await;
            assert!(results.iter().all(|result| !result.is_error()), "{results:?}");
        }
        assert_eq!(count.load(SeqCst), 5, "{era:?}");
    }
}

#[tokio::test]
async fn a_question_that_is_never_answered_holds_no_one_back() {
    let url = listen(tools::server().http()).await;
    let asked = post(&url, "tools/call", json!({"name": "greet"})).send().await.unwrap();
    assert_eq!(asked.json::<Value>().await.unwrap()["result"]["resultType"], "input_required");
    let tools = registry(McpServer::url(url).timeout(Duration::from_secs(30)).connect()).await;
    assert_eq!(call(&tools, "count", json!({})).await.text(), "1");
}
