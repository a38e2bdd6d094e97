//! Finding the branch of a union that a value means, without descending into every one.

use super::check::Checker;
use super::json::Json;
use super::keywords::{choices, choices_allow, missing, property, type_allows};
use super::problem::{Path, Problems, describe};

/// How well a value suits a schema, judged by its top level alone.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// It has another type, or the tag of another variant.
    #[default]
    Unlike,
    /// It lacks a required field.
    Incomplete,
    /// Only a closer look could find a fault.
    Alike,
}

impl Checker<'_> {
    pub(super) fn likeness(&self, node: &Json, value: &Json) -> Likeness {
        if !type_allows(node, value) || !choices_allow(node, value) {
            return Likeness::Unlike;
        }
        let mut likeness = Likeness::Alike;
        if let Json::Object(object) = value {
            let is_other_tag = |(name, tag): (&String, &Json)| {
                matches!(choices(tag), Some([_]))
                    && object.get(name).is_some_and(|v| !v.is_null() && !choices_allow(tag, v))
            };
            if node.members("properties").any(is_other_tag) {
                return Likeness::Unlike;
            }
            if missing(node, object).next().is_some() {
                likeness = Likeness::Incomplete;
            }
        }
        let of = |inner| self.step(|| self.likeness(inner, value));
        let unions = ["anyOf", "oneOf"].map(|keyword| node.list(keyword).iter().map(of).max());
        let parts = self.schema.target(node).into_iter().chain(node.list("allOf")).map(of);
        parts.chain(unions.into_iter().flatten()).fold(likeness, Likeness::min)
    }

    /// The branches that `value` is most like, and how like them it is.
    pub(super) fn nearest<'n>(&self, all: &'n [Json], value: &Json) -> (Likeness, Vec<&'n Json>) {
        let judged: Vec<_> = all.iter().map(|one| (self.likeness(one, value), one)).collect();
        let best = judged.iter().map(|(likeness, _)| *likeness).max().unwrap_or_default();
        (best, judged.into_iter().filter(|(l, _)| *l == best).map(|(_, branch)| branch).collect())
    }

    pub(super) fn check_union(
        &self,
        node: &Json,
        keyword: &str,
        value: &Json,
        path: &Path<'_>,
        out: &mut Problems,
    ) {
        let (likeness, nearest) = self.nearest(node.list(keyword), value);
        if let [only] = nearest[..] {
            return self.check(only, value, path, out);
        }
        let fitting = nearest.iter().filter(|b| likeness == Likeness::Alike && self.fits(b, value));
        match fitting.take(if keyword == "oneOf" { 2 } else { 1 }).count() {
            1 => {}
            0 => {
                out.expected(path, value, || describe(self.schema, node));
                if likeness == Likeness::Alike && out.wants_reasons() {
                    // Of branches that are as like, the one that knows most of its fields.
                    let known = |branch: &&&Json| self.known_members(branch, value);
                    if let Some(branch) = nearest.iter().rev().max_by_key(known) {
                        self.check(branch, value, path, out);
                    }
                }
            }
            _ => out.expected(path, value, || {
                format!("exactly one of: {}", describe(self.schema, node))
            }),
        }
    }

    /// How many of `value`'s members, nulls aside, `node` declares.
    pub(super) fn known_members(&self, node: &Json, value: &Json) -> usize {
        let members = value.as_object().into_iter().flatten();
        members.filter(|(key, member)| !member.is_null() && self.declares(node, key)).count()
    }

    /// Whether `node`, or any schema that it may apply to the same value, names the property.
    pub(super) fn declares(&self, node: &Json, key: &str) -> bool {
        let inner = ["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| node.list(keyword));
        let mut inner = inner.chain(self.schema.target(node));
        property(node, key).is_some() || inner.any(|inner| self.step(|| self.declares(inner, key)))
    }
}
