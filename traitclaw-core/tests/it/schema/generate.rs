//! Seeded schemas, and values that mostly fit them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const NAMES: [&str; 4] = ["a", "b", "value", "type"];

fn pick<const N: usize>(rng: &mut Rng, options: [Value; N]) -> Value {
    rng.choice(options).unwrap()
}

/// A tool's schema of the kind that types give. Every dialect can say its structure.
pub(super) fn typed(rng: &mut Rng) -> Value {
    let mut root = match rng.u8(..8) {
        0 | 1 => variants(rng, 2),
        2 => shape(rng, 2),
        _ => record(rng, 3),
    };
    root["$defs"] = json!({"Shared": record(rng, 0)});
    root
}

fn shape(rng: &mut Rng, depth: u8) -> Value {
    let scalars = [
        json!({"type": "string"}),
        json!({"type": "integer"}),
        json!({"type": "boolean"}),
        json!({"type": ["number", "null"]}),
        json!({"type": ["string", "integer"]}),
        json!({"type": "string", "enum": ["a", "ab"]}),
        json!({"enum": ["a", null]}),
        json!({"oneOf": [{"const": "a", "description": "One"}, {"const": "ab"}]}),
    ];
    let Some(depth) = depth.checked_sub(1) else { return pick(rng, scalars) };
    match rng.u8(..10) {
        0 => json!({"type": "array", "items": shape(rng, depth)}),
        1 => json!({"anyOf": [record(rng, depth), {"type": "null"}]}),
        2 => variants(rng, depth),
        3 => json!({"$ref": "#/$defs/Shared", "description": "Shared"}),
        4 => record(rng, depth),
        5 if rng.bool() => json!({"type": "object", "additionalProperties": shape(rng, depth)}),
        _ => pick(rng, scalars),
    }
}

fn record(rng: &mut Rng, depth: u8) -> Value {
    let names: Vec<_> = NAMES.into_iter().filter(|_| rng.bool()).collect();
    let properties: Map<_, _> = names.iter().map(|n| (n.to_string(), shape(rng, depth))).collect();
    let required: Vec<_> = names.into_iter().filter(|_| rng.bool()).collect();
    let mut record = json!({"type": "object", "properties": properties, "required": required});
    if rng.bool() {
        record["additionalProperties"] = json!(false);
    }
    record
}

fn variants(rng: &mut Rng, depth: u8) -> Value {
    let is_internal = rng.bool();
    let variants = ["One", "Two", "Three"].map(|name| {
        if !is_internal {
            let properties = json!({name: shape(rng, depth)});
            return json!({"type": "object", "properties": properties, "required": [name], "additionalProperties": false});
        }
        let mut variant = record(rng, depth);
        variant["properties"]["kind"] = json!({"type": "string", "const": name});
        variant["required"].as_array_mut().unwrap().push(json!("kind"));
        variant
    });
    json!({"oneOf": variants})
}

/// Any mix of keywords, sensible or not.
pub(super) fn wild(rng: &mut Rng, depth: u8) -> Value {
    let mut schema = Map::new();
    for _ in 0..rng.u8(..4) {
        let n = rng.u8(..3);
        let part = match depth.checked_sub(1).filter(|_| rng.u8(..3) > 0) {
            None => {
                let types = ["string", "integer", "number", "array", "object", "boolean"];
                let (name, value) = (rng.choice(types), anything(rng, 1));
                pick(
                    rng,
                    [
                        json!({"type": name}),
                        json!({"type": [name, "null"]}),
                        json!({"const": value}),
                        json!({"enum": [value, "other"]}),
                        json!({"minimum": n}),
                        json!({"maximum": n}),
                        json!({"exclusiveMinimum": n}),
                        json!({"exclusiveMaximum": n}),
                        json!({"multipleOf": 0.5 + f64::from(n)}),
                        json!({"minLength": n}),
                        json!({"maxLength": n}),
                        json!({"pattern": "^a+$"}),
                        json!({"minItems": n}),
                        json!({"maxItems": n}),
                        json!({"uniqueItems": true}),
                        json!({"required": ["a"]}),
                        json!({"minProperties": n}),
                        json!({"maxProperties": n}),
                        json!({"additionalProperties": false}),
                        json!({"unevaluatedProperties": false}),
                        json!({"dependentRequired": {"a": ["b"]}}),
                    ],
                )
            }
            Some(depth) => {
                let (a, b, c) = (wild(rng, depth), wild(rng, depth), wild(rng, depth));
                pick(
                    rng,
                    [
                        json!({"properties": {"a": a, "b": b}}),
                        json!({"properties": {"a": a, "type": true}}),
                        json!({"additionalProperties": a}),
                        json!({"patternProperties": {"^[ab]": a}}),
                        json!({"propertyNames": a}),
                        json!({"items": a}),
                        json!({"prefixItems": [a, b]}),
                        json!({"contains": a, "minContains": n}),
                        json!({"anyOf": [a, b]}),
                        json!({"oneOf": [a, b, c]}),
                        json!({"allOf": [a, b]}),
                        json!({"not": a}),
                        json!({"if": a, "then": b, "else": c}),
                        json!({"dependentSchemas": {"a": a}}),
                    ],
                )
            }
        };
        schema.extend(part.as_object().unwrap().clone());
    }
    schema.into()
}

pub(super) fn anything(rng: &mut Rng, depth: u8) -> Value {
    match (rng.u8(..3), depth.checked_sub(1)) {
        (0, Some(depth)) => (0..rng.u8(..4)).map(|_| anything(rng, depth)).collect(),
        (1, Some(depth)) => {
            let names: Vec<_> = NAMES.into_iter().filter(|_| rng.bool()).collect();
            names.into_iter().map(|name| (name, anything(rng, depth))).collect()
        }
        _ => {
            let scalars =
                json!([null, true, 0, 1, 2, -3, 1.5, "", "a", "ab", "雪雪", "1", "[1]", "true"]);
            rng.choice(scalars.as_array().unwrap()).unwrap().clone()
        }
    }
}

/// A value with the structure that `node` asks for.
pub(super) fn instance(rng: &mut Rng, root: &Value, node: &Value) -> Value {
    let mut one_of = |keyword| rng.choice(node[keyword].as_array()?);
    let (choice, type_name) = (one_of("enum"), one_of("type").unwrap_or(&node["type"]));
    let target = node["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..]));
    let inner = one_of("anyOf").or_else(|| one_of("oneOf")).or(target);
    if node["nullable"] == true && rng.bool() {
        return Value::Null;
    }
    if let Some(value) = choice.or(node.get("const")) {
        return value.clone();
    }
    if let Some(inner) = inner {
        return instance(rng, root, inner);
    }
    match type_name.as_str() {
        Some("object") => {
            let is_required =
                |name: &str| node["required"].as_array().is_some_and(|r| r.contains(&json!(name)));
            let listed = node["properties"].as_object().into_iter().flatten();
            let others =
                Some(("key", &node["additionalProperties"])).filter(|(_, s)| s.is_object());
            let mut object = Map::new();
            for (name, schema) in listed.map(|(name, schema)| (name.as_str(), schema)).chain(others)
            {
                if is_required(name) || rng.bool() {
                    object.insert(name.into(), instance(rng, root, schema));
                }
            }
            object.into()
        }
        Some("array") => (0..rng.u8(..3)).map(|_| instance(rng, root, &node["items"])).collect(),
        Some("string") => pick(rng, [json!("owl"), json!("7"), json!("null"), json!("{}")]),
        Some("integer") => json!(rng.u8(1..9)),
        Some("number") => json!(2.5),
        Some("boolean") => json!(rng.bool()),
        Some("null") => Value::Null,
        _ => anything(rng, 1),
    }
}
