//! Validation of a value against a schema.

use std::cell::Cell;
use std::collections::HashSet;

use super::Schema;
use super::json::{Json, MAX_DEPTH, Object};
use super::keywords::{choices_allow, item, missing, property, type_allows};
use super::problem::{Path, Problems, describe, join};
use super::scalar::broken_bound;
use crate::ArgumentError;

/// One check of one input. Unions and references can multiply the work without end, so it has a
/// number of steps that grows with the input, and fails when they are used up.
pub(super) struct Checker<'s> {
    pub(super) schema: &'s Schema,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    /// Whether bounds, patterns and the like are let pass, as serde lets them.
    types_only: Cell<bool>,
}

impl<'s> Checker<'s> {
    pub(super) fn new(schema: &'s Schema, input_bytes: usize) -> Self {
        let steps_left = Cell::new(200_000 + 64 * input_bytes);
        Self { schema, steps_left, depth: Cell::new(0), types_only: Cell::new(false) }
    }

    /// Takes one step into a schema, or gives the default if there are none left.
    pub(super) fn step<T: Default>(&self, work: impl FnOnce() -> T) -> T {
        let depth = self.depth.get();
        if depth > 4 * MAX_DEPTH {
            self.steps_left.set(0);
        }
        let Some(left) = self.steps_left.get().checked_sub(1) else { return T::default() };
        self.steps_left.set(left);
        self.depth.set(depth + 1);
        let result = work();
        self.depth.set(depth);
        result
    }

    pub(super) fn report(&self, value: &Json) -> Result<(), ArgumentError> {
        let mut problems = Problems::explained();
        self.check(&self.schema.root, value, &Path::Root, &mut problems);
        self.verdict(problems)
    }

    pub(super) fn verdict(&self, problems: Problems) -> Result<(), ArgumentError> {
        if self.steps_left.get() == 0 {
            return Err(ArgumentError::new(
                "The input takes too many steps to check against its schema. Send a simpler one.",
            ));
        }
        if problems.is_empty() { Ok(()) } else { Err(ArgumentError::new(problems.into_message())) }
    }

    pub(super) fn fits(&self, node: &Json, value: &Json) -> bool {
        let mut problems = Problems::unexplained();
        self.check(node, value, &Path::Root, &mut problems);
        problems.is_empty()
    }

    pub(super) fn fits_types(&self, node: &Json, value: &Json) -> bool {
        self.types_only.set(true);
        let fits = self.fits(node, value);
        self.types_only.set(false);
        fits
    }

    pub(super) fn check(&self, node: &Json, value: &Json, path: &Path<'_>, out: &mut Problems) {
        if out.is_full() {
            return;
        }
        self.step(|| match node {
            Json::Bool(false) => out.expected(path, value, || "nothing".into()),
            _ if !type_allows(node, value) || !choices_allow(node, value) => {
                out.expected(path, value, || describe(self.schema, node));
            }
            Json::Object(keywords) => {
                match value {
                    Json::Object(object) => self.check_members(node, object, path, out),
                    Json::Array(items) => self.check_items(node, items, path, out),
                    _ => {}
                }
                for (keyword, argument) in keywords {
                    self.check_keyword(node, keyword, argument, value, path, out);
                }
            }
            _ => {}
        });
    }

    fn check_keyword(
        &self,
        node: &Json,
        keyword: &str,
        argument: &Json,
        value: &Json,
        path: &Path<'_>,
        out: &mut Problems,
    ) {
        let applied = match keyword {
            "type" | "description" | "properties" | "required" => None,
            "$ref" => self.schema.target(node),
            "if" => node.get(if self.fits(argument, value) { "then" } else { "else" }),
            "allOf" => {
                return argument.items().iter().for_each(|part| self.check(part, value, path, out));
            }
            "anyOf" | "oneOf" => return self.check_union(node, keyword, value, path, out),
            "not" if self.fits(argument, value) => {
                return out.expected(path, value, || format!("what does not fit {argument}"));
            }
            "dependentRequired" | "dependentSchemas" | "dependencies" => {
                return self.check_dependencies(argument, value, path, out);
            }
            "unevaluatedProperties" => return self.check_rest(node, argument, value, path, out),
            _ if self.types_only.get() => None,
            _ => {
                if let Some(what) = broken_bound(self.schema, node, keyword, argument, value) {
                    out.expected(path, value, || what);
                }
                None
            }
        };
        if let Some(applied) = applied {
            self.check(applied, value, path, out);
        }
    }

    /// The schemas that `node` has for the member `key`.
    pub(super) fn member_schemas<'n>(&self, node: &'n Json, key: &str) -> Vec<&'n Json> {
        let mut found: Vec<_> = property(node, key).map(|(_, named)| named).into_iter().collect();
        for (pattern, matched) in node.members("patternProperties") {
            match self.schema.pattern(pattern) {
                Some(regex) if regex.is_match(key) => found.push(matched),
                Some(_) => {}
                None => found.push(&Json::Bool(true)),
            }
        }
        if found.is_empty() {
            found.extend(node.get("additionalProperties"));
        }
        found
    }

    fn check_members(&self, node: &Json, object: &Object, path: &Path<'_>, out: &mut Problems) {
        for name in missing(node, object) {
            out.add(&Path::Key(path, name), || {
                let wanted = property(node, name).map_or(&Json::Null, |(_, wanted)| wanted);
                format!("missing field, expected {}", describe(self.schema, wanted))
            });
        }
        for (key, member) in object {
            if out.is_full() {
                return;
            }
            let path = Path::Key(path, key);
            if let Some(names) = node.get("propertyNames") {
                self.check(names, &key.as_str().into(), &path, out);
            }
            for schema in self.member_schemas(node, key) {
                match schema {
                    Json::Bool(false) => out.add(&path, || unknown_field(node)),
                    _ => self.check(schema, member, &path, out),
                }
            }
        }
    }

    fn check_items(&self, node: &Json, items: &[Json], path: &Path<'_>, out: &mut Problems) {
        for (index, value) in items.iter().enumerate() {
            let Some(schema) = item(node, index).filter(|_| !out.is_full()) else { break };
            self.check(schema, value, &Path::Index(path, index), out);
        }
        if self.types_only.get() {
            return;
        }
        if node.get("uniqueItems") == Some(&Json::Bool(true)) {
            let mut seen = HashSet::new();
            if let Some(index) = items.iter().position(|value| !seen.insert(value)) {
                out.expected(&Path::Index(path, index), &items[index], || "no repeats".into());
            }
        }
        if let Some(wanted) = node.get("contains") {
            let found = items.iter().filter(|value| self.fits(wanted, value)).count() as f64;
            let bound = |keyword| node.get(keyword).and_then(Json::as_number).map(|n| n.as_f64());
            let (min, max) = (bound("minContains").unwrap_or(1.0), bound("maxContains"));
            if found < min || max.is_some_and(|max| found > max) {
                let max = max.map_or("or more".into(), |max| format!("to {max}"));
                out.add(path, || format!("expected {min} {max} items like {wanted}, got {found}"));
            }
        }
    }

    fn check_dependencies(&self, rules: &Json, value: &Json, path: &Path<'_>, out: &mut Problems) {
        let rules = rules.as_object().into_iter().flatten();
        for (given, rule) in rules.filter(|(given, _)| value.get(given).is_some()) {
            let needed = rule.items().iter().filter_map(Json::as_str);
            for name in needed.filter(|name| value.get(name).is_none()) {
                out.add(&Path::Key(path, name), || format!("missing field, needed with {given}"));
            }
            self.check(rule, value, path, out);
        }
    }

    fn check_rest(
        &self,
        node: &Json,
        rest: &Json,
        value: &Json,
        at: &Path<'_>,
        out: &mut Problems,
    ) {
        let mut applied = Vec::new();
        self.collect_applied(node, value, &mut applied);
        if applied.iter().skip(1).any(|inner| inner.get("unevaluatedProperties").is_some()) {
            return;
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            if applied.iter().all(|schema| self.member_schemas(schema, key).is_empty()) {
                self.check(rest, member, &Path::Key(at, key), out);
            }
        }
    }

    /// Collects `node` and every schema that it applies to the same value.
    fn collect_applied<'n>(&'n self, node: &'n Json, value: &Json, applied: &mut Vec<&'n Json>) {
        self.step(|| {
            applied.push(node);
            let condition = node.get("if").map(|test| match self.fits(test, value) {
                true => [Some(test), node.get("then")],
                false => [None, node.get("else")],
            });
            let branches = node.list("anyOf").iter().chain(node.list("oneOf"));
            let dependents = node.members("dependentSchemas");
            let inner = (self.schema.target(node).into_iter().chain(node.list("allOf")))
                .chain(branches.filter(|branch| self.fits(branch, value)))
                .chain(condition.into_iter().flatten().flatten())
                .chain(dependents.filter_map(|(given, rule)| value.get(given).and(Some(rule))));
            inner.for_each(|inner| self.collect_applied(inner, value, applied));
        });
    }
}

fn unknown_field(node: &Json) -> String {
    match join(node.members("properties").map(|(name, _)| name), ", ") {
        known if known.is_empty() => "unknown field".into(),
        known => format!("unknown field, expected one of: {known}"),
    }
}
