//! Two schemas for one value, as one.

use crate::schema::json::{Json, Object};

/// Adds `other`'s keywords to `into`. Of two that cannot be joined `into`'s stays, which can only
/// make the result take more: calls are checked against the original.
pub(super) fn merge(into: &mut Object, other: Object) {
    for (keyword, value) in other {
        let Some(kept) = into.get_mut(&keyword) else {
            into.insert(keyword, value);
            continue;
        };
        match (keyword.as_str(), kept, value) {
            ("properties", Json::Object(kept), Json::Object(more)) => {
                for (name, property) in more {
                    let slot = kept.entry(name).or_default();
                    *slot = merged(std::mem::take(slot), property);
                }
            }
            ("items", kept, more) => *kept = merged(std::mem::take(kept), more),
            ("required", Json::Array(kept), Json::Array(more)) => push_new(kept, more),
            ("enum", Json::Array(kept), Json::Array(more)) => kept.retain(|one| more.contains(one)),
            ("anyOf", Json::Array(kept), Json::Array(more)) => {
                let pairs = kept.iter().flat_map(|a| more.iter().map(move |b| (a, b)));
                *kept = pairs.map(|(a, b)| merged(a.clone(), b.clone())).collect();
            }
            ("type", kept @ Json::Array(_), one @ Json::String(_)) => *kept = one,
            ("description", Json::String(kept), Json::String(more)) if *kept != more => {
                *kept = format!("{kept}\n{more}");
            }
            (_, Json::Number(kept), Json::Number(more)) => {
                let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
                let is_upper = keyword.starts_with("max") || keyword == "exclusiveMaximum";
                let order = more.compare(kept);
                if (is_lower && order.is_gt()) || (is_upper && order.is_lt()) {
                    *kept = more;
                }
            }
            _ => {}
        }
    }
}

pub(super) fn merged(a: Json, b: Json) -> Json {
    let mut both = a.into_object();
    merge(&mut both, b.into_object());
    Json::Object(both)
}

/// The branches of a union, each with what stood beside the union. A plain schema is one branch.
pub(super) fn distribute(mut node: Object) -> Vec<Json> {
    let Some(branches) = node.shift_remove("anyOf") else { return vec![Json::Object(node)] };
    let with_shared = |branch| merged(Json::Object(node.clone()), branch).into_object();
    branches.into_items().into_iter().flat_map(|branch| distribute(with_shared(branch))).collect()
}

/// The number of schemas and other values in `node` once every union in it is distributed.
pub(super) fn weight(node: &Object) -> usize {
    fn of(value: &Json) -> usize {
        match value {
            Json::Object(object) => weight(object),
            Json::String(text) => 1 + text.len() / 64,
            _ => value.items().iter().map(of).fold(1, usize::saturating_add),
        }
    }
    fn leaves(branches: &[Json]) -> usize {
        branches.iter().map(|branch| leaves(branch.list("anyOf"))).sum::<usize>().max(1)
    }
    let copies = node.get("anyOf").map_or(1, |branches| leaves(branches.items()));
    let parts = node.iter().map(|(keyword, value)| match keyword.as_str() {
        "anyOf" | "description" | "$defs" => of(value),
        // A tuple is said again as `items`.
        "prefixItems" => of(value).saturating_mul(2 * copies),
        _ => of(value).saturating_mul(copies),
    });
    parts.fold(1, usize::saturating_add)
}

/// One schema for a value that may fit any of `schemas`.
pub(super) fn any_of(schemas: impl IntoIterator<Item = Json>) -> Json {
    let mut distinct = Vec::new();
    push_new(&mut distinct, schemas);
    match <[Json; 1]>::try_from(distinct) {
        Ok([only]) => only,
        Err(several) => Json::object([("anyOf", Json::Array(several))]),
    }
}

pub(super) fn push_new(list: &mut Vec<Json>, more: impl IntoIterator<Item = Json>) {
    let all: indexmap::IndexSet<Json> = list.drain(..).chain(more).collect();
    list.extend(all);
}

/// Adds a line to a schema's description.
pub(super) fn append_description(node: &mut Object, line: &str) {
    let text = match node.get("description").and_then(Json::as_str) {
        Some(text) if !text.is_empty() => format!("{text}\n{line}"),
        _ => line.into(),
    };
    node.insert("description".into(), Json::String(text));
}
