//! Writes an object's properties, and what `#[serde(flatten)]` merges into them.

use super::render::Place;
use super::writer::{View, Writer};
use super::{Field, Notes, Object, Presence, Shape};

/// One pass over an object's fields, those of flattened structs included.
#[derive(Clone, Copy)]
enum Pass {
    Properties,
    Required,
    /// What cannot be merged into the properties.
    Parts,
    OtherKeys,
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
        let is_closed = match self.view {
            View::Model => object.refuses_others(place.shut) && !place.flattened,
            View::Decoder => object.is_closed() && (place.shut || !place.flattened),
        };
        if is_closed {
            self.member(r#""additionalProperties":false"#);
        }
        if object.has_flattened() {
            if let Some(name) = object.name_repeated_in(object) {
                self.refuse(name, "is the name of two fields once flattened; rename one");
            }
            // Serde buffers what is flattened, and is less exact about it.
            self.survey.needs_validation = true;
            let has_parts = self.fields(object.fields, Pass::Parts, place, false);
            if has_parts {
                self.close(b']');
            }
            if matches!(self.view, View::Decoder) || !(has_parts || place.flattened) {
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
            (Shape::Any, Pass::OtherKeys) if !begun && matches!(self.view, View::Decoder) => {
                self.member(r#""additionalProperties":true"#);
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
