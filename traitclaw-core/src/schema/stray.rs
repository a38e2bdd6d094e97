//! Unknown keys that are evidently meant for a field that was left out. A schema that allows other
//! keys would let them through, and the tool would run without what the model asked for.

use super::check::Checker;
use super::json::{Json, Object};
use super::keywords::{has_parts, is_required, item, names, property};
use super::problem::{Path, Problems, join};
use super::union::Likeness;
use crate::text::is_slip_for;

/// Keys that only say "here are the arguments". Any other, such as `except`, may change their sense.
const ENVELOPES: [&str; 6] = ["arguments", "args", "parameters", "params", "input", "properties"];

/// What came of one pass over a value.
pub(super) struct Strays {
    /// Whether a key was respelt or an envelope opened.
    pub(super) renamed: bool,
    problems: Problems,
}

impl Strays {
    /// Mends the keys that have one reading, and notes those that have not.
    pub(super) fn settle(checker: &Checker<'_>, value: &mut Json) -> Self {
        let mut strays = Self { renamed: false, problems: Problems::explained() };
        strays.visit(checker, vec![&checker.schema.root], value, &Path::Root);
        strays
    }

    pub(super) fn into_message(self) -> Option<String> {
        (!self.problems.is_empty()).then(|| self.problems.into_message())
    }

    fn visit(&mut self, checker: &Checker<'_>, nodes: Vec<&Json>, value: &mut Json, at: &Path<'_>) {
        let mut all = Vec::new();
        if !matches!(value, Json::Object(_) | Json::Array(_))
            || !nodes.into_iter().all(|node| gather(checker, node, value, &mut all))
        {
            return;
        }
        match value {
            Json::Array(items) => {
                for (index, value) in items.iter_mut().enumerate() {
                    let nodes = all.iter().filter_map(|node| item(node, index)).collect();
                    self.visit(checker, nodes, value, &Path::Index(at, index));
                }
            }
            Json::Object(object) => {
                self.settle_keys(checker, &all, object, at);
                for (key, value) in object {
                    let nodes = all.iter().flat_map(|node| checker.member_schemas(node, key));
                    self.visit(checker, nodes.collect(), value, &Path::Key(at, key));
                }
            }
            _ => {}
        }
    }

    fn settle_keys(
        &mut self,
        checker: &Checker<'_>,
        all: &[&Json],
        object: &mut Object,
        at: &Path<'_>,
    ) {
        let has_place = |key: &str| {
            all.iter().any(|node| {
                property(node, key).is_some()
                    || is_required(node, key)
                    || checker.member_schemas(node, key).iter().any(|it| **it != Json::Bool(false))
            })
        };
        let mut unknown =
            object.iter().filter(|(key, value)| !value.is_null() && !has_place(key)).peekable();
        if unknown.peek().is_none() {
            return;
        }
        let absent = Absent::of(all, object);
        let mut respelt: Vec<(String, &str)> = Vec::new();
        for (key, value) in unknown {
            let (path, plain) = (Path::Key(at, key), plain(key));
            let same = absent.matching(|name| name == plain);
            if let [name] = same[..] {
                if let Some((rival, _)) = respelt.iter().find(|(_, taken)| *taken == name) {
                    return self
                        .problems
                        .add(&path, || format!("give {name} once, not as this and {rival}"));
                }
                respelt.push((key.clone(), name));
                continue;
            }
            let near =
                if same.is_empty() { absent.matching(|name| is_near(&plain, name)) } else { same };
            if !near.is_empty() {
                self.problems
                    .add(&path, || format!("unknown field, did you mean {}?", join(near, " or ")));
                continue;
            }
            let (is_envelope, is_alone) = (ENVELOPES.contains(&&*plain), object.len() == 1);
            // One letter is a name for a thing, not for a wrapper.
            if (is_envelope || (is_alone && plain.len() > 1))
                && let Some(inner) = absent.wrapped_in(value, at.depth())
            {
                if is_envelope && is_alone {
                    (*object, self.renamed) = (inner, true);
                    return;
                }
                self.problems
                    .add(&path, || "unknown field, send its fields without it around them".into());
            }
        }
        for (key, name) in respelt {
            let value = object.shift_remove(&key).unwrap_or_default();
            object.retain(|key, _| !absent.spellings(name).any(|spelling| spelling == key));
            object.insert(name.into(), value);
            self.renamed = true;
        }
    }
}

/// Adds `node` and all that it may apply to `value`. False if one branch takes any value at all.
fn gather<'n>(
    checker: &Checker<'n>,
    node: &'n Json,
    value: &Json,
    all: &mut Vec<&'n Json>,
) -> bool {
    checker.step(|| {
        all.push(node);
        let branches = node.list("anyOf").iter().chain(node.list("oneOf"));
        let mut branches = branches.filter(|it| checker.likeness(it, value) != Likeness::Unlike);
        let mut parts = (checker.schema.target(node).into_iter().chain(node.list("allOf")))
            .chain(["if", "then", "else"].iter().filter_map(|keyword| node.get(keyword)))
            .chain(node.members("dependentSchemas").map(|(_, dependent)| dependent));
        parts.all(|part| gather(checker, part, value, all))
            && branches.all(|branch| has_parts(branch) && gather(checker, branch, value, all))
    })
}

/// Each name and alias of the fields that an object lacks or has null for.
struct Absent<'s>(Vec<Spelling<'s>>);

struct Spelling<'s> {
    field: &'s str,
    written: &'s str,
    plain: String,
}

impl<'s> Absent<'s> {
    fn of(all: &[&'s Json], object: &Object) -> Self {
        let fields = all.iter().flat_map(|node| node.members("properties"));
        let absent = fields.filter(|(field, schema)| {
            names(field, schema).all(|name| object.get(name).is_none_or(Json::is_null))
        });
        let spellings = absent.flat_map(|(field, schema)| {
            names(field, schema).map(move |written| Spelling {
                field,
                written,
                plain: plain(written),
            })
        });
        Self(spellings.collect())
    }

    /// The fields with a spelling whose plain form passes the test.
    fn matching(&self, test: impl Fn(&str) -> bool) -> Vec<&'s str> {
        let mut fields: Vec<_> =
            self.0.iter().filter(|it| test(&it.plain)).map(|it| it.field).collect();
        fields.sort_unstable();
        fields.dedup();
        fields
    }

    fn spellings(&self, field: &str) -> impl Iterator<Item = &'s str> {
        self.0.iter().filter(move |it| it.field == field).map(|it| it.written)
    }

    /// `value` as an object, perhaps sent in quotes, if it has one of these fields.
    fn wrapped_in(&self, value: &Json, depth: usize) -> Option<Object> {
        let inner = match value.as_str() {
            Some(text) => Json::parse(text, depth).ok()?,
            None => value.clone(),
        };
        let Json::Object(inner) = inner else { return None };
        let is_meant =
            |key: String| self.0.iter().any(|it| it.plain == key || is_near(&key, &it.plain));
        inner.keys().map(|key| plain(key)).any(is_meant).then_some(inner)
    }
}

/// A name without its letter case and word breaks.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// Names of one or two letters are all a slip apart, so they do not count.
fn is_near(key: &str, name: &str) -> bool {
    let (typed, wanted) = (key.chars().count(), name.chars().count());
    typed.max(wanted) > 2 && typed.abs_diff(wanted) < 2 && is_slip_for(key, name)
}
