//! Serde reads a struct from a list as well as from an object, and a plain enum from an object as
//! well as from a string. This pass over the text refuses both, without building anything. It
//! also notes whether any struct was sent a key that it does not have.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::Shape;
use crate::ArgumentError;
use crate::tool::derived::Key;

pub(crate) fn check_outline(
    shape: &'static Shape,
    text: &str,
    ignored: &Cell<bool>,
) -> Result<(), ArgumentError> {
    Ok(Outline(shape, ignored).deserialize(&mut serde_json::Deserializer::from_str(text))?)
}

struct Outline<'c>(&'static Shape, &'c Cell<bool>);

impl<'de> DeserializeSeed<'de> for Outline<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        match self.0.bare() {
            bare @ (Shape::Object(_)
            | Shape::Names { .. }
            | Shape::List(_)
            | Shape::Tuple(_)
            | Shape::Map(..)) => value.deserialize_any(Self(bare, self.1)),
            _ => value.deserialize_ignored_any(IgnoredAny).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for Outline<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Shape::Names { .. } => "a string",
            Shape::List(_) | Shape::Tuple(_) => "a list",
            _ => "an object",
        })
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: Error>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for index in 0.. {
            let item = match self.0 {
                Shape::List(item) => item,
                Shape::Tuple(items) => items.get(index).copied().unwrap_or(&Shape::Any),
                _ => return Err(Error::invalid_type(serde::de::Unexpected::Seq, &self)),
            };
            if list.next_element_seed(Self(item, self.1))?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            let shape = match self.0 {
                Shape::Map(_, value) => value,
                Shape::Object(object) => {
                    let field = object.fields.iter().find(|field| field.is_called(&key));
                    self.1.set(self.1.get() || field.is_none());
                    field.map_or(&Shape::Any, |field| field.shape)
                }
                _ => return Err(Error::invalid_type(serde::de::Unexpected::Map, &self)),
            };
            map.next_value_seed(Self(shape, self.1))?;
        }
        Ok(())
    }
}
