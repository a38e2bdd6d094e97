//! Work that blocks, kept off the async threads.

use std::panic::resume_unwind;

use traitclaw_core::{ToolContext, ToolError};

/// Runs `work` on a thread that may block. Long work should stop once `cx` is cancelled.
pub(crate) async fn blocking<T: Send + 'static>(
    cx: &ToolContext,
    work: impl FnOnce(&ToolContext) -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let cx = cx.clone();
    match tokio::task::spawn_blocking(move || work(&cx)).await {
        Ok(result) => result,
        Err(error) => resume_unwind(error.try_into_panic()?),
    }
}

/// Runs a parser that recurses on outside input, on a stack that is deep enough for its limits.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, ToolError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work)?;
        thread.join().map_err(|_| "The input is malformed in a way that broke its parser.".into())
    })
}
