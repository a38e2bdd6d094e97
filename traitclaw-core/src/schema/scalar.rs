//! The keywords that bound a number, a string or a count.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::Schema;
use super::json::Json;
use super::keywords::integer_range;
use super::number::Number;

/// What `keyword` expects, if `value` breaks it.
pub(super) fn broken_bound(
    schema: &Schema,
    node: &Json,
    keyword: &str,
    bound: &Json,
    value: &Json,
) -> Option<String> {
    let count = |actual: usize, unit: &str| {
        let limit = bound.as_number()?.as_f64();
        let (broken, words) = if keyword.starts_with("min") {
            ((actual as f64) < limit, "at least")
        } else {
            (actual as f64 > limit, "at most")
        };
        broken.then(|| format!("{words} {bound} {unit} (not {actual})"))
    };
    match (keyword, value) {
        (_, Json::Number(number)) => broken_by_number(node, keyword, bound, number),
        ("minLength" | "maxLength", Json::String(s)) => count(s.chars().count(), "characters"),
        ("minItems" | "maxItems", Json::Array(items)) => count(items.len(), "items"),
        ("minProperties" | "maxProperties", Json::Object(object)) => count(object.len(), "fields"),
        ("pattern", Json::String(text)) => {
            let pattern = bound.as_str()?;
            (!schema.pattern(pattern)?.is_match(text)).then(|| format!("a match for /{pattern}/"))
        }
        _ => None,
    }
}

fn broken_by_number(node: &Json, keyword: &str, bound: &Json, number: &Number) -> Option<String> {
    // Draft 4 marks a bound as exclusive with a flag beside it.
    let flagged = |flag: &str| node.get(flag) == Some(&Json::Bool(true));
    let (allowed, words): (&[_], _) = match keyword {
        "minimum" if !flagged("exclusiveMinimum") => (&[Greater, Equal], "at least"),
        "maximum" if !flagged("exclusiveMaximum") => (&[Less, Equal], "at most"),
        "minimum" | "exclusiveMinimum" => (&[Greater], "more than"),
        "maximum" | "exclusiveMaximum" => (&[Less], "less than"),
        "multipleOf" => {
            let fits = number.is_multiple_of(bound.as_number()?);
            return (!fits).then(|| format!("a multiple of {bound}"));
        }
        "format" => return broken_format(node, bound.as_str()?, number),
        _ => return None,
    };
    (!allowed.contains(&number.compare(bound.as_number()?))).then(|| format!("{words} {bound}"))
}

/// A format such as `uint32` is a bound, where the schema states none of its own.
fn broken_format(node: &Json, format: &str, number: &Number) -> Option<String> {
    let (min, max) = integer_range(format).filter(|_| !format.ends_with("128"))?.into_inner();
    [("minimum", min), ("maximum", max)].into_iter().find_map(|(keyword, bound)| {
        node.get(keyword).is_none().then_some(())?;
        broken_by_number(&Json::Null, keyword, &Json::Number(bound.into()), number)
    })
}
