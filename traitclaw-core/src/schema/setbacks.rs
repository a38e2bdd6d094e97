//! Serde tries an untagged enum's variants in turn, and tells no one which failed or why. But it
//! builds each failure from the deserializer's error type. So a value is decoded once more, by a
//! deserializer whose errors take note of themselves.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, Deserializer, Error, Expected, IntoDeserializer, Unexpected, Visitor,
};

use super::json::{Json, Object};
use crate::text::shorten;

/// The errors that serde got past within one value.
#[derive(Clone, Default)]
pub(super) struct Setback {
    pub(super) errors: usize,
    /// The first that the types in a schema could not have foretold, such as a malformed URL.
    pub(super) objection: Option<String>,
}

thread_local! {
    /// An error's constructor is given nowhere else to write to.
    static RAISED: RefCell<Setback> = RefCell::default();
}

/// What decoding one input met with.
#[derive(Default)]
pub(crate) struct Setbacks {
    /// Those with an objection, by the value that serde had buffered. `None` is the whole input.
    by_value: RefCell<HashMap<Option<Json>, Setback>>,
    buffered: Cell<bool>,
}

impl Setbacks {
    /// Decodes `text` as a `T` for the sake of its errors. `is_whole` is false for one argument.
    pub(crate) fn listen<T: DeserializeOwned>(&self, text: &str, is_whole: bool) {
        let Ok(value) = Json::parse(text, 0) else { return };
        let whole = is_whole.then_some(&value);
        let listener = Listener { setbacks: self, whole, last: Cell::new(&value) };
        RAISED.take();
        if T::deserialize(Node(&value, &listener)).is_err() {
            // The real decoder got through, so this is about a form that only serde_json has.
            RAISED.take();
            self.assume_buffered();
        }
        listener.passed(&value);
    }

    /// For a value that was decoded out of earshot.
    pub(crate) fn assume_buffered(&self) {
        self.buffered.set(true);
    }

    /// Whether serde buffered anything, which it does before it chooses among variants.
    pub(crate) fn may_have_chosen(&self) -> bool {
        self.buffered.get()
    }

    pub(super) fn of(&self, value: Option<&Json>) -> Option<Setback> {
        let by_value = self.by_value.borrow();
        if by_value.is_empty() { None } else { by_value.get(&value.cloned()).cloned() }
    }
}

struct Listener<'j> {
    setbacks: &'j Setbacks,
    whole: Option<&'j Json>,
    last: Cell<&'j Json>,
}

impl<'j> Listener<'j> {
    /// Serde tries variants just after it has read their value, so errors go to the last one read.
    fn passed(&self, value: &'j Json) {
        let (setback, last) = (RAISED.take(), self.last.replace(value));
        if setback.objection.is_some() {
            let is_whole = self.whole.is_some_and(|whole| std::ptr::eq(whole, last));
            let mut by_value = self.setbacks.by_value.borrow_mut();
            let known = by_value.entry((!is_whole).then(|| last.clone())).or_default();
            if setback.errors > known.errors {
                *known = setback;
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("noted")]
struct Noted;

impl Noted {
    fn foreseen() -> Self {
        RAISED.with_borrow_mut(|raised| raised.errors += 1);
        Self
    }
}

impl Error for Noted {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        // That one only sums up errors that were noted already.
        if !message.starts_with("data did not match any variant") {
            RAISED.with_borrow_mut(|raised| {
                raised.objection.get_or_insert_with(|| shorten(&message, 500).into());
            });
        }
        Self::foreseen()
    }

    fn invalid_type(got: Unexpected<'_>, wanted: &dyn Expected) -> Self {
        // To a schema these may be integers: one past 64 bits, and a map's key.
        let is_number = matches!(got, Unexpected::Float(_))
            || matches!(got, Unexpected::Str(text) if text.parse::<i128>().is_ok());
        if is_number { Self::invalid_value(got, wanted) } else { Self::foreseen() }
    }

    fn unknown_variant(_: &str, _: &[&str]) -> Self {
        Self::foreseen()
    }

    fn unknown_field(_: &str, _: &[&str]) -> Self {
        Self::foreseen()
    }

    fn missing_field(_: &str) -> Self {
        Self::foreseen()
    }
}

#[derive(Clone, Copy)]
struct Node<'j, 'l>(&'j Json, &'l Listener<'j>);

impl<'j, 'l> Node<'j, 'l> {
    fn members(
        self,
        object: &'j Object,
    ) -> MapDeserializer<'j, impl Iterator<Item = (Key<'j>, Self)>, Noted> {
        let mut members: Vec<_> = object.iter().collect();
        // A tag that comes before its content spares serde from buffering the content.
        members.sort_by_key(|(_, member)| member.as_str().is_none());
        let members = members.into_iter().map(move |(key, it)| (Key(key), Self(it, self.1)));
        // Flattened fields are decoded after the last member, before the object is left.
        MapDeserializer::new(members.chain(std::iter::from_fn(move || {
            self.1.passed(self.0);
            None
        })))
    }

    fn visit<V: Visitor<'j>>(self, visitor: V) -> Result<V::Value, Noted> {
        let visited = match self.0 {
            Json::Null => visitor.visit_unit(),
            Json::Bool(flag) => visitor.visit_bool(*flag),
            Json::Number(number) => match number.as_integer().filter(|_| number.is_plain_integer())
            {
                Some(whole) => match (u64::try_from(whole), i64::try_from(whole)) {
                    (Ok(whole), _) => visitor.visit_u64(whole),
                    (_, Ok(whole)) => visitor.visit_i64(whole),
                    _ => visitor.visit_f64(number.as_f64()),
                },
                None => visitor.visit_f64(number.as_f64()),
            },
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(items) => SeqDeserializer::new(items.iter().map(|item| Self(item, self.1)))
                .deserialize_any(visitor),
            Json::Object(object) => self.members(object).deserialize_any(visitor),
        };
        self.1.passed(self.0);
        visited
    }
}

macro_rules! methods {
    ($($method:ident($($type:ty),*))* => |$node:ident, $visitor:ident| $body:expr) => {$(
        fn $method<V: Visitor<'j>>(self, $(_: $type,)* $visitor: V) -> Result<V::Value, Noted> {
            let $node = self;
            $body
        }
    )*};
}

impl<'j> Deserializer<'j> for Node<'j, '_> {
    type Error = Noted;

    methods!(deserialize_any() deserialize_map() => |node, visitor| {
        node.1.setbacks.assume_buffered();
        node.visit(visitor)
    });
    methods! {
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_f32()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_f64()
        deserialize_bytes() deserialize_byte_buf() deserialize_identifier() deserialize_unit()
        deserialize_unit_struct(&str) deserialize_seq() deserialize_tuple(usize)
        deserialize_tuple_struct(&str, usize) deserialize_struct(&str, &[&str])
        deserialize_ignored_any() => |node, visitor| node.visit(visitor)
    }
    // Only the errors are wanted, not the value.
    methods!(deserialize_i128() deserialize_u128() => |_node, visitor| visitor.visit_u8(1));
    methods!(deserialize_newtype_struct(&str) => |node, visitor| visitor.visit_newtype_struct(node));
    methods!(deserialize_option() => |node, visitor| match node.0 {
        Json::Null => visitor.visit_none(),
        _ => visitor.visit_some(node),
    });
    methods!(deserialize_enum(&str, &[&str]) => |node, visitor| match node.0 {
        Json::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
        Json::Object(object) => visitor.visit_enum(MapAccessDeserializer::new(node.members(object))),
        _ => node.visit(visitor),
    });
}

/// An object's key, which may stand for an integer or a variant.
struct Key<'j>(&'j str);

impl<'j> Deserializer<'j> for Key<'j> {
    type Error = Noted;

    methods!(deserialize_any() => |key, visitor| visitor.visit_borrowed_str(key.0));
    methods!(deserialize_bool() => |key, visitor| visitor.visit_bool(key.0 == "true"));
    methods! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        => |key, visitor| visitor.visit_i64(key.0.parse().unwrap_or(1))
    }
    methods!(deserialize_newtype_struct(&str) => |key, visitor| visitor.visit_newtype_struct(key));
    methods!(deserialize_enum(&str, &[&str]) => |key, visitor| {
        visitor.visit_enum(key.0.into_deserializer())
    });
    serde::forward_to_deserialize_any! {
        <V: Visitor<'j>>
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}

impl<'j> IntoDeserializer<'j, Noted> for Node<'j, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'j> IntoDeserializer<'j, Noted> for Key<'j> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
