//! Objects with known properties, and what `#[serde(flatten)]` merges into them.

use super::render::Place;
use super::untagged::overlaps;
use super::writer::Writer;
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

/// One pass over an object's fields, those of flattened structs included.
#[derive(Clone, Copy)]
enum Pass {
    Properties,
    Required,
    /// What cannot be merged into the properties.
    Parts,
    OtherKeys,
}

impl Field {
    pub(super) fn is_called(&self, key: &str) -> bool {
        let aliases = self.aliases.into_iter().flat_map(|list| list.split(','));
        aliases.chain([self.name]).any(|name| name.trim_matches('"') == key)
    }

    const fn is_flattened(&self) -> bool {
        matches!(self.presence, Presence::Flattened | Presence::Body)
    }

    const fn is_required(&self) -> bool {
        match self.presence {
            Presence::ByType => !self.shape.is_optional(),
            presence => matches!(presence, Presence::Required),
        }
    }
}

impl Object {
    const fn is_closed(&self) -> bool {
        match self.fields {
            [.., Field { presence: Presence::Body, shape, .. }] => {
                matches!(shape.bare(), Shape::Object(body) if body.closed)
            }
            _ => self.closed,
        }
    }

    const fn refuses_others(&self, shut: bool) -> bool {
        self.is_closed() || (shut && self.lists_all())
    }

    /// Whether it reads no keys but its properties, as it would with a flattened map or enum.
    pub(super) const fn lists_all(&self) -> bool {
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

    /// Whether `key` names a property.
    pub(super) fn has(&self, key: &str) -> bool {
        self.fields.iter().any(|field| match field.shape.bare() {
            Shape::Object(inner) if field.is_flattened() => inner.has(key),
            _ => !field.is_flattened() && field.is_called(key),
        })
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

    const fn has_flattened(&self) -> bool {
        let mut fields = self.fields;
        while let [field, rest @ ..] = fields {
            if let Presence::Flattened | Presence::Body = field.presence {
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
    const fn name_repeated_in(&self, whole: &Self) -> Option<&'static str> {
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

impl Writer<'_> {
    pub(super) const fn object(&mut self, object: &Object, place: Place) {
        self.survey.nested |= !place.root;
        self.member(r#""properties":"#);
        self.open(b'{');
        self.fields(object.fields, Pass::Properties, place, false);
        self.close(b'}');
        if self.fields(object.fields, Pass::Required, place, false) {
            self.close(b']');
        }
        if object.one_of {
            self.member(r#""minProperties":1,"maxProperties":1"#);
        }
        if object.refuses_others(place.shut) && !place.flattened {
            self.member(r#""additionalProperties":false"#);
        }
        if object.has_flattened() {
            if let Some(name) = object.name_repeated_in(object) {
                self.refuse(name, "is the name of two fields once flattened; rename one");
            }
            // Serde buffers what is flattened, and is less exact about it.
            self.survey.needs_validation = true;
            if self.fields(object.fields, Pass::Parts, place, false) {
                self.close(b']');
            } else if !place.flattened {
                self.fields(object.fields, Pass::OtherKeys, place, false);
            }
        }
    }

    /// Returns whether the pass has written anything, which `begun` says of earlier fields.
    const fn fields(
        &mut self,
        mut fields: &[Field],
        pass: Pass,
        place: Place,
        mut begun: bool,
    ) -> bool {
        while let [field, rest @ ..] = fields {
            fields = rest;
            match pass {
                _ if field.is_flattened() => {
                    begun = self.flattened(field.shape, pass, place, begun)
                }
                Pass::Properties => self.property(field),
                Pass::Required if field.is_required() => {
                    self.list_member(r#""required":"#, begun);
                    self.push(field.name);
                    begun = true;
                }
                _ => {}
            }
        }
        begun
    }

    const fn property(&mut self, field: &Field) {
        if let Presence::Defaulted = field.presence {
            self.survey.null_matters |= field.shape.is_optional() || field.shape.is_unknown();
        }
        self.property = field.name;
        self.member(field.name);
        self.byte(b':');
        let start = self.survey.len;
        self.schema(field.shape, field.notes, Place::PLAIN);
        if let Some(aliases) = field.aliases {
            self.reopen(start);
            self.list(r#""x-aliases":["#, aliases);
            self.close(b'}');
        }
    }

    const fn flattened(&mut self, shape: &Shape, pass: Pass, place: Place, begun: bool) -> bool {
        self.survey.input_only |= shape.is_input_only();
        match (shape.bare(), pass) {
            (Shape::Object(inner), _) => self.fields(inner.fields, pass, place, begun),
            (Shape::Map(key, value), Pass::OtherKeys) if !begun => {
                self.entries(key, value, false);
                true
            }
            (Shape::Union(..) | Shape::Foreign(_), Pass::Parts) => {
                self.list_member(r#""allOf":"#, begun);
                self.schema(shape, &Notes::NONE, Place { flattened: true, root: false, ..place });
                true
            }
            _ => begun,
        }
    }

    const fn list_member(&mut self, keyword: &str, begun: bool) {
        if !begun {
            self.member(keyword);
            self.open(b'[');
        }
        self.next();
    }
}
