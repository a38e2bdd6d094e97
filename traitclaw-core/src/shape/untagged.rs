//! Serde decodes an untagged enum as the first variant whose types fit, whatever its constraints.
//! So a value that the schema accepts for a later variant could reach the tool as an earlier one
//! whose constraints it breaks. Such an enum is refused at compile time.

use super::{Shape, Survey};

pub(super) const EVADES_CONSTRAINTS: &str = "has an untagged variant whose constraints a model \
    could evade by way of a later variant; give the enum a `tag`, or move that variant last";

/// Whether a constrained branch could decode a value meant for a later one.
pub(super) const fn evades_constraints(mut branches: &[&Shape]) -> bool {
    while let [branch, rest @ ..] = branches {
        let mut later = rest;
        while let [next, tail @ ..] = later {
            if overlaps(branch, next) && Survey::of(branch).constrained {
                return true;
            }
            later = tail;
        }
        branches = rest;
    }
    false
}

const fn overlaps(earlier: &Shape, later: &Shape) -> bool {
    use Shape::{Float, Integer, List, Map, Names, Object, String, Tuple};
    match (earlier.bare(), later.bare()) {
        (Object(earlier), Object(later)) => !later.forbids_a_need_of(earlier),
        (Integer(..) | Float, Integer(..) | Float)
        | (String | Names { .. }, String | Names { .. })
        | (List(_) | Tuple(_), List(_) | Tuple(_))
        | (Object(_) | Map(..), Object(_) | Map(..)) => true,
        _ => earlier.is_unknown() || later.is_unknown(),
    }
}
