//! A type's JSON Schema as a constant tree, and the `const fn`s that turn it into text.
//!
//! The compiler resolves each field's type, so aliases and nested types work, and the macros never
//! guess from how a type is spelled.

mod bound;
mod builtin;
mod foreign;
mod notes;
mod object;
mod outline;
mod probe;
mod render;
mod render_object;
mod typed_output;
mod untagged;
mod writer;

pub use bound::Bound;
pub(crate) use foreign::{complete_schema, decoders_schema, output_schema};
pub use notes::{Doc, Notes};
pub use object::{Field, Object, Presence};
pub(crate) use outline::check_outline;
pub use probe::*;
pub use typed_output::{Derives, Has, TypedOutput};
pub(crate) use untagged::compete;
pub use writer::{Survey, render, text};

/// A type whose JSON Schema the compiler knows, for use in a tool's fields.
///
/// Derive it, beside `Deserialize`. A type that has only `schemars::JsonSchema` works in a tool's
/// fields too; its part of the schema is made at run time.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schema to show to a model",
    note = "put `#[derive(Param)]` on it"
)]
pub trait Param {
    #[doc(hidden)]
    const SHAPE: &'static Shape;
}

/// Makes a schema at run time.
pub type MakeSchema = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

/// The JSON values that a type decodes from.
pub enum Shape {
    /// Every value.
    Any,
    /// `null`.
    Null,
    /// `true` or `false`.
    Boolean,
    /// A whole number, with the type's own least and greatest.
    Integer(Option<Bound>, Option<Bound>),
    /// Any number.
    Float,
    /// Any string.
    String,
    /// One of some strings.
    Names {
        /// The strings as JSON, between commas.
        list: &'static str,
        /// Further strings that are accepted, in the same form.
        aliases: &'static str,
        /// What each means, escaped for JSON.
        legend: &'static str,
    },
    /// The shape or `null`. As a field it may be left out.
    Optional(&'static Shape),
    /// The shape, except that as a field it cannot be left out.
    Newtype(&'static Shape),
    /// A list of one shape.
    List(&'static Shape),
    /// A list with a shape for each place.
    Tuple(&'static [&'static Shape]),
    /// An object with these keys and values.
    Map(&'static Shape, &'static Shape),
    /// An object with known properties.
    Object(Object),
    /// Any of these, of which so many at the end have no tag.
    Union(&'static [&'static Shape], usize),
    /// The shape, described or constrained.
    Noted(&'static Shape, &'static Notes),
    /// The shape, of a type that serializes to something else.
    InputOnly(&'static Shape),
    /// The shape, of a value whose decoder may let more through.
    Unchecked(&'static Shape),
    /// Known only at run time.
    Foreign(MakeSchema),
}

impl Shape {
    /// The shape without what is wrapped around it.
    const fn bare(&self) -> &Self {
        match self {
            Self::Optional(inner)
            | Self::Newtype(inner)
            | Self::Noted(inner, _)
            | Self::InputOnly(inner)
            | Self::Unchecked(inner) => inner.bare(),
            _ => self,
        }
    }

    /// Whether a field of this shape may be left out.
    pub const fn is_optional(&self) -> bool {
        match self {
            Self::Optional(_) => true,
            Self::Noted(inner, _) | Self::InputOnly(inner) | Self::Unchecked(inner) => {
                inner.is_optional()
            }
            _ => false,
        }
    }

    const fn is_input_only(&self) -> bool {
        match self {
            Self::InputOnly(_) => true,
            Self::Optional(inner)
            | Self::Newtype(inner)
            | Self::Noted(inner, _)
            | Self::Unchecked(inner) => inner.is_input_only(),
            _ => false,
        }
    }

    const fn is_unknown(&self) -> bool {
        matches!(self.bare(), Self::Any | Self::Foreign(_) | Self::Union(..))
    }

    /// Whether `range` applies.
    pub const fn is_number(&self) -> bool {
        self.is_unknown() || matches!(self.bare(), Self::Integer(..) | Self::Float)
    }

    /// Whether `pattern` applies.
    pub const fn is_text(&self) -> bool {
        self.is_unknown() || matches!(self.bare(), Self::String | Self::Names { .. })
    }

    /// Whether `length` applies.
    pub const fn has_length(&self) -> bool {
        self.is_text() || matches!(self.bare(), Self::List(_) | Self::Map(..))
    }

    /// Whether `inner` applies.
    pub const fn is_list(&self) -> bool {
        matches!(self.bare(), Self::List(_) | Self::Foreign(_))
    }

    /// The shape of a list's items.
    pub const fn item(&self) -> &Self {
        match self.bare() {
            Self::List(item) => item,
            _ => &Self::Any,
        }
    }

    /// Whether `flatten` applies.
    pub const fn has_properties(&self) -> bool {
        self.is_unknown() || matches!(self.bare(), Self::Object(_) | Self::Map(..) | Self::Null)
    }

    /// Whether some value of this shape lies within the bounds.
    pub const fn meets_range(&self, min: Option<Bound>, max: Option<Bound>) -> bool {
        let (min, max) = match self.bare() {
            Self::Integer(least, most) => (Bound::greater(min, *least), Bound::lesser(max, *most)),
            _ => (min, max),
        };
        !matches!((min, max), (Some(min), Some(max)) if min.exceeds(max))
    }
}
