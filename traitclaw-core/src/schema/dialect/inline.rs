//! The first pass: one spelling for every draft, with references and `allOf` written out.

use indexmap::IndexMap;

use super::merge::{any_of, merge, weight};
use super::note::{NoteKind, Notes, path_of};
use crate::schema::Schema;
use crate::schema::json::{Json, MAX_DEPTH, Object};
use crate::schema::keywords::{
    ALIASES, VALUE_ALIASES, applies_in_place, for_each_subschema, formats_to_bounds, is_type_name,
    type_names,
};

/// The most JSON values in a rewritten schema. References can multiply a small one past any size.
pub(super) const MAX_WEIGHT: usize = 200_000;

/// When a `$ref` is left in place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum References {
    Never,
    IfRecursive,
    WhereverPossible,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum InlineError {
    #[error(
        "the type at {0:?} contains itself, and this provider takes no references; \
         give the type a fixed depth, or take that part as `serde_json::Value`"
    )]
    Recursive(String),
    #[error("the reference {0:?} leads only back to itself; correct the schema")]
    Circular(String),
    #[error(
        "written out, the schema has over {MAX_WEIGHT} values or {MAX_DEPTH} levels; split the tool"
    )]
    TooLarge,
}

pub(super) fn inline(
    schema: &Schema,
    references: References,
    notes: &mut Notes,
) -> Result<Object, InlineError> {
    let mut inliner = Inliner {
        schema,
        references,
        notes: Notes::default(),
        open: Vec::new(),
        kept: IndexMap::new(),
        weight: 0,
        nesting: 0,
    };
    match inliner.document() {
        Err(InlineError::TooLarge) if references == References::IfRecursive => {
            inline(schema, References::WhereverPossible, notes)
        }
        result => {
            *notes = inliner.notes;
            result
        }
    }
}

struct Inliner<'s> {
    schema: &'s Schema,
    references: References,
    notes: Notes,
    /// The targets being written out, each with the depth of the value that it describes.
    open: Vec<(&'s Json, usize)>,
    /// The targets that stay references, by their names in `$defs`.
    kept: IndexMap<String, &'s Json>,
    weight: usize,
    nesting: usize,
}

impl<'s> Inliner<'s> {
    fn document(&mut self) -> Result<Object, InlineError> {
        let mut root = self.expand(&self.schema.root, "", 0)?;
        let mut definitions = Object::new();
        while let Some((name, &target)) = self.kept.get_index(definitions.len()) {
            let name = name.clone();
            let definition = self.expand(target, &name, 0)?;
            definitions.insert(name, Json::Object(definition));
        }
        if !definitions.is_empty() {
            root.insert("$defs".into(), Json::Object(definitions));
        }
        if weight(&root) > MAX_WEIGHT { Err(InlineError::TooLarge) } else { Ok(root) }
    }

    fn expand(
        &mut self,
        target: &'s Json,
        path: &str,
        depth: usize,
    ) -> Result<Object, InlineError> {
        let members = target.as_object().into_iter().flatten();
        let members = members.filter(|(key, _)| !matches!(key.as_str(), "$defs" | "definitions"));
        let copy: Object = members.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.charge(weight(&copy))?;
        self.open.push((target, depth));
        let expanded = self.node(copy, path, depth, false);
        self.open.pop();
        expanded
    }

    fn charge(&mut self, weight: usize) -> Result<(), InlineError> {
        self.weight = self.weight.saturating_add(weight);
        if self.weight > MAX_WEIGHT || self.nesting > MAX_DEPTH {
            return Err(InlineError::TooLarge);
        }
        Ok(())
    }

    fn node(
        &mut self,
        mut node: Object,
        path: &str,
        depth: usize,
        will_merge: bool,
    ) -> Result<Object, InlineError> {
        modernize(&mut node);
        self.nesting += 1;
        let mut outcome = Ok(());
        for_each_subschema(&mut node, |keyword, name, inner| {
            if outcome.is_ok() {
                let depth = depth + usize::from(!applies_in_place(keyword));
                let (taken, path) = (std::mem::take(inner), path_of(path, keyword, name));
                outcome = self
                    .node(taken.into_object(), &path, depth, keyword == "allOf")
                    .map(|done| *inner = Json::Object(done));
            }
        });
        outcome?;
        let mut parts = Vec::new();
        if let Some(Json::String(reference)) = node.shift_remove("$ref") {
            let will_merge = will_merge || node.contains_key("properties");
            parts.push(self.reference(&reference, path, depth, will_merge)?);
        }
        self.nesting -= 1;
        let all_of = node.shift_remove("allOf").unwrap_or_default().into_items();
        parts.extend(all_of.into_iter().map(Json::into_object));
        parts.extend(node.shift_remove("oneOf").map(|one| Object::from([("anyOf".into(), one)])));
        for part in parts {
            // Only two unions multiply, and they may stand at any depth.
            if has_union(&node) && has_union(&part) {
                self.charge(multiplied(&node, &part))?;
            }
            merge(&mut node, part);
        }
        Ok(node)
    }

    fn reference(
        &mut self,
        reference: &str,
        path: &str,
        depth: usize,
        will_merge: bool,
    ) -> Result<Object, InlineError> {
        let Some(target) = self.schema.resolve(reference) else {
            let message = format!("{reference:?} is not in this schema, so any value is taken");
            self.notes.add(NoteKind::Unenforced, path, message);
            return Ok(Object::new());
        };
        match self.open.iter().rfind(|(open, _)| std::ptr::eq(*open, target)) {
            Some((_, since)) if *since == depth => Err(InlineError::Circular(reference.into())),
            Some(_) if self.references == References::Never => {
                Err(InlineError::Recursive(path.into()))
            }
            Some(_) => Ok(self.keep(reference, target)),
            None if self.references == References::WhereverPossible && depth > 0 && !will_merge => {
                Ok(self.keep(reference, target))
            }
            None => {
                self.notes.add(NoteKind::Rewritten, path, "a reference is written out");
                self.expand(target, path, depth)
            }
        }
    }

    fn keep(&mut self, reference: &str, target: &'s Json) -> Object {
        let known = self.kept.iter().find(|(_, kept)| std::ptr::eq(**kept, target));
        let name = known.map(|(name, _)| name.clone()).unwrap_or_else(|| {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let mut name: String = last.chars().filter(char::is_ascii_alphanumeric).collect();
            while name.is_empty() || self.kept.contains_key(&name) {
                name.push_str("Item");
            }
            self.kept.insert(name.clone(), target);
            name
        });
        Object::from([("$ref".into(), Json::String(format!("#/$defs/{name}")))])
    }
}

fn has_union(node: &Object) -> bool {
    node.contains_key("anyOf") || node.values().filter_map(Json::as_object).any(has_union)
}

/// What merging adds: wherever both have a union, each branch is copied for each of the other's.
fn multiplied(a: &Object, b: &Object) -> usize {
    let shared = a.iter().filter_map(|(key, a)| Some((key, a, b.get(key)?)));
    let added = shared.map(|(key, a, b)| match (a, b) {
        (Json::Object(a), Json::Object(b)) => multiplied(a, b),
        (Json::Array(a), Json::Array(b)) if key == "anyOf" => {
            let total = |list: &[Json]| {
                list.iter().filter_map(Json::as_object).map(weight).fold(0, usize::saturating_add)
            };
            total(a).saturating_mul(total(b)) / 4
        }
        _ => 0,
    });
    added.fold(0, usize::saturating_add)
}

/// Respells older drafts and OpenAPI as 2020-12, and drops what means nothing to a model.
fn modernize(node: &mut Object) {
    tidy(node);
    for keyword in ["$schema", "$id", "$anchor", "$comment", "$defs", "definitions"] {
        node.shift_remove(keyword);
    }
    node.retain(|keyword, value| match keyword.as_str() {
        "type" => type_names(value).next().is_some() && type_names(value).all(is_type_name),
        "required" | "enum" | "anyOf" | "oneOf" | "allOf" => !value.items().is_empty(),
        "properties" => value.as_object().is_some(),
        "description" => value.as_str().is_some(),
        _ => true,
    });
    if let Some(Json::Object(properties)) = node.get_mut("properties") {
        properties.retain(|_, property| matches!(property, Json::Object(_) | Json::Bool(true)));
    }
    if let Some(only) = node.shift_remove("const") {
        node.insert("enum".into(), Json::Array(vec![only]));
    }
    if node.shift_remove("nullable") == Some(Json::Bool(true))
        && let Some(types) = node.get_mut("type")
    {
        *types = Json::Array(type_names(types).chain(["null"]).map(Json::from).collect());
    }
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Json::Bool(exclusive)) = node.get(flag) {
            node.shift_remove(flag);
            if exclusive && let Some(bound) = node.shift_remove(bound) {
                node.insert(flag.into(), bound);
            }
        }
    }
    let rest = node.shift_remove("additionalItems");
    if let Some(Json::Array(_)) = node.get("items") {
        let tuple = node.shift_remove("items").unwrap_or_default();
        node.insert("prefixItems".into(), tuple);
        node.extend(rest.map(|rest| ("items".into(), rest)));
    }
    if node.get("items") == Some(&Json::Bool(false)) {
        node.shift_remove("items");
        let length = node.get("prefixItems").map_or(0, |tuple| tuple.items().len());
        node.insert("maxItems".into(), Json::Number((length as i128).into()));
    }
}

/// Turns Rust's number formats into bounds, and hides aliases.
fn tidy(node: &mut Object) {
    node.shift_remove(ALIASES);
    node.shift_remove(VALUE_ALIASES);
    formats_to_bounds(node);
}

/// The schema as it is but for [`tidy`], and with `{}` for `true`, which some clients refuse.
pub(super) fn tidy_all(schema: Json) -> Json {
    let mut node = schema.into_object();
    tidy(&mut node);
    for_each_subschema(&mut node, |_, _, inner| *inner = tidy_all(std::mem::take(inner)));
    Json::Object(node)
}

/// Gives an array the `items` that providers insist on, from its tuple if it has one.
pub(super) fn ensure_items(node: &mut Object) {
    if !node.contains_key("items") {
        let tuple = node.get("prefixItems").map_or(&[][..], Json::items);
        let items = if tuple.is_empty() { Json::object([]) } else { any_of(tuple.to_vec()) };
        node.insert("items".into(), items);
    }
}
