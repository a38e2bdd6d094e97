//! Asks the compiler which traits a type has. An inherent item wins over a trait's, but only where
//! its bounds hold, so `Probe::<T>::ITEM` falls back to [`Fallback`] and never fails.
//!
//! That leaves one bound for each field that can fail, and so one error for each mistake.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{MakeSchema, Param, Shape};
use crate::__private::{Entry, Runs};
use crate::ArgumentError;

/// Questions about `T`.
pub struct Probe<T: ?Sized>(PhantomData<T>);

/// The type has `Param`.
pub struct ByParam;
/// The type needs `JsonSchema`.
pub struct BySchemars;

impl<T: Param + ?Sized> Probe<T> {
    /// Where the shape comes from.
    pub const SOURCE: ByParam = ByParam;
    /// The shape, as far as the compiler knows it.
    pub const KNOWN: &'static Shape = <T as Param>::SHAPE;
}

impl<T> Probe<Option<T>> {
    /// Whether the type is an `Option`.
    pub const OPTION: bool = true;
}

impl<T, E> Probe<Result<T, E>> {
    /// Whether the type is a `Result`.
    pub const RESULT: bool = true;
}

impl<T: DeserializeOwned> Probe<T> {
    /// Decodes an argument.
    pub fn read<const LISTEN: bool>(entry: Entry<'_>) -> Result<T, ArgumentError> {
        entry.read::<T, LISTEN>()
    }
}

impl<T: Runs<Output: Param>> Probe<T> {
    /// The shape of a tool's result.
    pub const OUTPUT_SHAPE: Option<&'static Shape> = Some(<T::Output as Param>::SHAPE);
}

impl<T: Runs<Output: JsonSchema>> Probe<T> {
    /// Makes the schema of a tool's result.
    pub const OUTPUT_SCHEMA: Option<MakeSchema> = Some(T::Output::json_schema);
}

/// The answers where those of [`Probe`] do not apply.
#[expect(missing_docs, reason = "each item is documented on `Probe`")]
pub trait Fallback<T: ?Sized> {
    const SOURCE: BySchemars = BySchemars;
    const KNOWN: &'static Shape = &Shape::Foreign(|_| true.into());
    const JSON_SCHEMA: bool = false;
    const OPTION: bool = false;
    const RESULT: bool = false;
    const OUTPUT_SHAPE: Option<&'static Shape> = None;
    const OUTPUT_SCHEMA: Option<MakeSchema> = None;

    fn read<const LISTEN: bool>(_: Entry<'_>) -> Result<T, ArgumentError>
    where
        T: Sized,
    {
        unreachable!("`argument` does not compile for a type that cannot be decoded")
    }
}

impl<T: ?Sized> Fallback<T> for Probe<T> {}

/// A type with a schema from one source or the other.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schema to show to a model",
    label = "needs `Param` or `JsonSchema`",
    note = "for a type of yours, put `#[derive(Param, Deserialize)]` on it",
    note = "for another crate's, turn on the `schemars` feature for it, or name the type that it is written as: `#[schemars(with = \"String\")]`"
)]
pub trait Described<Source> {
    /// The shape.
    const SHAPE: &'static Shape;
    /// The shape, if the type is an `Option`.
    const OPTION_SHAPE: &'static Shape = Self::SHAPE;
}

#[diagnostic::do_not_recommend]
impl<T: Param + ?Sized> Described<ByParam> for T {
    const SHAPE: &'static Shape = <T as Param>::SHAPE;
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema + ?Sized> Described<BySchemars> for T {
    const SHAPE: &'static Shape = &Shape::Foreign(schemars::SchemaGenerator::subschema_for::<T>);
    const OPTION_SHAPE: &'static Shape = &Shape::Optional(<T as Described<BySchemars>>::SHAPE);
}

/// A type that a model can send.
#[diagnostic::on_unimplemented(
    message = "a model cannot send a `{Self}`",
    label = "needs `Deserialize`, and `Param` or `JsonSchema`",
    note = "for a type of yours, put `#[derive(Param, Deserialize)]` on it",
    note = "for another crate's, turn on its `serde` feature and the `schemars` feature for it",
    note = "if your program supplies this field, mark it `#[tool(state)]`"
)]
pub trait Argument<Source>: Described<Source> {}

#[diagnostic::do_not_recommend]
impl<T: Described<Source> + DeserializeOwned, Source> Argument<Source> for T {}

/// The shape of a nested type's field.
pub const fn described<T: Described<S> + ?Sized, S>(_: &S, option: bool) -> &'static Shape {
    // The compiler quotes the line that has `T::SHAPE` when it reports a cycle.
    if option {
        T::OPTION_SHAPE
    } else {
        T::SHAPE // Types that contain each other? Derive `JsonSchema` on them instead of `Param`.
    }
}

/// The shape of a tool's field.
pub const fn argument<T: Argument<S>, S>(source: &S, option: bool) -> &'static Shape {
    described::<T, S>(source, option)
}
