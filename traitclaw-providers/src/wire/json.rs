//! JSON without a tree: requests are written straight into bytes, replies are read borrowed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use traitclaw_core::{Media, ModelError, ModelErrorKind};

use super::reader::MAX_BLOCKS;

/// Compact JSON being written. Commas are put in as needed.
#[derive(Default)]
pub(crate) struct Json(pub(crate) Vec<u8>);

impl Json {
    /// The text of an object whose fields `write` gives.
    pub(crate) fn object(write: impl FnOnce(&mut Self)) -> String {
        let mut object = Self::default();
        write(object.raw("{"));
        object.raw("}");
        object.into_string()
    }

    pub(crate) fn into_string(self) -> String {
        String::from_utf8(self.0).expect("only text is written")
    }

    pub(crate) fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    /// Starts the next element or field, unless `json` is empty.
    pub(crate) fn next(&mut self, json: &str) -> &mut Self {
        if !json.is_empty() && !matches!(self.0.last(), None | Some(b'[' | b'{')) {
            self.0.push(b',');
        }
        self.raw(json)
    }

    pub(crate) fn value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.0, value).expect("plain data always serializes");
        self
    }

    pub(crate) fn field(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.next("\"").raw(key).raw("\":").value(value)
    }

    pub(crate) fn optional(&mut self, key: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.field(key, &value),
            None => self,
        }
    }

    /// A field that is left out when its list is empty.
    pub(crate) fn list(&mut self, key: &str, items: &[impl Serialize]) -> &mut Self {
        self.optional(key, (!items.is_empty()).then_some(items))
    }

    /// Adds the fields of an object, or the elements of an array.
    pub(crate) fn splice(&mut self, json: Option<&str>) -> &mut Self {
        let inside = json.and_then(|json| json.trim().strip_prefix(['{', '[']));
        self.next(inside.and_then(|json| json.strip_suffix(['}', ']'])).unwrap_or_default().trim())
    }

    pub(crate) fn data_url(&mut self, media: &Media) -> &mut Self {
        self.value(&format_args!("data:{};base64,{}", media.media_type(), media.base64()))
    }
}

/// A value of a reply, not yet read. Since it fits any type, an odd field fails nothing.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(crate) struct Raw<'a>(#[serde(borrow)] Option<&'a RawValue>);

/// The fields of an object, not yet read.
pub(crate) type Fields<'a> = BTreeMap<String, &'a RawValue>;

impl<'a> Raw<'a> {
    /// The JSON text, unless the value is null or missing.
    pub(crate) fn json(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    /// The value, unless it is null or missing.
    pub(crate) fn present(self) -> Option<Self> {
        self.0.map(|_| self)
    }

    /// What is between the quotes of a string, escapes and all; empty for any other value.
    pub(crate) fn word(self) -> &'a str {
        self.json().and_then(|json| json.strip_prefix('"')?.strip_suffix('"')).unwrap_or_default()
    }

    /// The text of a string; empty for any other value.
    pub(crate) fn text(self) -> String {
        let mut text = String::with_capacity(self.word().len());
        self.append_to(&mut text);
        text
    }

    /// The text of a string that is not empty.
    pub(crate) fn some_text(self) -> Option<String> {
        (!self.word().is_empty()).then(|| self.text())
    }

    /// A call's arguments, which some servers send as an object rather than as its text.
    pub(crate) fn arguments(self) -> Cow<'a, str> {
        match self.json() {
            Some(json) if !json.starts_with('"') => json.into(),
            _ if self.word().contains('\\') => self.text().into(),
            _ => self.word().into(),
        }
    }

    pub(crate) fn number(self) -> Option<u64> {
        self.json()?.parse().ok()
    }

    pub(crate) fn is_true(self) -> bool {
        self.json() == Some("true")
    }

    /// The value as a `T`, or the default where it has another shape.
    pub(crate) fn read<T: Deserialize<'a> + Default>(self) -> T {
        self.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// The elements of an array; none for any other value.
    pub(crate) fn items(self) -> Vec<Raw<'a>> {
        self.read()
    }

    /// One field of an object.
    pub(crate) fn get(self, key: &str) -> Raw<'a> {
        Raw(self.read::<Fields<'a>>().remove(key).filter(|value| value.get() != "null"))
    }

    /// Appends the text of a string. Not left to serde_json, which would allocate for each delta
    /// that has an escape, and fail a whole reply for half a surrogate pair.
    pub(crate) fn append_to(self, text: &mut String) {
        let mut rest = self.word();
        while let Some(at) = memchr::memchr(b'\\', rest.as_bytes()) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            let units = std::iter::from_fn(|| {
                let (unit, after) = escaped_unit(rest)?;
                rest = after;
                Some(unit)
            });
            text.extend(char::decode_utf16(units).map(|c| c.unwrap_or('\u{fffd}')));
        }
        text.push_str(rest);
    }
}

/// The UTF-16 unit of the escape that `text` starts with, and the text after it. `RawValue` has
/// checked that every backslash starts an escape.
fn escaped_unit(text: &str) -> Option<(u16, &str)> {
    let (letter, rest) = text.strip_prefix('\\')?.split_at_checked(1)?;
    let unit = match letter.as_bytes()[0] {
        b'u' => {
            let (digits, rest) = rest.split_at_checked(4)?;
            return Some((u16::from_str_radix(digits, 16).ok()?, rest));
        }
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        itself => itself,
    };
    Some((unit.into(), rest))
}

/// An array that is read without allocating when it has one element, as it mostly does.
pub(crate) struct Few<T> {
    pub(crate) first: Option<T>,
    rest: Vec<T>,
}

impl<T> Few<T> {
    pub(crate) fn into_items(self) -> impl Iterator<Item = T> {
        self.first.into_iter().chain(self.rest)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Few<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Elements<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Elements<T> {
            type Value = Few<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Few<T>, A::Error> {
                let first = elements.next_element()?;
                let mut rest = Vec::new();
                while let Some(element) = elements.next_element()? {
                    // An element may take a hundred times its bytes in memory.
                    if rest.len() == MAX_BLOCKS {
                        return Err(A::Error::custom(format_args!(
                            "more than {MAX_BLOCKS} elements"
                        )));
                    }
                    rest.push(element);
                }
                Ok(Few { first, rest })
            }
        }

        deserializer.deserialize_seq(Elements(PhantomData))
    }
}

/// Reads a body or an event.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(json)
        .map_err(|error| ModelError::new(ModelErrorKind::BadReply, format!("{error} in: {json}")))
}
