//! Objects with known properties.

use super::untagged::overlaps;
use super::{Notes, Shape};

/// An object with known properties.
pub struct Object {
    /// In the order written.
    pub fields: &'static [Field],
    /// Whether other properties are refused.
    pub closed: bool,
    /// Whether exactly one property is given: an enum, in the form that suits a tool's root.
    pub one_of: bool,
}

/// A property, or a flattened type.
pub struct Field {
    /// As a JSON string, with its quotes.
    pub name: &'static str,
    /// Other names for it, as JSON strings between commas.
    pub aliases: Option<&'static str>,
    /// Its value.
    pub shape: &'static Shape,
    /// Its description and constraints.
    pub notes: &'static Notes,
    /// Whether it must be given.
    pub presence: Presence,
}

/// Whether a field must be given.
#[derive(Clone, Copy)]
pub enum Presence {
    /// Unless it is an `Option`.
    ByType,
    /// Always.
    Required,
    /// Never.
    Optional,
    /// Never, and what stands in for it may not be what `null` decodes to.
    Defaulted,
    /// Its own properties stand in its place.
    Flattened,
    /// Flattened, and it decides whether others are refused: the inside of a newtype variant.
    Body,
}

impl Presence {
    /// For a field whose shape is not its type's.
    pub const fn optional_if(optional: bool) -> Self {
        if optional { Self::Optional } else { Self::Required }
    }
}

impl Field {
    pub(super) fn is_called(&self, key: &str) -> bool {
        let aliases = self.aliases.into_iter().flat_map(|list| list.split(','));
        aliases.chain([self.name]).any(|name| name.trim_matches('"') == key)
    }

    pub(super) const fn is_flattened(&self) -> bool {
        matches!(self.presence, Presence::Flattened | Presence::Body)
    }

    pub(super) const fn is_required(&self) -> bool {
        match self.presence {
            Presence::ByType => !self.shape.is_optional(),
            presence => matches!(presence, Presence::Required),
        }
    }
}

impl Object {
    pub(super) const fn is_closed(&self) -> bool {
        match self.fields {
            [.., Field { presence: Presence::Body, shape, .. }] => {
                matches!(shape.bare(), Shape::Object(body) if body.closed)
            }
            _ => self.closed,
        }
    }

    pub(super) const fn refuses_others(&self, shut: bool) -> bool {
        self.is_closed() || (shut && self.lists_all())
    }

    /// Whether it reads no keys but its properties, as it would with a flattened map or enum.
    const fn lists_all(&self) -> bool {
        let mut fields = self.fields;
        while let [field, rest @ ..] = fields {
            match field.shape.bare() {
                _ if !field.is_flattened() => {}
                Shape::Object(inner) if inner.lists_all() => {}
                Shape::Null => {}
                _ => return false,
            }
            fields = rest;
        }
        true
    }

    /// Whether serde would decode a value of `later` as this, and lose some of its fields.
    pub(super) const fn swallows(&self, later: &Self) -> bool {
        if self.is_closed() || self.has_flattened() || later.has_flattened() {
            return false;
        }
        let (mut fields, mut loses) = (later.fields, false);
        while let [field, rest @ ..] = fields {
            match self.field(field.name) {
                Some(own) if field.is_required() && !overlaps(own.shape, field.shape, true) => {
                    return false;
                }
                own => loses |= own.is_none(),
            }
            fields = rest;
        }
        loses && !later.forbids_a_need_of(self, true)
    }

    const fn field(&self, name: &str) -> Option<&Field> {
        let mut fields = self.fields;
        while let [field, rest @ ..] = fields {
            if same(field.name.as_bytes(), name.as_bytes()) {
                return Some(field);
            }
            fields = rest;
        }
        None
    }

    pub(super) const fn has_flattened(&self) -> bool {
        let mut fields = self.fields;
        while let [field, rest @ ..] = fields {
            if field.is_flattened() {
                return true;
            }
            fields = rest;
        }
        false
    }

    /// Whether no value fits both, because `other` requires a property that this refuses.
    pub(super) const fn forbids_a_need_of(&self, other: &Self, shut: bool) -> bool {
        let mut fields = other.fields;
        while let [field, rest @ ..] = fields {
            let forbids = match field.shape.bare() {
                Shape::Object(inner) if field.is_flattened() => self.forbids_a_need_of(inner, shut),
                _ => {
                    field.is_required() && self.refuses_others(shut) && self.count(field.name) == 0
                }
            };
            if forbids {
                return true;
            }
            fields = rest;
        }
        false
    }

    /// How many properties have this name.
    const fn count(&self, name: &str) -> usize {
        let (mut count, mut fields) = (0, self.fields);
        while let [field, rest @ ..] = fields {
            count += match field.shape.bare() {
                Shape::Object(inner) if field.is_flattened() => inner.count(name),
                _ => same(field.name.as_bytes(), name.as_bytes()) as usize,
            };
            fields = rest;
        }
        count
    }

    /// A name that `whole` has twice. The macro compares a type's own names, but cannot see into a
    /// flattened type.
    pub(super) const fn name_repeated_in(&self, whole: &Self) -> Option<&'static str> {
        let (mut repeated, mut fields) = (None, self.fields);
        while let (None, [field, rest @ ..]) = (repeated, fields) {
            repeated = match field.shape.bare() {
                Shape::Object(inner) if field.is_flattened() => inner.name_repeated_in(whole),
                _ if field.is_flattened() || whole.count(field.name) == 1 => None,
                _ => Some(field.name),
            };
            fields = rest;
        }
        repeated
    }
}

const fn same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same(a, b),
        _ => a.is_empty() && b.is_empty(),
    }
}
