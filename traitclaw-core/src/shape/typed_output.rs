//! The schema of a whole type, from `JsonSchema` if it has that and else from `Param`.
//!
//! Rust has no "or" between bounds. So the source is a type parameter that inference fills, and the
//! derive notes whether the type also has `JsonSchema`, which leaves each type exactly one source.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{ByParam, BySchemars, Param, Probe, complete_schema};
use crate::schema::{SchemaSource, decode, to_text};
use crate::{ArgumentError, Memo};

/// A type that `run_as` can ask a model for: one with `Deserialize`, and `Param` or `JsonSchema`.
///
/// The compiler infers `Source`. In generic code, take it as a type parameter of your own.
#[diagnostic::on_unimplemented(
    message = "a model cannot answer with a `{Self}`",
    label = "needs `Deserialize`, and `Param` or `JsonSchema`",
    note = "put `#[derive(Param, Deserialize)]` on it"
)]
pub trait TypedOutput<Source>: DeserializeOwned + Send + 'static {
    /// Its JSON Schema, as text.
    fn schema() -> String;

    /// Decodes JSON that [fits](crate::schema::Schema::accept) the schema. The error is for the
    /// model, and has the path of the bad value.
    fn decode(text: &str) -> Result<Self, ArgumentError> {
        decode(text, SchemaSource::Function(Self::schema), &Memo::default())
    }

    /// The same, keeping in a memo what the next answer will need too.
    #[doc(hidden)]
    fn decode_keeping(text: &str, _: &Memo) -> Result<Self, ArgumentError> {
        Self::decode(text)
    }
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema + DeserializeOwned + Send + 'static> TypedOutput<BySchemars> for T {
    fn schema() -> String {
        to_text(schemars::schema_for!(T).as_value())
    }

    fn decode_keeping(text: &str, kept: &Memo) -> Result<Self, ArgumentError> {
        decode(text, SchemaSource::Function(<T as TypedOutput<BySchemars>>::schema), kept)
    }
}

#[diagnostic::do_not_recommend]
impl<T> TypedOutput<ByParam> for T
where
    T: Param + Derives<JsonSchema = Has<false>> + DeserializeOwned + Send + 'static,
{
    fn schema() -> String {
        complete_schema(T::SHAPE)
    }

    fn decode(text: &str) -> Result<Self, ArgumentError> {
        <T as TypedOutput<ByParam>>::decode_keeping(text, &Memo::default())
    }

    fn decode_keeping(text: &str, kept: &Memo) -> Result<Self, ArgumentError> {
        decode(text, SchemaSource::Decoder(T::SHAPE), kept)
    }
}

/// A yes or no, as a type.
pub struct Has<const IT: bool>;

/// What a type with `#[derive(Param)]`, or a collection of such, has beside it.
pub trait Derives {
    /// A [`Has`].
    type JsonSchema;
}

impl<T: JsonSchema> Probe<T> {
    /// Whether the type has `JsonSchema`.
    pub const JSON_SCHEMA: bool = true;
}

macro_rules! as_their_items {
    ($([$($generics:tt)*] $collection:ty;)*) => {$(
        impl<T: Derives, $($generics)*> Derives for $collection {
            type JsonSchema = T::JsonSchema;
        }
    )*};
}

as_their_items! {
    [] Option<T>;
    [] Box<T>;
    [] Vec<T>;
    [] VecDeque<T>;
    [const N: usize] [T; N];
    [] BTreeSet<T>;
    [S] HashSet<T, S>;
    [K] BTreeMap<K, T>;
    [K, S] HashMap<K, T, S>;
    [K, S] IndexMap<K, T, S>;
}
