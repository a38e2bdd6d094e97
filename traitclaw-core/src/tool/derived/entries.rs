//! Splits a call's text into its arguments, each still borrowed text, for a derived tool to decode.
//!
//! This is one routine for all tools, so a derive adds little code, and each error names its field.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::de::StrRead;
use serde_json::value::RawValue;

use crate::ArgumentError;
use crate::shape::{Shape, variant_takes};
use crate::text::head;

/// For each field or variant, its name and then its aliases.
type Names = &'static [&'static [&'static str]];

/// What to do with a key that is no field's name.
#[derive(Clone, Copy)]
pub enum Others {
    /// Pass over it.
    Ignore,
    /// It is an error.
    Refuse,
    /// Keep it for flattened fields.
    Keep,
}

/// An object's values, in the order of the fields.
pub struct Entries<'a, const N: usize> {
    names: Names,
    values: [Option<&'a str>; N],
    others: String,
}

impl<'a, const N: usize> Entries<'a, N> {
    /// Splits the object in `entry`.
    pub fn of(entry: Entry<'a>, names: Names, others: Others) -> Result<Self, ArgumentError> {
        let mut values = [None; N];
        let others =
            Splitter { names, others, values: &mut values, ignored: entry.ignored }.split(entry)?;
        Ok(Self { names, values, others })
    }

    /// The value of a field.
    pub fn get(&self, index: usize) -> Entry<'a> {
        Entry { name: Some(self.names[index][0]), text: self.values[index], ignored: None }
    }

    /// The entries that were kept, as an object.
    pub fn others(&self) -> Entry<'_> {
        Entry::whole(&self.others)
    }

    /// The index of the one value given.
    pub fn only(&self) -> Result<usize, ArgumentError> {
        let mut given = (0..N).filter(|&index| self.values[index].is_some());
        match (given.next(), given.next()) {
            (Some(index), None) => Ok(index),
            _ => Err(ArgumentError::new(format!("give exactly one of {}", listed(self.names)))),
        }
    }
}

/// The text of one value, if it was given.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    name: Option<&'static str>,
    text: Option<&'a str>,
    /// Set when a key of this object is passed over.
    ignored: Option<&'a Cell<bool>>,
}

impl<'a> Entry<'a> {
    /// All of a call's arguments.
    pub fn whole(text: &'a str) -> Self {
        Self { name: None, text: Some(text), ignored: None }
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
    pub fn read<T: DeserializeOwned>(self) -> Result<T, ArgumentError> {
        match self.text {
            Some(_) => self.read_with(|value| T::deserialize(value)),
            None => T::deserialize(Missing).map_err(|_| self.missing()),
        }
    }

    /// Decodes the value with a function.
    pub fn read_with<T>(
        self,
        read: impl FnOnce(&mut serde_json::Deserializer<StrRead<'a>>) -> serde_json::Result<T>,
    ) -> Result<T, ArgumentError> {
        let mut json = serde_json::Deserializer::from_str(self.text.ok_or_else(|| self.missing())?);
        read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(|e| self.blame(&e))
    }

    /// The index of the variant that this tag names.
    pub fn variant(self, names: Names) -> Result<usize, ArgumentError> {
        let Key(tag) = self.read_with(|value| Key::deserialize(value))?;
        position(names, &tag).ok_or_else(|| {
            self.blame(&Error::custom(format_args!("expected one of {}", listed(names))))
        })
    }

    /// The first variant of an untagged enum that has all the fields given, and decodes.
    pub fn first<T>(
        self,
        shape: &Shape,
        variants: &[&dyn Fn() -> Result<T, ArgumentError>],
    ) -> Result<T, ArgumentError> {
        let mut reasons = Vec::new();
        let given: BTreeMap<String, IgnoredAny> = self.read()?;
        for (index, variant) in variants.iter().enumerate() {
            if let Some(key) = given.keys().find(|key| !variant_takes(shape, index, key)) {
                reasons.push(format!("unknown field `{}`", head(key, 80)));
                continue;
            }
            match variant() {
                Ok(call) => return Ok(call),
                Err(reason) => reasons.push(reason.to_string()),
            }
        }
        Err(ArgumentError::new(format!("no form of the arguments fits: {}", reasons.join("; or "))))
    }

    fn missing(self) -> ArgumentError {
        ArgumentError::new(format!("missing field `{}`", self.name.unwrap_or_default()))
    }

    fn blame(self, error: &serde_json::Error) -> ArgumentError {
        let message = error.to_string();
        let Some(name) = self.name else { return ArgumentError::new(message) };
        // The position counts from the start of the value, which would mislead.
        let position = format!(" at line {} column {}", error.line(), error.column());
        ArgumentError::new(format!("`{name}`: {}", message.trim_end_matches(&position)))
    }
}

fn position(names: Names, key: &str) -> Option<usize> {
    names.iter().position(|names| names.contains(&key))
}

fn listed(names: Names) -> String {
    names.iter().map(|names| format!("`{}`", names[0])).collect::<Vec<_>>().join(", ")
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

struct Splitter<'a, 'v> {
    names: Names,
    others: Others,
    values: &'v mut [Option<&'a str>],
    ignored: Option<&'a Cell<bool>>,
}

impl<'a> Splitter<'a, '_> {
    fn split(self, entry: Entry<'a>) -> Result<String, ArgumentError> {
        entry.read_with(|object| object.deserialize_map(self))
    }
}

impl<'a> Visitor<'a> for Splitter<'a, '_> {
    /// The entries that were kept, as the text of an object.
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<String, A::Error> {
        let mut kept = Vec::new();
        while let Some(Key(key)) = object.next_key()? {
            match (position(self.names, &key), self.others) {
                (Some(index), _) => {
                    if self.values[index].replace(object.next_value::<&RawValue>()?.get()).is_some()
                    {
                        return Err(Error::duplicate_field(self.names[index][0]));
                    }
                }
                (None, Others::Ignore) => {
                    object.next_value::<IgnoredAny>()?;
                    self.ignored.inspect(|ignored| ignored.set(true));
                }
                (None, Others::Refuse) => {
                    let known = listed(self.names);
                    return Err(Error::custom(format!(
                        "unknown field `{key}`; known are [{known}]"
                    )));
                }
                (None, Others::Keep) => {
                    let value: &RawValue = object.next_value()?;
                    kept.push(format!("{}:{value}", serde_json::Value::from(key)));
                }
            }
        }
        Ok(match self.others {
            Others::Keep => format!("{{{}}}", kept.join(",")),
            _ => String::new(),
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
