//! The deserializer that a [`Listener`] listens to.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};

use super::{Listener, Noted};
use crate::schema::json::{Json, Object};

/// Stands for a spoilt value, by its address.
static SPOILT: Json = Json::Bool(false);

#[derive(Clone, Copy)]
pub(super) struct Node<'j, 'l>(pub(super) &'j Json, pub(super) &'l Listener<'j>);

impl<'j, 'l> Node<'j, 'l> {
    fn members(
        self,
        object: &'j Object,
    ) -> MapDeserializer<'j, impl Iterator<Item = (Key<'j>, Self)>, Noted> {
        let mut members: Vec<_> = object.iter().map(|(key, it)| (key.as_str(), it)).collect();
        // A tag that comes before its content spares serde from buffering the content.
        members.sort_by_key(|(_, member)| member.as_str().is_none());
        if let Some(change) = self.1.change.filter(|change| std::ptr::eq(change.object, self.0)) {
            members.retain(|(key, _)| Some(*key) != change.spoilt);
            members.splice(..0, change.spoilt.map(|key| (key, &SPOILT)));
            members.extend(change.repeated.and_then(|key| Some((key, object.get(key)?))));
        }
        let members = members.into_iter().map(move |(key, it)| (Key(key), Self(it, self.1)));
        // Flattened fields are decoded after the last member, before the object is left.
        MapDeserializer::new(members.chain(std::iter::from_fn(move || {
            self.1.passed(self.0);
            None
        })))
    }

    fn visit<V: Visitor<'j>>(self, visitor: V) -> Result<V::Value, Noted> {
        let visited = match self.0 {
            value if std::ptr::eq(value, &SPOILT) => visitor.visit_bytes(&[0xff]),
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
