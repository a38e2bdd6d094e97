//! Splits a call's text into its arguments, each still borrowed text, for a derived tool to decode.
//!
//! This is one routine for all tools, so a derive adds little code, and each error names its field.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Entry;
use crate::ArgumentError;
use crate::schema::Setbacks;

/// For each field or variant, its name and then its aliases.
pub(super) type Names = &'static [&'static [&'static str]];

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
    setbacks: Option<&'a Setbacks>,
}

impl<'a, const N: usize> Entries<'a, N> {
    /// Splits the object in `entry`.
    pub fn of(entry: Entry<'a>, names: Names, others: Others) -> Result<Self, ArgumentError> {
        let mut values = [None; N];
        let others =
            Splitter { names, others, values: &mut values, ignored: entry.ignored }.split(entry)?;
        Ok(Self { names, values, others, setbacks: entry.setbacks })
    }

    /// The value of a field.
    pub fn get(&self, index: usize) -> Entry<'a> {
        let (name, text) = (Some(self.names[index][0]), self.values[index]);
        Entry { name, text, ignored: None, setbacks: self.setbacks }
    }

    /// The entries that were kept, as an object.
    pub fn others(&self) -> Entry<'_> {
        Entry { setbacks: self.setbacks, ..Entry::whole(&self.others) }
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

pub(super) fn position(names: Names, key: &str) -> Option<usize> {
    names.iter().position(|names| names.contains(&key))
}

pub(super) fn listed(names: Names) -> String {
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
        entry.parse(|object| object.deserialize_map(self))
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
