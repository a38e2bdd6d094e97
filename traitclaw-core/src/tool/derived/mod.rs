//! What `#[derive(Tool)]` and `#[tool_fn]` build on.

mod entries;
mod entry;
mod function;
mod supplied;

use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

pub(crate) use entries::Key;
pub use entries::{Entries, Others};
pub use entry::Entry;
pub use function::*;
use futures_util::future::BoxFuture;
pub use supplied::*;

use crate::schema::SchemaSource;
use crate::shape::{MakeSchema, Shape, Survey, check_outline, complete_schema, output_schema};
use crate::{
    Access, ArgumentError, ErasedTool, IntoToolOutput, PreparedCall, ToolContext, ToolDefinition,
    ToolError, ToolExecute, ToolOutput, ToolPolicy,
};

/// All that the compiler knows of a derived tool.
#[expect(missing_docs, reason = "the fields are those of `ToolDefinition`, or their sources")]
pub struct Spec {
    pub name: &'static str,
    pub description: &'static str,
    pub policy: ToolPolicy,
    pub schema: &'static str,
    pub shape: &'static Shape,
    pub survey: Survey,
    pub output_shape: Option<&'static Shape>,
    pub output_schema: Option<MakeSchema>,
}

impl Spec {
    /// Fails if a key that decoding passed over was meant for a field, so that repair runs.
    #[cold]
    fn check_ignored_keys(&self, arguments: &str, cx: &ToolContext) -> Result<(), ArgumentError> {
        if self.survey.needs_validation {
            // Repair has run already.
            return Ok(());
        }
        SchemaSource::Model(self.shape).parsed(cx.tool_memo())?.check_keys(arguments)
    }

    fn definition(&self) -> ToolDefinition {
        let mut definition = ToolDefinition::new(self.name, self.description.trim(), self.schema);
        if self.survey.foreign {
            definition.input_schema = complete_schema(self.shape).into();
        }
        definition.null_is_absent = !self.survey.null_matters;
        let output = output_schema(self.output_shape, self.output_schema);
        ToolDefinition { policy: self.policy, output_schema: output.map(Into::into), ..definition }
    }
}

/// A type that holds one call to a tool whose program supplies an `S`.
///
/// `S` is a parameter, not an associated type, so that a public tool may have private state.
pub trait Derived<S>: Runs {
    /// The tool.
    const SPEC: &'static Spec;

    /// Makes a call from its arguments. For `LISTEN`, see [`Entry::read`].
    fn decode<const LISTEN: bool>(
        arguments: Entry<'_>,
        state: &S,
        cx: &ToolContext,
    ) -> Result<Self, ArgumentError>;
}

/// A decoded call that can be run.
#[diagnostic::on_unimplemented(
    message = "the tool `{Self}` does not say what it does",
    label = "needs `impl ToolExecute`",
    note = "add `#[async_trait] impl ToolExecute for {Self}` with `type Output` and `async fn execute(&self)`"
)]
pub trait Runs: Sized + 'static {
    /// What it gives.
    type Output;

    /// The call, for the gate.
    fn into_call(self) -> Box<dyn PreparedCall>;
}

impl<T: ToolExecute> Runs for T {
    type Output = T::Output;

    fn into_call(self) -> Box<dyn PreparedCall> {
        Box::new(Call(self))
    }
}

struct Call<T>(T);

impl<T: ToolExecute> PreparedCall for Call<T> {
    fn access(&self) -> Access {
        self.0.access()
    }

    fn preview(&self) -> Option<String> {
        self.0.preview()
    }

    fn run<'a>(self: Box<Self>) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(async move { self.0.execute().await?.into_tool_output() })
    }
}

/// A derived tool, ready to register: what its bare name stands for, or what `with` returns.
pub struct DerivedTool<T, S = ()> {
    state: S,
    tool: PhantomData<fn() -> T>,
}

impl<T> DerivedTool<T> {
    #[doc(hidden)]
    pub const STATELESS: Self = Self { state: (), tool: PhantomData };
}

/// What the bare name of a tool with `#[tool(state)]` fields stands for. It is not yet a tool.
pub struct MissingState<T, S>(PhantomData<fn(S) -> T>);

impl<T, S> MissingState<T, S> {
    #[doc(hidden)]
    pub const NEW: Self = Self(PhantomData);

    /// Supplies the state: the field's value, or for several fields a tuple in their order.
    /// Each call gets a clone.
    pub const fn with(self, state: S) -> DerivedTool<T, S> {
        DerivedTool { state, tool: PhantomData }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Derived<S>, S: Send + Sync + 'static> ErasedTool for DerivedTool<T, S> {
    fn definition(&self) -> ToolDefinition {
        T::SPEC.definition()
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        prepare::<T, S>(arguments, &self.state, cx)
    }

    fn decodes_strictly(&self) -> bool {
        !T::SPEC.survey.needs_validation
    }
}

/// Decodes a call to `T`.
pub fn prepare<T: Derived<S>, S>(
    arguments: &str,
    state: &S,
    cx: &ToolContext,
) -> Result<Box<dyn PreparedCall>, ArgumentError> {
    let ignored = Cell::new(false);
    let entry = Entry::whole(arguments).watched(&ignored);
    let call = if const { T::SPEC.survey.untagged || T::SPEC.survey.foreign } {
        entry
            .without_loss(T::SPEC.shape, false, cx, &|entry| T::decode::<true>(entry, state, cx))?
    } else {
        T::decode::<false>(entry, state, cx)?
    };
    if T::SPEC.survey.nested {
        check_outline(T::SPEC.shape, arguments, &ignored)?;
    }
    if ignored.get() {
        T::SPEC.check_ignored_keys(arguments, cx)?;
    }
    Ok(call.into_call())
}

/// Makes a unit struct a tool: its name already is a value, so no constant can take it.
#[doc(hidden)]
#[macro_export]
macro_rules! __unit_tool {
    ($tool:ty: $($form:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl $crate::ErasedTool for $form {
            #[inline]
            fn definition(&self) -> $crate::ToolDefinition {
                $crate::ErasedTool::definition(&$crate::DerivedTool::<$tool>::STATELESS)
            }

            #[inline]
            fn prepare(
                &self,
                arguments: &::core::primitive::str,
                cx: &$crate::ToolContext,
            ) -> ::core::result::Result<::std::boxed::Box<dyn $crate::PreparedCall + '_>, $crate::ArgumentError> {
                $crate::__private::prepare::<$tool, ()>(arguments, &(), cx)
            }

            #[inline]
            fn decodes_strictly(&self) -> bool {
                true
            }
        }
    )*};
}

/// Stands in for a tool whose derive failed, so that its uses add no errors.
pub struct Broken;

impl Broken {
    /// Takes any state.
    pub fn with<S>(self, _: S) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl ErasedTool for Broken {
    fn definition(&self) -> ToolDefinition {
        unreachable!("only named beside a compile error")
    }

    fn prepare(
        &self,
        _: &str,
        _: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        unreachable!("only named beside a compile error")
    }
}

impl<T, S: Clone> Clone for DerivedTool<T, S> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), tool: PhantomData }
    }
}

impl<T, S: Copy> Copy for DerivedTool<T, S> {}

/// Leaves out the state, which may hold keys.
impl<T, S> fmt::Debug for DerivedTool<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(type_name::<T>())
    }
}
