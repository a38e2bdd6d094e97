//! Running the function under a `#[tool_fn]`.

use crate::{IntoToolOutput, PreparedCall, ToolError};

/// What a function returns: a `Result`, or a plain value.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "cannot be sent to a model",
    note = "return a `String` or any `Serialize` type, or a `Result` of one whose error is an `Error`"
)]
pub trait Returned<const RESULT: bool>: Send + 'static {
    /// The value on success.
    type Output: IntoToolOutput;

    /// The value, or why there is none.
    fn into_result(self) -> Result<Self::Output, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<T, E> Returned<true> for Result<T, E>
where
    T: IntoToolOutput + Send + 'static,
    E: Into<ToolError> + Send + 'static,
{
    type Output = T;

    fn into_result(self) -> Result<T, ToolError> {
        self.map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoToolOutput + Send + 'static> Returned<false> for T {
    type Output = T;

    fn into_result(self) -> Result<T, ToolError> {
        Ok(self)
    }
}

/// The value on success. It has no bounds, so that a bad return type is reported only once.
pub trait Unwrapped<const RESULT: bool> {
    /// The value.
    type Output;
}

impl<T, E> Unwrapped<true> for Result<T, E> {
    type Output = T;
}

impl<T> Unwrapped<false> for T {
    type Output = T;
}

/// A call to an async function.
pub fn call_async<R: Returned<RESULT>, const RESULT: bool>(
    call: impl Future<Output = R> + Send + 'static,
) -> Box<dyn PreparedCall> {
    Box::new(async move { call.await.into_result()?.into_tool_output() })
}

/// A call to a blocking function, on a thread where it holds up nothing else.
pub fn call_blocking<R: Returned<RESULT>, const RESULT: bool>(
    call: impl FnOnce() -> R + Send + 'static,
) -> Box<dyn PreparedCall> {
    Box::new(async move {
        let span = tracing::Span::current();
        match tokio::task::spawn_blocking(move || span.in_scope(call)).await {
            Ok(returned) => returned.into_result()?.into_tool_output(),
            // The gate reports a panic the same way on whichever thread it happened.
            Err(error) => std::panic::resume_unwind(error.try_into_panic()?),
        }
    })
}
