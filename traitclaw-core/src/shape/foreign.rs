//! Completes at run time the parts of a schema that only schemars knows.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::render::Place;
use super::writer::{Gap, View, Writer};
use super::{MakeSchema, Notes, Shape, Survey};
use crate::schema::to_portable_text;

/// The whole schema of a tool's arguments.
pub(crate) fn complete_schema(shape: &Shape) -> String {
    complete(shape, SchemaSettings::draft2020_12(), View::Model)
}

/// The same as serde enforces it, for finding out which variants it took.
pub(crate) fn decoders_schema(shape: &Shape) -> String {
    complete(shape, SchemaSettings::draft2020_12(), View::Decoder)
}

/// The schema of a tool's result, where that is sure to go out as JSON.
pub(crate) fn output_schema(shape: Option<&Shape>, make: Option<MakeSchema>) -> Option<String> {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let schema = match shape {
        Some(Shape::String | Shape::Null | Shape::Any) => return None,
        Some(shape) if !Survey::of(shape).input_only => complete(shape, settings, View::Model),
        _ => complete(&Shape::Foreign(make?), settings, View::Model),
    };
    let root: Value = serde_json::from_str(&schema).ok()?;
    let always_json = |schema: &Value| {
        matches!(
            schema["type"].as_str(),
            Some("object" | "array" | "integer" | "number" | "boolean")
        )
    };
    let branches = root["oneOf"].as_array().or(root["anyOf"].as_array());
    (always_json(&root) || branches.is_some_and(|all| all.iter().all(always_json)))
        .then_some(schema)
}

fn complete(shape: &Shape, settings: SchemaSettings, view: View) -> String {
    let mut generator = settings.with(|it| it.inline_subschemas = true).into_generator();
    let mut fills = Vec::new();
    let write = |out: &mut Writer<'_>| {
        out.view = view;
        out.root(shape);
    };
    while let Some(gap) = first_gap(&fills, write) {
        fills.push(to_portable_text(&fill(gap, &mut generator, view)));
    }
    let mut schema = written(&fills, write);
    // Only recursive types are left as references.
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        schema.pop();
        schema += &to_portable_text(&json!({ "$defs": definitions })).replacen('{', ",", 1);
    }
    schema
}

fn first_gap(fills: &[String], write: impl Fn(&mut Writer<'_>)) -> Option<Gap> {
    let mut out = Writer::new(&mut [], fills);
    write(&mut out);
    out.unfilled
}

fn written(fills: &[String], write: impl Fn(&mut Writer<'_>)) -> String {
    let mut counter = Writer::new(&mut [], fills);
    write(&mut counter);
    let mut bytes = vec![0; counter.survey.len];
    write(&mut Writer::new(&mut bytes, fills));
    super::text(&bytes).to_owned()
}

fn fill(gap: Gap, generator: &mut SchemaGenerator, view: View) -> Value {
    let mut keywords = std::mem::take((gap.make)(generator).ensure_object());
    if keywords.is_empty() && view == View::Decoder {
        return true.into();
    }
    if gap.flattened {
        // Serde holds a flattened untagged variant to its `deny_unknown_fields`.
        let unions: &[_] = if view == View::Decoder { &["oneOf"] } else { &["oneOf", "anyOf"] };
        allow_other_properties(&mut keywords, unions);
    }
    if gap.nullable && !allows_null(&keywords) {
        keywords = Map::from_iter([("anyOf".into(), json!([keywords, { "type": "null" }]))]);
    }
    add_notes(&mut keywords, &gap.notes);
    keywords.into()
}

fn allows_null(keywords: &Map<String, Value>) -> bool {
    let list = |keyword| keywords.get(keyword).and_then(Value::as_array).into_iter().flatten();
    list("type").any(|kind| kind == "null") || list("anyOf").any(|it| it["type"] == "null")
}

fn allow_other_properties(keywords: &mut Map<String, Value>, unions: &[&str]) {
    keywords.retain(|keyword, value| {
        !matches!(keyword.as_str(), "additionalProperties" | "unevaluatedProperties")
            || *value != false
    });
    for &union in unions {
        let branches = keywords.get_mut(union).and_then(Value::as_array_mut).into_iter().flatten();
        branches.filter_map(Value::as_object_mut).for_each(|it| allow_other_properties(it, unions));
    }
}

fn add_notes(keywords: &mut Map<String, Value>, notes: &Notes) {
    let kinds = keywords.get("type").cloned().unwrap_or_default();
    let shape = match kinds.as_str().or(kinds[0].as_str()) {
        Some("string") => &Shape::String,
        Some("array") => &Shape::List(&Shape::Any),
        _ => &Shape::Any,
    };
    let text = written(&[], |out| out.schema(shape, notes, Place::PLAIN));
    let mut added: Map<String, Value> = serde_json::from_str(&text).unwrap_or_default();
    added.retain(|keyword, _| !matches!(keyword.as_str(), "type" | "items"));
    for (keyword, value) in added {
        let Some(own) = keywords.get(&keyword) else {
            keywords.insert(keyword, value);
            continue;
        };
        if keyword == "pattern" {
            if let Value::Array(all) = keywords.entry("allOf").or_insert(json!([])) {
                all.push(json!({ "pattern": value }));
            }
        } else if !(keyword.starts_with("min") && own.as_f64() > value.as_f64()
            || keyword.starts_with("max") && own.as_f64() < value.as_f64())
        {
            keywords.insert(keyword, value);
        }
    }
    if let Some(notes) = notes.items {
        let items = keywords.entry("items").or_insert(true.into());
        if let Ok(items) = <&mut Schema>::try_from(items) {
            add_notes(items.ensure_object(), notes);
        }
    }
}
