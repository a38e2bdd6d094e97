//! Serde decodes an untagged enum as the first variant whose types fit, whatever its constraints
//! and whatever fields are left over. So variants that compete for an object are closed in the
//! schema, and an enum whose values are seen to reach the wrong one is refused at compile time.
//! What the compiler cannot see, `Schema::check_variants` catches in each call.

use super::render::Place;
use super::{Shape, Survey};

const EVADES_CONSTRAINTS: &str = "has an untagged variant whose constraints a model \
    could evade by way of a later variant; give the enum a `tag`, or move that variant last";

const DROPS_FIELDS: &str = "has an untagged variant that would take a later variant's values and \
    drop their other fields; move it after that one, or add `#[serde(deny_unknown_fields)]`";

/// Whether more than one branch takes objects, so that a bad field could choose among them.
pub(crate) const fn compete(mut branches: &[&Shape]) -> bool {
    let mut count = 0;
    while let [branch, rest @ ..] = branches {
        let is_object = matches!(branch.bare(), Shape::Object(_) | Shape::Map(..));
        count += (is_object || branch.is_unknown()) as usize;
        branches = rest;
    }
    count > 1
}

/// How a branch could decode a value meant for a later one.
pub(super) const fn confusion(mut branches: &[&Shape], place: Place) -> Option<&'static str> {
    while let [branch, rest @ ..] = branches {
        let mut later = rest;
        while let [next, tail @ ..] = later {
            if overlaps(branch, next, !place.flattened) && Survey::of(branch).constrained {
                return Some(EVADES_CONSTRAINTS);
            }
            if let (Shape::Object(earlier), Shape::Object(next)) = (branch.bare(), next.bare())
                && earlier.swallows(next)
            {
                return Some(DROPS_FIELDS);
            }
            later = tail;
        }
        branches = rest;
    }
    None
}

/// Whether `earlier` could decode a value of `later`, which the schema may have `shut`.
pub(super) const fn overlaps(earlier: &Shape, later: &Shape, shut: bool) -> bool {
    use Shape::{Float, Integer, List, Map, Names, Object, String, Tuple};
    match (earlier.bare(), later.bare()) {
        (Object(earlier), Object(later)) => !later.forbids_a_need_of(earlier, shut),
        (Integer(..) | Float, Integer(..) | Float)
        | (String | Names { .. }, String | Names { .. })
        | (Shape::Boolean, Shape::Boolean)
        | (List(_) | Tuple(_), List(_) | Tuple(_))
        | (Object(_) | Map(..), Object(_) | Map(..)) => true,
        _ => earlier.is_unknown() || later.is_unknown(),
    }
}
