use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::{Access, ArgumentError, ToolContext, ToolDefinition, ToolError, ToolOutput};

/// The object-safe form that every tool becomes, and that registries store.
///
/// You rarely implement this: derive `Tool`, or implement [`Tool`](trait@crate::Tool) or
/// [`SchemaTool`](crate::SchemaTool).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    label = "not a tool",
    note = "put `#[derive(Tool)]` on the type, or implement `Tool` or `SchemaTool` for it",
    note = "a tool with `#[tool(state)]` fields is registered as `Name.with(state)`, and `#[tool_fn] fn get_time` as `GetTime`"
)]
pub trait ErasedTool: Send + Sync + 'static {
    /// What the model and the loop know of the tool. A registry asks once.
    fn definition(&self) -> ToolDefinition;

    /// Whether [`prepare`](Self::prepare) refuses all that the schema refuses.
    ///
    /// If so, it is given the model's text at once, and repair runs only when it fails. If not, it
    /// is only ever given arguments that fit the schema.
    fn decodes_strictly(&self) -> bool {
        false
    }

    /// Decodes one call's arguments. It has no effects: the call may yet be refused.
    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError>;
}

/// A call whose arguments are decoded, waiting for the gate's word.
pub trait PreparedCall: Send {
    /// What this call touches, for the permission rules.
    fn access(&self) -> Access {
        Access::default()
    }

    /// What the call would do, for the person who approves it.
    fn preview(&self) -> Option<String> {
        None
    }

    /// Runs the call.
    fn run<'a>(self: Box<Self>) -> BoxFuture<'a, Result<ToolOutput, ToolError>>
    where
        Self: 'a;
}

/// A future that has not been polled is a prepared call with nothing to declare.
impl<F: Future<Output = Result<ToolOutput, ToolError>> + Send> PreparedCall for F {
    fn run<'a>(self: Box<Self>) -> BoxFuture<'a, Result<ToolOutput, ToolError>>
    where
        Self: 'a,
    {
        Box::into_pin(self)
    }
}

macro_rules! forward_to_pointee {
    ($(impl[$($generics:tt)*] $pointer:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> ErasedTool for $pointer {
            fn definition(&self) -> ToolDefinition {
                (**self).definition()
            }

            fn decodes_strictly(&self) -> bool {
                (**self).decodes_strictly()
            }

            fn prepare(&self, arguments: &str, cx: &ToolContext) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
                (**self).prepare(arguments, cx)
            }
        }
    )*};
}

forward_to_pointee! {
    impl[] Box<dyn ErasedTool>;
    impl[] Box<dyn crate::Tool>;
    impl[T: crate::__private::Derived<S>, S: Send + Sync + 'static] Box<crate::DerivedTool<T, S>>;
    impl[T: ErasedTool + ?Sized] Arc<T>;
}
