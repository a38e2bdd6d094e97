//! Writes a shape as JSON Schema, draft 2020-12, with no references.

use super::untagged::{compete, confusion};
use super::writer::{Gap, View, Writer};
use super::{Bound, Doc, Notes, Shape};

/// What the shapes around a shape ask of it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) nullable: bool,
    /// It shares its object with other properties, so it cannot forbid them.
    pub(super) flattened: bool,
    pub(super) root: bool,
    /// Only its fields tell it from another variant, so it takes no others.
    pub(super) shut: bool,
}

impl Place {
    pub(super) const PLAIN: Self =
        Self { nullable: false, flattened: false, root: false, shut: false };
}

/// The `type` keyword without and with `null`, each whole: every write is slow at compile time.
macro_rules! kind {
    ($name:literal) => {
        (concat!(r#""type":""#, $name, '"'), concat!(r#""type":[""#, $name, r#"","null"]"#))
    };
}

impl Writer<'_> {
    pub(super) const fn root(&mut self, shape: &Shape) {
        self.schema(shape, &Notes::NONE, Place { root: true, ..Place::PLAIN });
    }

    pub(super) const fn plain(&mut self, shape: &Shape) {
        self.schema(shape, &Notes::NONE, Place::PLAIN);
    }

    pub(super) const fn schema(&mut self, shape: &Shape, notes: &Notes, place: Place) {
        match shape {
            Shape::Optional(inner) => self.schema(inner, notes, Place { nullable: true, ..place }),
            Shape::Newtype(inner) => self.schema(inner, notes, place),
            Shape::InputOnly(inner) => {
                self.survey.input_only = true;
                self.schema(inner, notes, place);
            }
            Shape::Unchecked(inner) => {
                self.survey.needs_validation = true;
                self.schema(inner, notes, place);
            }
            Shape::Noted(inner, own) if notes.collides_with(own) => {
                self.open(b'{');
                self.member(r#""allOf":["#);
                self.schema(inner, notes, place);
                self.byte(b',');
                self.schema(inner, own, place);
                self.byte(b']');
                self.close(b'}');
            }
            Shape::Noted(inner, own) => self.schema(inner, &notes.over(own), place),
            _ => {
                if let Shape::Foreign(make) = *shape {
                    let Place { nullable, flattened, .. } = place;
                    if self.fill(Gap { make, notes: *notes, nullable, flattened }) {
                        return;
                    }
                }
                self.open(b'{');
                self.keywords(shape, notes, place);
                self.close(b'}');
            }
        }
    }

    const fn keywords(&mut self, shape: &Shape, notes: &Notes, place: Place) {
        match shape {
            Shape::Null => self.member(r#""type":"null""#),
            Shape::Boolean => self.kind(kind!("boolean"), place),
            Shape::Integer(..) => self.kind(kind!("integer"), place),
            Shape::Float => self.kind(kind!("number"), place),
            Shape::String | Shape::Names { .. } => self.kind(kind!("string"), place),
            Shape::List(_) | Shape::Tuple(_) => self.kind(kind!("array"), place),
            Shape::Map(..) | Shape::Object(_) => self.kind(kind!("object"), place),
            Shape::Union(branches, _) if all_objects(branches) => self.kind(kind!("object"), place),
            Shape::Any if matches!(self.view, View::Decoder) => {
                self.member(r#""$comment":"kept whole""#);
            }
            Shape::Foreign(_) => self.member(r#""$comment":"completed at run time""#),
            _ => {}
        }
        self.description(shape, notes);
        match shape {
            Shape::Integer(least, most) if !notes.constrain() => self.range(*least, *most),
            Shape::Integer(least, most) => {
                self.range(Bound::greater(notes.min, *least), Bound::lesser(notes.max, *most));
            }
            Shape::Names { list, aliases, .. } => {
                self.survey.nested = true;
                self.member(r#""enum":["#);
                self.push(list);
                self.push(if place.nullable { ",null]" } else { "]" });
                if !aliases.is_empty() {
                    self.list(r#""x-value-aliases":["#, aliases);
                }
            }
            Shape::List(item) => {
                self.member(r#""items":"#);
                match notes.items {
                    Some(notes) => self.schema(item, notes, Place::PLAIN),
                    None => self.plain(item),
                }
            }
            Shape::Tuple(items) => {
                self.member(r#""prefixItems":"#);
                self.schemas(items, Place::PLAIN, 0);
                self.length(shape, &Notes::of_length(items.len()));
            }
            Shape::Map(key, value) => self.entries(key, value, !place.flattened),
            Shape::Object(object) => self.object(object, place),
            Shape::Union(branches, untagged) => {
                let tagless = branches.split_at(branches.len() - *untagged).1;
                // A tool's own variants are chosen by us, not by serde.
                if let (false, Some(problem)) = (place.root, confusion(tagless, place)) {
                    self.refuse(self.property, problem);
                }
                // Serde takes a tagged enum in more forms than its schema does.
                self.survey.needs_validation = true;
                self.survey.untagged |= *untagged > 0;
                self.member(match (self.view, *untagged) {
                    (View::Decoder, 0) => r#""oneOf":"#,
                    _ => r#""anyOf":"#,
                });
                let shut = if place.shut || compete(branches) { *untagged } else { 0 };
                self.schemas(branches, Place { root: false, ..place }, shut);
            }
            _ => {}
        }
        if notes.constrain() {
            self.constraints(shape, notes);
        }
        if let Some(format) = notes.format {
            self.string(r#""format":""#, format);
        }
        if let Some(examples) = notes.examples {
            self.list(r#""examples":["#, examples);
        }
    }

    const fn kind(&mut self, (plain, nullable): (&str, &str), place: Place) {
        self.member(if place.nullable { nullable } else { plain });
    }

    const fn description(&mut self, shape: &Shape, notes: &Notes) {
        let legend = match shape {
            Shape::Names { legend, .. } if !legend.is_empty() => Some(*legend),
            _ => None,
        };
        if let (None, None) = (notes.doc, legend) {
            return;
        }
        self.member(r#""description":""#);
        match notes.doc {
            Some(Doc::Escaped(doc)) => self.push(doc),
            Some(Doc::Raw(doc)) => self.escaped(doc),
            None => {}
        }
        if let Some(legend) = legend {
            if notes.doc.is_some() {
                self.push(r"\n");
            }
            self.push(legend);
        }
        self.byte(b'"');
    }

    /// Writes a list of schemas, of which the last `shut` take no unknown fields.
    const fn schemas(&mut self, mut shapes: &[&Shape], place: Place, shut: usize) {
        self.open(b'[');
        while let [shape, rest @ ..] = shapes {
            self.next();
            self.schema(
                shape,
                &Notes::NONE,
                Place { nullable: false, shut: rest.len() < shut, ..place },
            );
            shapes = rest;
        }
        if place.nullable {
            self.member(r#"{"type":"null"}"#);
        }
        self.close(b']');
    }

    pub(super) const fn entries(&mut self, key: &Shape, value: &Shape, alone: bool) {
        match key.bare() {
            _ if !alone || matches!(key, Shape::String) => {}
            Shape::Integer(least, _) => {
                let signed = !matches!(least, Some(least) if !least.is_negative());
                self.member(r#""propertyNames":{"pattern":"^(0|"#);
                self.push(if signed { r#"-?[1-9][0-9]*)$"}"# } else { r#"[1-9][0-9]*)$"}"# });
            }
            Shape::Boolean => self.member(r#""propertyNames":{"enum":["true","false"]}"#),
            Shape::String | Shape::Names { .. } | Shape::Foreign(_) => {
                self.member(r#""propertyNames":"#);
                self.plain(key);
            }
            _ => self.refuse(
                self.property,
                "has a map whose keys are neither strings nor integers; use a list of structs",
            ),
        }
        self.member(r#""additionalProperties":"#);
        self.plain(value);
    }

    const fn constraints(&mut self, shape: &Shape, notes: &Notes) {
        self.survey.needs_validation = true;
        self.survey.constrained |= notes.declared;
        if !matches!(shape, Shape::Integer(..)) {
            self.range(notes.min, notes.max);
        }
        if shape.is_unknown() {
            self.length(&Shape::String, notes);
            self.length(&Shape::List(&Shape::Any), notes);
            self.length(&Shape::Map(&Shape::Any, &Shape::Any), notes);
        } else {
            self.length(shape, notes);
        }
        if let Some(pattern) = notes.pattern {
            self.string(r#""pattern":""#, pattern);
        }
        if notes.unique {
            self.member(r#""uniqueItems":true"#);
        }
    }

    const fn range(&mut self, min: Option<Bound>, max: Option<Bound>) {
        self.bound(r#""minimum":"#, min);
        self.bound(r#""maximum":"#, max);
    }

    const fn length(&mut self, shape: &Shape, notes: &Notes) {
        let (min, max) = match shape {
            Shape::List(_) | Shape::Tuple(_) => (r#""minItems":"#, r#""maxItems":"#),
            Shape::Map(..) => (r#""minProperties":"#, r#""maxProperties":"#),
            _ => (r#""minLength":"#, r#""maxLength":"#),
        };
        self.bound(min, notes.min_length);
        self.bound(max, notes.max_length);
    }

    const fn bound(&mut self, keyword: &str, bound: Option<Bound>) {
        if let Some(bound) = bound {
            self.member(keyword);
            bound.write(self);
        }
    }

    pub(super) const fn list(&mut self, opening: &str, items: &str) {
        self.member(opening);
        self.push(items);
        self.byte(b']');
    }

    const fn string(&mut self, opening: &str, escaped: &str) {
        self.member(opening);
        self.push(escaped);
        self.byte(b'"');
    }
}

const fn all_objects(shapes: &[&Shape]) -> bool {
    match shapes {
        [] => true,
        [shape, rest @ ..] => {
            matches!(shape, Shape::Object(_) | Shape::Noted(Shape::Object(_), _))
                && all_objects(rest)
        }
    }
}
