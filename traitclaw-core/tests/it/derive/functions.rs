//! `#[tool_fn]`.

use std::num::ParseIntError;
use std::path::Path;
use std::sync::{Arc, Barrier};

use serde_json::json;
use traitclaw_core::{ErasedTool, Tool, ToolContext, ToolError, tool_fn};

use super::{call, echo, refused};

/// Repeats a word.
#[tool_fn(read_only, timeout = 5)]
async fn repeat_word(
    /// What to repeat
    word: &str,
    #[serde(default)]
    #[schemars(range(max = 3))]
    times: usize,
) -> Result<String, ToolError> {
    Ok(word.repeat(times))
}

#[tokio::test]
async fn it_makes_the_same_tool_as_the_derive() {
    /// Repeats a word.
    #[derive(Debug, Tool)]
    #[tool(name = "repeat_word", read_only, timeout = 5)]
    #[allow(dead_code)]
    struct ByDerive {
        /// What to repeat
        word: String,
        #[serde(default)]
        #[schemars(range(max = 3))]
        times: usize,
    }
    echo!(ByDerive);
    assert_eq!(RepeatWord.definition(), ByDerive.definition());
    assert_eq!(call(RepeatWord, json!({"word": "a", "times": 2})).await.unwrap(), "aa");
    refused(RepeatWord, json!({"word": "a", "times": 4}), "times").await;
    assert_eq!(repeat_word("b", 1).await.unwrap(), "b");
}

#[tokio::test]
async fn any_error_under_any_alias_goes_to_the_model() {
    type Parsed = Result<u8, ParseIntError>;
    /// Parses.
    #[tool_fn(name = "parse-it")]
    fn parse(mut text: String) -> Parsed {
        text.retain(|c| c != ' ');
        text.parse()
    }
    assert_eq!(call(Parse, json!({"text": "1 2"})).await.unwrap(), "12");
    refused(Parse, json!({"text": "x"}), "invalid digit").await;
}

#[tokio::test]
async fn references_state_context_and_cfg() {
    /// Joins.
    #[tool_fn]
    async fn join(
        parts: &[String],
        r#in: &Path,
        #[cfg(any())] absent: NoSuchType,
        #[tool(state)] glue: &str,
        cx: &ToolContext,
    ) -> String {
        format!("{} {} {}", cx.call().name, r#in.display(), parts.join(glue))
    }
    let answer = call(Join.with("+".into()), json!({"parts": ["a", "b"], "in": "p"})).await;
    assert_eq!(answer.unwrap(), "join p a+b");
}

#[tokio::test]
async fn a_blocking_function_leaves_the_runtime_free() {
    /// Returns only once a second call is running.
    #[tool_fn]
    fn meet(#[tool(state)] barrier: Arc<Barrier>) {
        barrier.wait();
    }
    let tool = Meet.with(Arc::new(Barrier::new(2)));
    let (first, second) = tokio::join!(call(tool.clone(), json!({})), call(tool, json!({})));
    assert!(first.is_ok() && second.is_ok());
}

#[tokio::test]
async fn a_panic_in_a_blocking_function_is_an_error_result() {
    /// Panics.
    #[tool_fn]
    fn explode() -> u8 {
        panic!("boom")
    }
    refused(Explode, json!({}), "boom").await;
}
