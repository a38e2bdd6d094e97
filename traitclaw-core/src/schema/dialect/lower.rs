//! The third pass: only what one provider takes.

use std::collections::HashSet;

use super::inline::ensure_items;
use super::merge::{any_of, append_description, distribute};
use super::note::{Note, NoteKind, Notes, path_of};
use super::nullable::{allow_null, simplify};
use super::root::{HAS_EMPTY_FORM, SOMETIMES_REQUIRED};
use super::rules::{MEANINGFUL, Null, Rules, STRUCTURE, suits_a_grammar};
use crate::schema::Schema;
use crate::schema::json::{Json, Object};
use crate::schema::keywords::for_each_subschema;
use crate::schema::problem::{describe, join};

pub(super) struct Lowering<'a> {
    schema: &'a Schema,
    rules: &'a Rules,
    null_is_absent: bool,
    pub(super) notes: Notes,
    /// Why the schema cannot be said in a subset, in which case the result is of no use.
    pub(super) obstacle: Option<Note>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    OptionalField,
    Other,
}

impl<'a> Lowering<'a> {
    pub(super) fn run(
        schema: &'a Schema,
        root: &Json,
        rules: &'a Rules,
        null_is_absent: bool,
        notes: Notes,
    ) -> (Json, Self) {
        let mut lowering = Self { schema, rules, null_is_absent, notes, obstacle: None };
        (lowering.lower(root.clone(), "", Place::Root), lowering)
    }

    fn lower(&mut self, node: Json, path: &str, place: Place) -> Json {
        let mut node = node.into_object();
        let sometimes_required = node.shift_remove(SOMETIMES_REQUIRED).is_some();
        if node.shift_remove(HAS_EMPTY_FORM).is_some() && self.rules.requires_all {
            self.block(path, "one of its forms has no fields");
        }
        let takes_null = simplify(&mut node);
        let null_is_absent =
            !sometimes_required && node.get("default").map_or(self.null_is_absent, Json::is_null);
        let nullable = match place {
            Place::OptionalField => self.optional_offers_null(takes_null, null_is_absent, path),
            _ => takes_null,
        };
        if !nullable && takes_null {
            node.retain(|keyword, value| keyword != "default" || !value.is_null());
        }
        self.note_unenforced(&node, path);
        if self.rules.subset.is_some() {
            self.narrow_structure(&mut node, path, place);
        }
        let required = node.get("required").map_or(&[][..], Json::items);
        let required: HashSet<String> =
            required.iter().filter_map(Json::as_str).map(Into::into).collect();
        for_each_subschema(&mut node, |keyword, name, inner| {
            // A condition is no field: its nulls and types must stay as they are.
            if !matches!(keyword, "not" | "if" | "contains" | "propertyNames") {
                let optional =
                    keyword == "properties" && name.is_some_and(|n| !required.contains(n));
                let place = if optional { Place::OptionalField } else { Place::Other };
                *inner = self.lower(std::mem::take(inner), &path_of(path, keyword, name), place);
            }
        });
        self.narrow_keywords(&mut node, path);
        match node.get("type").and_then(Json::as_str) {
            Some("array") => ensure_items(&mut node),
            Some("object") if place == Place::Root || self.rules.closed => self.complete(&mut node),
            _ => {}
        }
        if self.rules.closed && node.len() > 1 && place != Place::Root {
            // Strict mode takes nothing beside a reference.
            let reference = node.shift_remove("$ref").map(|to| Json::object([("$ref", to)]));
            node.extend(reference.map(|only| ("anyOf".into(), Json::Array(vec![only]))));
        }
        if nullable {
            allow_null(&mut node, self.rules.null);
        }
        Json::Object(node)
    }

    fn optional_offers_null(&mut self, takes_null: bool, null_is_absent: bool, path: &str) -> bool {
        let null_means_more = takes_null && !null_is_absent;
        if !self.rules.requires_all {
            return null_means_more || (takes_null && !self.rules.omits_needless_null);
        }
        if null_means_more {
            self.block(path, "leaving it out may not mean the same as null");
        }
        self.notes.add(NoteKind::Rewritten, path, "required, with null for leaving it out");
        true
    }

    fn complete(&self, node: &mut Object) {
        let properties = node.entry("properties".into()).or_insert_with(|| Json::object([]));
        if self.rules.requires_all {
            let names = properties.as_object().into_iter().flat_map(Object::keys);
            let names = names.map(|name| name.as_str().into()).collect();
            node.insert("required".into(), Json::Array(names));
        }
        if self.rules.closed {
            node.insert("additionalProperties".into(), Json::Bool(false));
        }
    }

    fn note_unenforced(&mut self, node: &Object, path: &str) {
        let pattern = node.get("pattern").and_then(Json::as_str);
        if pattern.is_some_and(|pattern| self.schema.pattern(pattern).is_none()) {
            let message = "the pattern is malformed, or uses look-around, a back-reference or \\p";
            self.notes.add(NoteKind::Unenforced, path, message);
        }
        for keyword in ["unevaluatedItems", "$dynamicRef", "$recursiveRef"] {
            if node.contains_key(keyword) {
                self.notes.add(NoteKind::Unenforced, path, format!("`{keyword}` is not checked"));
            }
        }
    }

    /// Brings unions, tuples and objects into the forms that the subsets have.
    fn narrow_structure(&mut self, node: &mut Object, path: &str, place: Place) {
        if node.contains_key("anyOf") {
            let outer = ["description", "default", "examples"].map(|k| node.shift_remove_entry(k));
            let branches = distribute(std::mem::take(node));
            node.insert("anyOf".into(), Json::Array(branches));
            node.extend(outer.into_iter().flatten());
            return;
        }
        if let Some(tuple) = node.shift_remove("prefixItems").map(Json::into_items)
            && !tuple.is_empty()
        {
            let order = join(tuple.iter().map(|item| describe(self.schema, item)), "; ");
            append_description(node, &format!("(in this order: {order})"));
            self.notes.add(
                NoteKind::Described,
                path,
                "the tuple's order moves into the description",
            );
            let items = any_of(tuple.into_iter().chain(node.shift_remove("items")));
            node.insert("items".into(), items);
        }
        if let Some(reason) = self.inexpressible(node, place) {
            self.block(path, reason);
        }
    }

    fn inexpressible(&self, node: &Object, place: Place) -> Option<&'static str> {
        let has = |keyword: &str| node.contains_key(keyword);
        if has("$ref") {
            return (!self.takes("$ref")).then_some("it is a reference");
        }
        if ["if", "dependentSchemas", "dependencies"].into_iter().any(has) {
            return Some("it has conditions");
        }
        let properties = node.get("properties").and_then(Json::as_object);
        let others = node.get("additionalProperties").or(node.get("unevaluatedProperties"));
        let mut required = node.get("required").into_iter().flat_map(Json::items);
        let is_listed =
            |name: &Json| properties.zip(name.as_str()).is_some_and(|(p, n)| p.contains_key(n));
        match node.get("type").and_then(Json::as_str) {
            None => Some("it takes any value"),
            Some("array") if !has("items") => Some("its items may be anything"),
            Some("object")
                if has("patternProperties")
                    || others.map_or(properties.is_none(), |rest| *rest != Json::Bool(false))
                    || !required.all(is_listed) =>
            {
                Some("it takes keys that it does not list")
            }
            Some("object") if !self.rules.closed && place != Place::Root => {
                properties.is_none_or(Object::is_empty).then_some("it is an empty object")
            }
            _ => None,
        }
    }

    fn takes(&self, keyword: &str) -> bool {
        self.rules
            .subset
            .is_none_or(|(own, _)| STRUCTURE.contains(&keyword) || own.contains(&keyword))
    }

    fn sends(&self, keyword: &str, value: &Json) -> bool {
        let Some((_, formats)) = self.rules.subset else {
            return !self.rules.may_become_grammar || suits_a_grammar(keyword, value);
        };
        match keyword {
            "format" => value.as_str().is_some_and(|format| formats.contains(&format)),
            "enum" => value.items().iter().all(|choice| match choice {
                Json::String(text) => self.rules.closed || !text.is_empty(),
                Json::Array(_) | Json::Object(_) => false,
                _ => self.rules.null != Null::Flag,
            }),
            "pattern" if value.as_str().and_then(|p| self.schema.pattern(p)).is_none() => false,
            "minItems" if value.as_number().is_some_and(|n| n.as_f64() <= 1.0) => true,
            _ => self.takes(keyword),
        }
    }

    /// Moves what the provider does not take into the description.
    fn narrow_keywords(&mut self, node: &mut Object, path: &str) {
        let mut moved = Vec::new();
        node.retain(|keyword, value| {
            let is_sent = self.sends(keyword, value);
            if !is_sent && MEANINGFUL.contains(&keyword.as_str()) && !value.is_null() {
                let message = format!("`{keyword}` moves into the description");
                self.notes.add(NoteKind::Described, path, message);
                let counts_fields = self.rules.requires_all && keyword.ends_with("Properties");
                let aside = if counts_fields { " that are not null" } else { "" };
                moved.push(format!("{keyword}: {value}{aside}"));
            }
            is_sent
        });
        if !moved.is_empty() {
            append_description(node, &format!("({})", moved.join(", ")));
        }
    }

    fn block(&mut self, path: &str, reason: &str) {
        let outcome = if self.rules.closed { "not strict" } else { "sent as JSON Schema" };
        let note = || Note::new(NoteKind::Fallback, path, format!("{outcome}: {reason}"));
        self.obstacle.get_or_insert_with(note);
    }
}
