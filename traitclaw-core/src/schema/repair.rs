//! Repair of what can be read in only one way. Whatever is left alone, the check then reports.

use super::check::Checker;
use super::json::{Json, Object};
use super::keywords::{
    WRAPPER, choices_allow, is_required, item, property, type_allows, type_names,
};
use super::union::Likeness;

/// Each method says whether it changed the value.
pub(super) struct Repairer<'c>(pub(super) &'c Checker<'c>);

impl Repairer<'_> {
    pub(super) fn repair_root(&self, value: &mut Json) -> bool {
        let root = &self.0.schema.root;
        if self.0.schema.is_wrapped() {
            if let Some(inner) = value.get(WRAPPER)
                && value.as_object().is_some_and(|object| object.len() == 1)
            {
                let mut inner = inner.clone();
                self.repair(root, &mut inner, 1);
                if self.0.fits(root, &inner) || !self.0.fits(root, value) {
                    *value = inner;
                    return true;
                }
            }
        } else if value.is_null() {
            // Some servers send this for a call without arguments.
            *value = Json::object([]);
            return true;
        }
        self.repair(root, value, 0)
    }

    pub(super) fn repair(&self, node: &Json, value: &mut Json, depth: usize) -> bool {
        self.0.step(|| {
            let mut changed = unquote(node, value, depth);
            changed |= match value {
                Json::Object(object) => self.repair_members(node, object, depth),
                Json::Array(items) => self.repair_items(node, items, depth),
                _ => respell_integer(node, value),
            };
            for part in self.0.schema.target(node).into_iter().chain(node.list("allOf")) {
                changed |= self.repair(part, value, depth);
            }
            for keyword in ["anyOf", "oneOf"] {
                if !node.list(keyword).is_empty() {
                    changed |= self.repair_union(node, node.list(keyword), value, depth);
                }
            }
            changed
        })
    }

    fn repair_members(&self, node: &Json, object: &mut Object, depth: usize) -> bool {
        let mut changed = false;
        object.retain(|key, member| {
            for schema in self.0.member_schemas(node, key) {
                changed |= self.repair(schema, member, depth + 1);
            }
            let means_absent = member.is_null()
                && property(node, key).is_some_and(|(name, schema)| {
                    !is_required(node, name) && !self.0.fits(schema, member)
                });
            changed |= means_absent;
            !means_absent
        });
        changed
    }

    fn repair_items(&self, node: &Json, items: &mut [Json], depth: usize) -> bool {
        let mut changed = false;
        for (index, value) in items.iter_mut().enumerate() {
            let Some(schema) = item(node, index) else { break };
            changed |= self.repair(schema, value, depth + 1);
        }
        changed
    }

    fn repair_union(&self, node: &Json, branches: &[Json], value: &mut Json, depth: usize) -> bool {
        // A flattened root in strict mode has a null for each field of the other branches.
        let flattened = depth == 0
            && value.as_object().is_some_and(|object| object.values().any(Json::is_null));
        let (likeness, mut candidates) = self.0.nearest(branches, value);
        let is_text = matches!(value, Json::String(_));
        if !flattened {
            if let [only] = candidates[..]
                && !is_text
            {
                return self.repair(only, value, depth);
            }
            if likeness == Likeness::Alike
                && let Some(fitting) = candidates.iter().find(|branch| self.0.fits(branch, value))
            {
                return self.repair(fitting, value, depth);
            }
        }
        if is_text {
            candidates = branches.iter().collect();
        } else if likeness == Likeness::Unlike {
            return false;
        }
        let mut readings = Vec::new();
        for branch in candidates {
            let mut reading = value.clone();
            if flattened {
                self.drop_nulls_of_other_branches(node, branch, &mut reading);
            }
            self.repair(branch, &mut reading, depth);
            let is_as_sent = reading.as_object().is_some_and(|members| {
                members.iter().all(|(key, member)| value.get(key) == Some(member))
            });
            let known = self.0.known_members(branch, &reading);
            let fit = (self.0.fits(branch, &reading), known, is_as_sent);
            readings.push((fit, reading));
        }
        // A reading that fails is still the best ground for an explanation.
        let best = readings.iter().map(|(fit, _)| *fit).max();
        let best = readings.into_iter().filter(|(fit, _)| Some(*fit) == best);
        let Some(agreed) = common_reading(best.map(|(_, reading)| reading)) else { return false };
        *value = agreed;
        true
    }

    fn drop_nulls_of_other_branches(&self, node: &Json, branch: &Json, value: &mut Json) {
        let Json::Object(object) = value else { return };
        let root = &self.0.schema.root;
        // With several unions side by side, a field of another union is not this one's to drop.
        let siblings = || node.list("anyOf").iter().chain(node.list("oneOf"));
        let stays = |key: &str, member: &Json| {
            !member.is_null()
                || self.0.declares(branch, key)
                || [node, root].iter().any(|shared| property(shared, key).is_some())
                || !siblings().any(|sibling| self.0.declares(sibling, key))
        };
        // `{"id": null}` is a failed call about one thing, not the form without fields.
        if object.iter().any(|(key, member)| stays(key, member) && property(root, key).is_none()) {
            object.retain(|key, member| stays(key, member));
        }
    }
}

/// What all readings agree on, if they differ in nothing but members that are null.
fn common_reading(mut readings: impl Iterator<Item = Json>) -> Option<Json> {
    let first = readings.next()?;
    readings.try_fold(first, |agreed, reading| match (agreed, reading) {
        (Json::Object(mut agreed), Json::Object(mut reading)) => {
            agreed.retain(|key, member| !member.is_null() || reading.contains_key(key));
            reading.retain(|key, member| !member.is_null() || agreed.contains_key(key));
            (agreed == reading).then_some(Json::Object(agreed))
        }
        (agreed, reading) => (agreed == reading).then_some(agreed),
    })
}

/// Reads a string as JSON, where the schema takes what is in it and not the string itself.
fn unquote(node: &Json, value: &mut Json, depth: usize) -> bool {
    let allowed = |value: &Json| type_allows(node, value) && choices_allow(node, value);
    let Some(text) = value.as_str().filter(|_| !allowed(value)).map(str::trim) else {
        return false;
    };
    let flag = [true, false].into_iter().find(|flag| text.eq_ignore_ascii_case(&flag.to_string()));
    let inner = flag.map(Json::Bool).or_else(|| Json::parse(text, depth).ok());
    // Where strings are taken, "null" may be a wrong choice as well as no choice.
    let inner = inner.filter(|inner| match inner {
        Json::String(_) => false,
        Json::Null if node.get("type").is_none() || type_allows(node, value) => false,
        _ => allowed(inner),
    });
    inner.map(|inner| *value = inner).is_some()
}

/// `3.0` is an integer to JSON Schema, but not to serde.
fn respell_integer(node: &Json, value: &mut Json) -> bool {
    if let Json::Number(number) = value
        && !number.is_plain_integer()
        && node.get("type").is_some_and(|types| type_names(types).any(|name| name == "integer"))
        && let Some(integer) = number.as_integer()
    {
        *number = integer.into();
        return true;
    }
    false
}
