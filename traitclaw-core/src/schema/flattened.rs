//! Serde reads a flattened `Option<Struct>` as `None` whatever was wrong with it, and drops the
//! fields that were given. The schema shows them as optional ones of the object around it. So where
//! serde got past an error, the value is decoded again with small changes, to see who reads a field.

use std::collections::HashSet;
use std::ops::Range;

use super::json::Json;
use super::keywords::{is_required, property};
use super::problem::{Path, Problems};
use super::setbacks::{Change, Reading, Setbacks};

/// Most that is decoded again for fields that have been tried in another object.
const MAX_SPARE_BYTES: usize = 4 << 20;

/// An object of the input.
pub(super) struct Suspect<'a> {
    pub(super) value: &'a Json,
    pub(super) at: &'a Path<'a>,
    /// The schemas that apply to it.
    pub(super) schemas: &'a [&'a Json],
    /// What a decoder had against it, or against a value around it.
    pub(super) objection: Option<&'a str>,
    /// Whether a change could lead serde to another untagged variant.
    pub(super) is_contested: bool,
}

/// Keeps a long list from being decoded again for each of its items.
pub(super) struct Tried {
    /// Each field's schema, and the field that was missed.
    fields: HashSet<(*const Json, Option<&'static str>)>,
    spare: Range<usize>,
}

impl Tried {
    pub(super) fn new(input_bytes: usize) -> Self {
        Self { fields: HashSet::new(), spare: 0..MAX_SPARE_BYTES / input_bytes.max(1) }
    }

    /// Which fields go together is the same in every object, but which value is bad is not.
    fn admits(&mut self, field: &Json, missed: Option<&'static str>) -> bool {
        self.fields.insert((field, missed)) || (missed.is_none() && self.spare.next().is_some())
    }
}

impl Suspect<'_> {
    /// Reports the first field that went with a `None`.
    pub(super) fn check(&self, setbacks: &Setbacks, tried: &mut Tried, out: &mut Problems) {
        let readings = setbacks.readings.borrow();
        let missed = readings.iter().flat_map(|reading| reading.tally.missed.keys().copied());
        let missed =
            missed.filter(|it| self.value.get(it).is_none() && self.optional(it).is_some());
        for cause in self.objection.map(|_| None).into_iter().chain(missed.map(Some)) {
            for (key, member) in self.value.as_object().into_iter().flatten() {
                let Some(schema) = self.optional(key).filter(|_| !member.is_null()) else {
                    continue;
                };
                if !tried.admits(schema, cause)
                    || !readings.iter().any(|reading| self.drops(reading, key, cause))
                {
                    continue;
                }
                return match cause {
                    Some(name) => out.add(&Path::Key(self.at, name), || {
                        format!("missing field, needed with {key}")
                    }),
                    None => out.add(self.at, || self.objection.unwrap_or_default().into()),
                };
            }
        }
    }

    fn optional(&self, key: &str) -> Option<&Json> {
        let (name, schema) = self.schemas.iter().find_map(|schema| property(schema, key))?;
        self.schemas.iter().all(|schema| !is_required(schema, name)).then_some(schema)
    }

    /// Whether `key` belongs to a struct that failed, for want of `missed` or else on a value.
    fn drops(&self, reading: &Reading, key: &str, missed: Option<&str>) -> bool {
        // A tool's flattened fields are decoded from what its own fields leave of the object.
        let is_rest = |object: &Json| reading.is_whole && std::ptr::eq(object, &reading.value);
        let is_this = |object: &&Json| {
            *object == self.value || (is_rest(object) && object.get(key) == self.value.get(key))
        };
        ends(&reading.value, self.at).into_iter().filter(is_this).any(|object| {
            // A struct that has not failed by the end objects to getting its field again. The one
            // that misses a field is made to fail on it at once.
            let change = Change { object, spoilt: missed, repeated: Some(key) };
            let (before, Some(after)) = (&reading.tally, reading.with(change)) else {
                return false;
            };
            let is_same_failure = missed.is_none_or(|name| {
                after.missed.get(name) < before.missed.get(name)
                    && (!self.is_contested || after.errors <= before.errors)
            });
            // A decoder made by hand may take a field twice, but it does not take any value.
            let is_optional = || reading.with(Change { object, spoilt: Some(key), repeated: None });
            !after.has_duplicate && is_same_failure && is_optional().is_some()
        })
    }
}

/// Where each tail of a path leads from `root`, which may be the input or one argument in it.
fn ends<'j>(root: &'j Json, at: &Path<'_>) -> Vec<&'j Json> {
    let mut ends = match *at {
        Path::Root => Vec::new(),
        Path::Key(parent, key) => ends(root, parent).iter().filter_map(|it| it.get(key)).collect(),
        Path::Index(parent, index) => {
            ends(root, parent).iter().filter_map(|it| it.items().get(index)).collect()
        }
    };
    ends.push(root);
    ends
}
