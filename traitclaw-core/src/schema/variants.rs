//! Serde decodes an untagged enum as the first variant that it can fill, whatever that variant's
//! constraints and whatever fields are left over. This pass works out which one that was, and
//! refuses the input if part of it was dropped or escaped its constraints.

use std::borrow::Cow;

use super::Schema;
use super::check::Checker;
use super::flattened::{Suspect, Tried};
use super::json::{Json, Object};
use super::keywords::{choices, has_parts, item, property};
use super::problem::{Path, Problems};
use super::setbacks::{Setback, Setbacks};
use super::union::Likeness;
use crate::ArgumentError;

impl Schema {
    /// Checks a text that has decoded. The schema is the decoder's own: only untagged enums are
    /// `anyOf`, and an object is closed only if serde refuses its other keys.
    ///
    /// With `is_contested`, the root is itself one of several variants that take objects.
    pub(crate) fn check_variants(
        &self,
        text: &str,
        setbacks: &Setbacks,
        is_contested: bool,
    ) -> Result<(), ArgumentError> {
        let checker = Checker::new(self, text.len());
        let mut walk = Walk {
            checker: &checker,
            setbacks,
            tried: Tried::new(text.len()),
            problems: Problems::explained(),
        };
        let setback = setbacks.of(None);
        let around = Around { is_contested, setback: setback.as_ref() };
        walk.visit(vec![&self.root], &Json::parse(text, 0)?, around, &Path::Root);
        checker.verdict(walk.problems)
    }
}

/// What a value inherits from those that hold it.
#[derive(Clone, Copy)]
struct Around<'s> {
    /// It is within a variant that had rivals, so any of its keys may have been meant for them.
    is_contested: bool,
    setback: Option<&'s Setback>,
}

/// How many variants failed, where a decoder objected to something.
#[derive(Clone, Copy)]
struct Failures {
    at_most: usize,
    /// No other enum can have had a share in them.
    is_exact: bool,
}

struct Walk<'c> {
    checker: &'c Checker<'c>,
    setbacks: &'c Setbacks,
    tried: Tried,
    problems: Problems,
}

/// A variant that serde passed over, with the part of the value that it was offered.
type Rival<'c, 'v> = (&'c Json, Cow<'v, Json>);

impl<'c> Walk<'c> {
    fn visit(&mut self, nodes: Vec<&'c Json>, value: &Json, around: Around<'_>, at: &Path<'_>) {
        if value.is_null() || self.problems.is_full() {
            return;
        }
        let own = around.setback.is_none().then(|| self.setbacks.of(Some(value))).flatten();
        let mut around = Around { setback: around.setback.or(own.as_ref()), ..around };
        let mut rivals = Vec::new();
        let is_own = own.is_some() || matches!(at, Path::Root);
        let failures = around.setback.map(|setback| Failures {
            at_most: setback.errors,
            is_exact: is_own && has_one_choice(self.checker.schema, &nodes),
        });
        let Some(all) = self.applied(nodes, value, failures, &mut rivals, at) else { return };
        around.is_contested |= !rivals.is_empty();
        let before = self.problems.count();
        match value {
            Json::Object(object) => self.visit_members(&all, object, &rivals, around, at),
            _ => {
                for (index, value) in value.items().iter().enumerate() {
                    let nodes = all.iter().filter_map(|node| item(node, index)).collect();
                    self.visit(nodes, value, around, &Path::Index(at, index));
                }
            }
        }
        if self.problems.count() > before {
            self.explain(&rivals, around.setback, at);
        } else if value.as_object().is_some() {
            let Around { is_contested, setback } = around;
            let objection = setback.and_then(|setback| setback.objection.as_deref());
            let suspect = Suspect { value, at, schemas: &all, objection, is_contested };
            suspect.check(self.setbacks, &mut self.tried, &mut self.problems);
        }
    }

    fn visit_members(
        &mut self,
        all: &[&'c Json],
        object: &Object,
        rivals: &[Rival<'c, '_>],
        around: Around<'_>,
        at: &Path<'_>,
    ) {
        let checker = self.checker;
        for (key, member) in object {
            let path = Path::Key(at, key);
            let nodes: Vec<_> = all.iter().flat_map(|it| checker.member_schemas(it, key)).collect();
            if !nodes.is_empty() {
                self.visit(nodes, member, around, &path);
            } else if rivals.iter().any(|(rival, _)| checker.declares(rival, key)) {
                self.problems.add(&path, || {
                    "cannot be taken with the other fields as they are; correct them, or leave \
                     this one out"
                        .into()
                });
            } else if around.is_contested {
                self.problems.add(&path, || "unknown field".into());
            }
        }
    }

    /// Says why the rival that knows most of the fields was not taken.
    fn explain(&mut self, rivals: &[Rival<'c, '_>], setback: Option<&Setback>, at: &Path<'_>) {
        let known = |(rival, value): &&Rival<'c, '_>| self.checker.known_members(rival, value);
        let Some((meant, value)) = rivals.iter().rev().max_by_key(known) else { return };
        let before = self.problems.count();
        self.checker.check(meant, value, at, &mut self.problems);
        if self.problems.count() == before
            && let Some(objection) = setback.and_then(|it| it.objection.as_ref())
        {
            self.problems.add(at, || objection.clone());
        }
    }

    /// `nodes`, their parts, and the branch that serde took of each union. `None` if the value was
    /// taken whole, or by a branch that cannot be told.
    fn applied<'v>(
        &mut self,
        mut nodes: Vec<&'c Json>,
        value: &'v Json,
        failures: Option<Failures>,
        rivals: &mut Vec<Rival<'c, 'v>>,
        at: &Path<'_>,
    ) -> Option<Vec<&'c Json>> {
        let checker = self.checker;
        let (mut all, mut unions) = (Vec::new(), Vec::new());
        loop {
            while let Some(node) = nodes.pop() {
                checker.step(|| Some(()))?;
                all.push(node);
                nodes.extend(checker.schema.target(node).into_iter().chain(node.list("allOf")));
                unions.extend([(node.list("oneOf"), true), (node.list("anyOf"), false)]);
            }
            let Some((branches, is_tagged)) = unions.pop() else {
                return all.iter().any(|node| is_shaping(node)).then_some(all);
            };
            if branches.is_empty() {
                continue;
            }
            let offered = left_over(value, &all);
            let possible = self.possible(branches, &offered, failures.filter(|_| !is_tagged));
            // Where it may have been one of several, the one that would have dropped most.
            let taken =
                *possible.iter().rev().min_by_key(|it| checker.known_members(it, &offered))?;
            let others = branches.iter().filter(|branch| {
                !is_tagged
                    && !std::ptr::eq(*branch, taken)
                    && checker.likeness(branch, &offered) != Likeness::Unlike
            });
            let before = rivals.len();
            rivals.extend(others.map(|rival| (rival, offered.clone())));
            if rivals.len() > before && !possible.iter().any(|it| checker.fits(it, &offered)) {
                checker.check(possible[0], &offered, at, &mut self.problems);
            }
            // `{}` is how schemars writes the `None` of a flattened `Option`, which reads nothing.
            if !is_shaping(taken) && taken.as_object().is_none_or(|it| !it.is_empty()) {
                return None;
            }
            nodes.push(taken);
        }
    }

    /// The branches that serde may have taken: the first whose types fit, unless a decoder objected
    /// to something, and then those that as many failures as there were could have led to.
    fn possible(&self, all: &'c [Json], value: &Json, failures: Option<Failures>) -> Vec<&'c Json> {
        let checker = self.checker;
        let is_alike = |branch: &&Json| checker.likeness(branch, value) == Likeness::Alike;
        let has_choice = all.iter().filter(is_alike).count() > 1;
        let (mut possible, mut tries) = (Vec::new(), 0);
        for branch in all {
            if !possible.is_empty() && failures.is_none_or(|it| tries > it.at_most) {
                break;
            }
            if is_alike(&branch) && (!has_choice || checker.fits_types(branch, value)) {
                possible.push(branch);
            }
            // The tagged variants of a partly tagged enum are one try between them.
            tries += usize::from(!looks_tagged(branch));
        }
        if failures.is_some_and(|it| it.is_exact) && !all.iter().any(looks_tagged) {
            return Vec::from_iter(possible.pop());
        }
        possible
    }
}

/// What a flattened enum is offered of an object: the members that no field has taken.
fn left_over<'v>(value: &'v Json, applied: &[&Json]) -> Cow<'v, Json> {
    let is_taken = |key: &str| applied.iter().any(|node| property(node, key).is_some());
    match value {
        Json::Object(object) if object.keys().any(|key| is_taken(key)) => {
            let rest = object.iter().filter(|(key, _)| !is_taken(key));
            Cow::Owned(Json::Object(rest.map(|(key, it)| (key.clone(), it.clone())).collect()))
        }
        _ => Cow::Borrowed(value),
    }
}

/// Whether `nodes` have just one untagged enum in them. A large or recursive schema is not searched.
fn has_one_choice<'s>(schema: &'s Schema, nodes: &[&'s Json]) -> bool {
    let (mut pending, mut found) = (nodes.to_vec(), 0);
    for _ in 0..2000 {
        let Some(node) = pending.pop() else { return found == 1 };
        let is_variant = |branch: &&Json| branch.get("type") != Some(&"null".into());
        found += usize::from(node.list("anyOf").iter().filter(is_variant).count() > 1);
        let members = node.as_object().into_iter().flatten().filter(|(key, _)| *key != "$defs");
        pending.extend(members.map(|(_, it)| it).chain(node.items()).chain(schema.target(node)));
    }
    false
}

fn looks_tagged(branch: &Json) -> bool {
    let is_closed = branch.get("additionalProperties") == Some(&Json::Bool(false));
    choices(branch).is_some()
        || branch.members("properties").any(|(_, field)| matches!(choices(field), Some([_])))
        || (is_closed && branch.list("required").len() == 1)
}

/// False for the schema of a type that keeps any value whole.
fn is_shaping(schema: &Json) -> bool {
    has_parts(schema) || schema.get("type").is_some()
}
