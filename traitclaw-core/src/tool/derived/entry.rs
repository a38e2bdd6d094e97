//! Decodes one argument of a derived tool, or chooses among its variants.

use std::cell::Cell;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Error, Visitor};
use serde_json::de::StrRead;

use super::entries::{Key, Names, listed, position};
use crate::schema::{SchemaSource, Setbacks, without_position};
use crate::shape::{Shape, compete};
use crate::{ArgumentError, ToolContext};

type Reader<'a> = serde_json::Deserializer<StrRead<'a>>;

type Decode<'d, T> = &'d dyn Fn(Entry<'_>) -> Result<T, ArgumentError>;

/// The text of one value, if it was given.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(super) name: Option<&'static str>,
    pub(super) text: Option<&'a str>,
    /// Set when a key of this object is passed over.
    pub(super) ignored: Option<&'a Cell<bool>>,
    /// Where to note what serde meets with, if the tool may have an untagged enum.
    pub(super) setbacks: Option<&'a Setbacks>,
}

impl<'a> Entry<'a> {
    /// All of a call's arguments.
    pub(super) fn whole(text: &'a str) -> Self {
        Self { name: None, text: Some(text), ignored: None, setbacks: None }
    }

    /// The same, setting `ignored` if a key is passed over.
    pub(super) fn watched(self, ignored: &'a Cell<bool>) -> Self {
        Self { ignored: Some(ignored), ..self }
    }

    /// Whether the value was given.
    pub fn is_given(self) -> bool {
        self.text.is_some()
    }

    /// Decodes the value. As in serde, an `Option` may be missing.
    ///
    /// `LISTEN` is a constant so that other tools do not compile a second decoder for `T`.
    pub fn read<T: DeserializeOwned, const LISTEN: bool>(self) -> Result<T, ArgumentError> {
        let Some(text) = self.text else {
            return T::deserialize(Missing).map_err(|_| self.missing());
        };
        let value = self.parse(|value| T::deserialize(value))?;
        if LISTEN && let Some(setbacks) = self.setbacks {
            setbacks.listen::<T>(text, self.name.is_none());
        }
        Ok(value)
    }

    /// The same for a type that stands for a `deserialize_with`, whose value may not be missing.
    pub fn read_given<T: DeserializeOwned, const LISTEN: bool>(self) -> Result<T, ArgumentError> {
        if self.is_given() { self.read::<T, LISTEN>() } else { Err(self.missing()) }
    }

    pub(super) fn parse<T>(
        self,
        read: impl FnOnce(&mut Reader<'a>) -> serde_json::Result<T>,
    ) -> Result<T, ArgumentError> {
        let mut json = serde_json::Deserializer::from_str(self.text.ok_or_else(|| self.missing())?);
        read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(|e| self.blame(&e))
    }

    /// The index of the variant that this tag names.
    pub fn variant(self, names: Names) -> Result<usize, ArgumentError> {
        let Key(tag) = self.parse(|value| Key::deserialize(value))?;
        position(names, &tag).ok_or_else(|| {
            self.blame(&Error::custom(format_args!("expected one of {}", listed(names))))
        })
    }

    /// The first variant of an untagged tool that decodes, fits its schema and drops nothing.
    pub fn first<T>(
        self,
        tool: &Shape,
        cx: &ToolContext,
        variants: &[Decode<'_, T>],
    ) -> Result<T, ArgumentError> {
        let Shape::Union(shapes, _) = tool else { unreachable!("an untagged tool is a union") };
        let mut reasons = Vec::new();
        for (shape, variant) in shapes.iter().zip(variants) {
            let tried = self.without_loss(shape, compete(shapes), cx, *variant).and_then(|call| {
                let schema = SchemaSource::Model(shape).parsed(cx.tool_memo())?;
                schema.validate(self.text.unwrap_or_default())?;
                Ok(call)
            });
            match tried {
                Ok(call) => return Ok(call),
                Err(reason) => reasons.push(reason.to_string()),
            }
        }
        Err(ArgumentError::new(format!("no form of the arguments fits: {}", reasons.join("; or "))))
    }

    /// Decodes a value of `shape`, unless an untagged enum in it would lose part of the value.
    pub(super) fn without_loss<T>(
        self,
        shape: &'static Shape,
        is_contested: bool,
        cx: &ToolContext,
        decode: Decode<'_, T>,
    ) -> Result<T, ArgumentError> {
        let (setbacks, text) = (Setbacks::default(), self.text.unwrap_or_default());
        let value = decode(Entry { setbacks: Some(&setbacks), ..self })?;
        if is_contested || setbacks.may_have_chosen() {
            let schema = SchemaSource::Decoder(shape).parsed(cx.tool_memo())?;
            schema.check_variants(text, &setbacks, is_contested)?;
        }
        Ok(value)
    }

    fn missing(self) -> ArgumentError {
        ArgumentError::new(format!("missing field `{}`", self.name.unwrap_or_default()))
    }

    fn blame(self, error: &serde_json::Error) -> ArgumentError {
        ArgumentError::new(match self.name {
            // The position counts from the start of the value, which would mislead.
            Some(name) => format!("`{name}`: {}", without_position(error)),
            None => error.to_string(),
        })
    }
}

/// A value that was left out: `None` to an `Option`, and an error to all else.
struct Missing;

impl<'de> Deserializer<'de> for Missing {
    type Error = serde::de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(Error::custom("missing"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
