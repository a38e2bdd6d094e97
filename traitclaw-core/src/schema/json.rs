//! A JSON tree that keeps the order of keys and the digits of numbers, whatever features
//! serde_json is built with.

use std::fmt;
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::keywords::{for_each_subschema, formats_to_bounds};
use super::number::Number;

/// The longest arguments, typed output or schema, in bytes.
const MAX_BYTES: usize = 16 << 20;

/// The deepest nesting of arrays and objects in arguments, typed output or a schema.
pub(super) const MAX_DEPTH: usize = 100;

/// A parsed value takes far more memory than its text, so their number is bounded too.
const MAX_VALUES: usize = 1_000_000;

pub(super) type Object = IndexMap<String, Json>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ParseError {
    #[error("{0} bytes long, over the limit of {MAX_BYTES}")]
    TooLong(usize),
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("made of more than {MAX_VALUES} values")]
    TooMany,
    #[error("not valid JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("ambiguous: the key {0:?} appears twice in one object")]
    DuplicateKey(String),
}

pub(crate) fn check_limits(text: &str) -> Result<(), ParseError> {
    check_limits_at(text, 0)
}

fn check_limits_at(text: &str, mut depth: usize) -> Result<(), ParseError> {
    if text.len() > MAX_BYTES {
        return Err(ParseError::TooLong(text.len()));
    }
    // Counting is much faster than following strings, and nearly always settles it.
    let openings = || text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count();
    if text.len() <= MAX_VALUES && depth + openings() <= MAX_DEPTH {
        return Ok(());
    }
    let (mut bytes, mut in_string, mut values) = (text.bytes(), false, 1);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            _ if in_string => {}
            b'[' | b'{' if depth >= MAX_DEPTH => return Err(ParseError::TooDeep),
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b',' => values += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    if values > MAX_VALUES { Err(ParseError::TooMany) } else { Ok(()) }
}

impl Json {
    /// Parses a value that will sit `depth` levels inside another.
    pub(super) fn parse(text: &str, depth: usize) -> Result<Self, ParseError> {
        check_limits_at(text, depth)?;
        Self::from_raw(serde_json::from_str(text)?)
    }

    fn from_raw(raw: &RawValue) -> Result<Self, ParseError> {
        let text = raw.get();
        Ok(match text.as_bytes().first() {
            Some(b'{') => {
                let members = serde_json::Deserializer::from_str(text).deserialize_map(Members)?;
                let mut object = Object::with_capacity(members.len());
                for (key, value) in members {
                    if object.contains_key(&key) {
                        return Err(ParseError::DuplicateKey(crate::text::head(&key, 80).into()));
                    }
                    object.insert(key, Self::from_raw(value)?);
                }
                Self::Object(object)
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text)?;
                Self::Array(items.into_iter().map(Self::from_raw).collect::<Result<_, _>>()?)
            }
            Some(b'"') => Self::String(serde_json::from_str(text)?),
            Some(b't') => Self::Bool(true),
            Some(b'f') => Self::Bool(false),
            Some(b'n') => Self::Null,
            _ => Self::Number(Number::from_literal(text)),
        })
    }

    fn sorted(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(Number::from_literal(&number.to_string())),
            Value::String(text) => Self::String(text.clone()),
            Value::Array(items) => Self::Array(items.iter().map(Self::sorted).collect()),
            Value::Object(members) => {
                let mut object: Object =
                    members.iter().map(|(key, value)| (key.clone(), Self::sorted(value))).collect();
                object.sort_keys();
                Self::Object(object)
            }
        }
    }

    pub(super) fn object<const N: usize>(members: [(&str, Json); N]) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub(super) fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    pub(super) fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(super) fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The items of an array; of anything else, none.
    pub(super) fn items(&self) -> &[Json] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// The items of the array under `key`, if there is one.
    pub(super) fn list(&self, key: &str) -> &[Json] {
        self.get(key).map_or(&[], Self::items)
    }

    /// The members of the object under `key`, if there is one.
    pub(super) fn members(&self, key: &str) -> impl Iterator<Item = (&String, &Json)> {
        self.get(key).and_then(Self::as_object).into_iter().flatten()
    }

    /// The members of a schema. `true` has none, and `false` is spelt with `not`.
    pub(super) fn into_object(self) -> Object {
        match self {
            Self::Object(object) => object,
            Self::Bool(false) => Object::from([("not".into(), Self::object([]))]),
            _ => Object::new(),
        }
    }

    pub(super) fn into_items(self) -> Vec<Json> {
        if let Self::Array(items) = self { items } else { Vec::new() }
    }
}

/// A schema as JSON text that is the same with and without serde_json's `preserve_order`.
///
/// A [`Value`] may have forgotten the order of its properties, so the required ones come first, in
/// the order of `required`, and the others follow by name.
pub fn to_text(schema: &Value) -> String {
    ordered(Json::sorted(schema), |_| {}).to_string()
}

/// As [`to_text`], without formats such as `uint32`, which strict validators refuse.
pub(crate) fn to_portable_text(schema: &Value) -> String {
    ordered(Json::sorted(schema), formats_to_bounds).to_string()
}

fn ordered(mut schema: Json, change: fn(&mut Object)) -> Json {
    let required = schema.list("required").to_vec();
    let Json::Object(node) = &mut schema else { return schema };
    change(node);
    if let Some(Json::Object(properties)) = node.get_mut("properties") {
        properties.sort_by_cached_key(|name, _| {
            required.iter().position(|r| r.as_str() == Some(name)).unwrap_or(usize::MAX)
        });
    }
    for_each_subschema(node, |_, _, inner| *inner = ordered(std::mem::take(inner), change));
    schema
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Number(number) => number.hash(state),
            Self::String(text) => text.hash(state),
            Self::Array(items) => items.hash(state),
            Self::Object(object) => {
                let mut members: Vec<_> = object.iter().collect();
                members.sort_unstable_by_key(|(key, _)| *key);
                members.hash(state);
            }
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::to_string(text).map_err(|_| fmt::Error);
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::String(text) => f.write_str(&quoted(text)?),
            Self::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Self::Object(object) => {
                f.write_str("{")?;
                for (index, (key, value)) in object.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), quoted(key)?)?;
                }
                f.write_str("}")
            }
        }
    }
}
