//! Running a user's code, which may panic.

use std::any::Any;
use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, TryFutureExt};

use crate::Refusal;

/// What `work` gives, or the message of its panic.
pub fn caught<F: Future>(work: F) -> impl Future<Output = Result<F::Output, String>> {
    AssertUnwindSafe(work).catch_unwind().map_err(message)
}

/// What `code` gives, or the message of its panic.
pub fn catch<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    std::panic::catch_unwind(AssertUnwindSafe(code)).map_err(message)
}

/// A hook's verdict. One that panics has refused, without its message: that may quote the very
/// thing that the hook keeps from the model.
pub async fn verdict(hook: impl Future<Output = Result<(), Refusal>>) -> Result<(), Refusal> {
    caught(hook).await.unwrap_or_else(|_| Err("the hook panicked".into()))
}

fn message(panic: Box<dyn Any + Send>) -> String {
    match panic.downcast::<String>() {
        Ok(text) => *text,
        Err(panic) => panic.downcast_ref().copied().unwrap_or("no message").into(),
    }
}
