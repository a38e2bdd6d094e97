//! What the keywords of JSON Schema mean, for both the dialects and the checks.

use std::ops::RangeInclusive;

use super::json::{Json, Object};

pub(super) const ALIASES: &str = "x-aliases";
pub(super) const VALUE_ALIASES: &str = "x-value-aliases";

/// The one property of the object that stands in for a root that is no object.
pub(super) const WRAPPER: &str = "value";

/// Visits each schema directly inside `schema`, with its keyword and, in a map, its name.
pub(super) fn for_each_subschema(
    schema: &mut Object,
    mut visit: impl FnMut(&str, Option<&str>, &mut Json),
) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
                | "definitions",
                Json::Object(named),
            ) => named
                .iter_mut()
                .filter(|(_, subschema)| !matches!(subschema, Json::Array(_)))
                .for_each(|(name, subschema)| visit(keyword, Some(name), subschema)),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Json::Array(listed)) => {
                listed.iter_mut().for_each(|subschema| visit(keyword, None, subschema));
            }
            ("items" | "contains" | "propertyNames" | "not" | "if" | "then" | "else", one)
            | (
                "additionalProperties"
                | "unevaluatedProperties"
                | "additionalItems"
                | "unevaluatedItems",
                one @ Json::Object(_),
            ) => visit(keyword, None, one),
            _ => {}
        }
    }
}

/// Whether the schemas under `keyword` describe the same value as their parent, not a part of it.
pub(super) fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else")
}

/// Whether `schema` says anything of a value's members or items.
pub(super) fn has_parts(schema: &Json) -> bool {
    const KEYWORDS: [&str; 9] = [
        "properties",
        "additionalProperties",
        "required",
        "items",
        "prefixItems",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some())
}

/// The names in a value of `type`.
pub(super) fn type_names(types: &Json) -> impl Iterator<Item = &str> {
    types.as_str().into_iter().chain(types.items().iter().filter_map(Json::as_str))
}

pub(super) fn type_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_integer() => "integer",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

pub(super) fn is_type_name(name: &str) -> bool {
    matches!(name, "null" | "boolean" | "integer" | "number" | "string" | "array" | "object")
}

/// Whether `type` lets `value` through. A type that JSON Schema does not have rules nothing out.
pub(super) fn type_allows(schema: &Json, value: &Json) -> bool {
    let Some(types) = schema.get("type") else { return true };
    let actual = type_of(value);
    type_names(types).any(|name| {
        name == actual || (name == "number" && actual == "integer") || !is_type_name(name)
    }) || (value.is_null() && schema.get("nullable") == Some(&Json::Bool(true)))
}

/// The values that `const` or `enum` lists.
pub(super) fn choices(schema: &Json) -> Option<&[Json]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum").map(Json::items))
}

pub(super) fn choices_allow(schema: &Json, value: &Json) -> bool {
    let is_listed = schema.get("enum").is_none_or(|choices| choices.items().contains(value));
    (is_listed && schema.get("const").is_none_or(|only| only == value))
        || schema.list(VALUE_ALIASES).contains(value)
}

/// A property's name and its aliases.
pub(super) fn names<'a>(name: &'a str, property: &'a Json) -> impl Iterator<Item = &'a str> {
    std::iter::once(name).chain(property.list(ALIASES).iter().filter_map(Json::as_str))
}

/// The name and schema of the property that `key` stands for.
pub(super) fn property<'a>(schema: &'a Json, key: &str) -> Option<(&'a String, &'a Json)> {
    let properties = schema.get("properties")?.as_object()?;
    properties.get_key_value(key).or_else(|| {
        properties.iter().find(|(name, property)| names(name, property).any(|name| name == key))
    })
}

/// The required properties that `object` lacks.
pub(super) fn missing<'a>(schema: &'a Json, object: &Object) -> impl Iterator<Item = &'a str> {
    schema.list("required").iter().filter_map(Json::as_str).filter(move |name| {
        !object.contains_key(*name)
            && !property(schema, name)
                .is_some_and(|(_, found)| names(name, found).any(|key| object.contains_key(key)))
    })
}

pub(super) fn is_required(schema: &Json, name: &str) -> bool {
    schema.list("required").iter().any(|required| required.as_str() == Some(name))
}

/// The schema of an array's item, in the spelling of 2020-12 or of the drafts before it.
pub(super) fn item(schema: &Json, index: usize) -> Option<&Json> {
    match schema.get("items") {
        Some(Json::Array(tuple)) => tuple.get(index).or_else(|| schema.get("additionalItems")),
        rest => schema.list("prefixItems").get(index).or(rest),
    }
}

/// The range of a `format` that names one of Rust's integer types.
pub(super) fn integer_range(format: &str) -> Option<RangeInclusive<i128>> {
    let bits: u32 = match format.strip_prefix('u').unwrap_or(format).strip_prefix("int")? {
        "" => usize::BITS,
        bits @ ("8" | "16" | "32" | "64" | "128") => bits.parse().ok()?,
        _ => return None,
    };
    Some(if format.starts_with('u') {
        0..=i128::MAX >> 127u32.saturating_sub(bits)
    } else {
        i128::MIN >> (128 - bits)..=i128::MAX >> (128 - bits)
    })
}

/// Turns Rust's number formats into bounds.
pub(super) fn formats_to_bounds(node: &mut Object) {
    let is_text = node.get("type").is_some_and(|types| type_names(types).any(|t| t == "string"));
    let Some(format) = node.get("format").and_then(Json::as_str).filter(|_| !is_text) else {
        return;
    };
    if let Some(range) = integer_range(format) {
        // The bounds of the wide types would only cost tokens.
        for (keyword, bound) in [("minimum", *range.start()), ("maximum", *range.end())] {
            if bound.unsigned_abs() <= u32::MAX.into() && !node.contains_key(keyword) {
                node.insert(keyword.into(), Json::Number(bound.into()));
            }
        }
    } else if !matches!(format, "float" | "double") {
        return;
    }
    node.shift_remove("format");
}
