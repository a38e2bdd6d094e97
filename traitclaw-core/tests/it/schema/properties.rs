//! The checks and the dialects against an independent validator.

use fastrand::Rng;
use jsonschema::Validator;
use serde_json::{Value, json};
use traitclaw_core::schema::{Dialect, NoteKind, Schema};

use super::generate::{anything, instance, typed, wild};
use super::{definition, rewrite};

fn seeds(usual: u64) -> impl Iterator<Item = Rng> {
    let factor = std::env::var("TRAITCLAW_TEST_EFFORT").map_or(1, |text| text.parse().unwrap());
    (0..usual * factor).map(Rng::with_seed)
}

fn both(schema: &Value) -> (Schema, Validator) {
    (Schema::parse(&schema.to_string()).unwrap(), jsonschema::draft202012::new(schema).unwrap())
}

/// With Gemini's `nullable` spelt as JSON Schema.
fn standard(schema: &Value) -> Value {
    let Value::Object(members) = schema else {
        return schema.as_array().map_or(schema.clone(), |all| all.iter().map(standard).collect());
    };
    let node: Value = members.iter().map(|(key, value)| (key.clone(), standard(value))).collect();
    if schema["nullable"] == true { json!({"anyOf": [node, {"type": "null"}]}) } else { node }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => (members.iter().filter(|(_, member)| !member.is_null()))
            .map(|(key, member)| (key.clone(), without_nulls(member)))
            .collect(),
        _ => value.clone(),
    }
}

/// How a model held to `node` says `value`: if it `fills`, with null for what it leaves out.
fn spoken(fills: bool, node: &Value, value: &Value) -> Value {
    if let Some(branches) = node["anyOf"].as_array() {
        let fits = |branch: &Value, said: &Value| jsonschema::is_valid(branch, said);
        let mut ways = branches.iter().map(|branch| (branch, spoken(fills, branch, value)));
        return ways.find(|(branch, said)| fits(branch, said)).map_or(value.clone(), |way| way.1);
    }
    match value {
        Value::Array(items) => items.iter().map(|i| spoken(fills, &node["items"], i)).collect(),
        Value::Object(members) => {
            let mut said = json!({});
            for name in node["required"].as_array().filter(|_| fills).into_iter().flatten() {
                said[name.as_str().unwrap()] = Value::Null;
            }
            for (key, member) in members {
                let schema = node["properties"].get(key).unwrap_or(&node["additionalProperties"]);
                if !member.is_null() || schema.is_null() || jsonschema::is_valid(schema, member) {
                    said[key] = spoken(fills, schema, member);
                }
            }
            said
        }
        _ => value.clone(),
    }
}

#[test]
fn validation_agrees_and_repair_leaves_only_what_fits() {
    let (mut valid, mut invalid) = (0, 0);
    for mut rng in seeds(1500) {
        let schema = wild(&mut rng, 2);
        let (ours, theirs) = both(&schema);
        for value in (0..20).map(|_| anything(&mut rng, 2)) {
            let (text, fits) = (value.to_string(), theirs.is_valid(&value));
            assert_eq!(ours.validate(&text).is_ok(), fits, "{schema}\n{value}");
            *(if fits { &mut valid } else { &mut invalid }) += 1;
            match ours.accept(&text) {
                Ok(text) => assert!(theirs.is_valid(&text.parse().unwrap()), "{schema}\n{value}"),
                Err(error) => {
                    let is_stray = error.to_string().contains("unknown field");
                    assert!(!fits || value.is_null() || is_stray, "{schema}\n{value}\n{error}");
                }
            }
        }
    }
    assert!(valid > 5000 && invalid > 5000, "{valid} valid, {invalid} invalid");
}

#[test]
fn any_schema_keeps_to_each_dialects_rules() {
    for mut rng in seeds(400) {
        let schema = if rng.bool() {
            wild(&mut rng, 3)
        } else {
            json!({"properties": {"x": wild(&mut rng, 2)}})
        };
        for &dialect in Dialect::ALL {
            rewrite(dialect, &definition(&schema));
        }
    }
}

#[test]
fn every_value_can_be_said_in_every_dialect_and_arrives_as_meant() {
    for mut rng in seeds(60) {
        let schema = typed(&mut rng);
        let (ours, theirs) = both(&schema);
        let mut tool = definition(&schema);
        tool.null_is_absent = rng.bool();
        let values: Vec<_> = (0..4).map(|_| instance(&mut rng, &schema, &schema)).collect();
        for &dialect in Dialect::ALL {
            let (sent, rewritten) = rewrite(dialect, &tool);
            let sent = standard(&sent);
            let provider = jsonschema::draft202012::new(&sent).unwrap();
            let is_wrapped = rewritten.notes.iter().any(|note| note.message.contains("`value`"));
            for value in &values {
                let whole = if is_wrapped { json!({"value": value}) } else { value.clone() };
                let fills = dialect == Dialect::OpenAiStrict && rewritten.strict;
                let said =
                    if dialect == Dialect::Mcp { whole } else { spoken(fills, &sent, &whole) };
                let case = format!("{dialect}\nfrom {schema}\nsent {sent}\n{value} as {said}");
                assert!(provider.is_valid(&said), "{case}");
                let text = said.to_string();
                let arrived = ours.accept(&text).unwrap_or_else(|error| panic!("{case}\n{error}"));
                let arrived: Value = arrived.parse().unwrap();
                assert!(theirs.is_valid(&arrived), "{case}");
                if tool.null_is_absent {
                    assert_eq!(without_nulls(&arrived), without_nulls(value), "{case}");
                } else {
                    assert_eq!(&arrived, value, "{case}");
                }
            }
        }
    }
}

#[test]
fn what_a_dialect_accepts_is_accepted_unless_it_says_so() {
    let mut checked = 0;
    for mut rng in seeds(300) {
        let schema = typed(&mut rng);
        let (ours, theirs) = both(&schema);
        let mut tool = definition(&schema);
        tool.null_is_absent = true;
        for &dialect in Dialect::ALL {
            let (sent, rewritten) = rewrite(dialect, &tool);
            if rewritten.notes.iter().any(|note| note.kind == NoteKind::Described) {
                continue;
            }
            for said in (0..5).map(|_| instance(&mut rng, &sent, &sent).to_string()) {
                let case = format!("{dialect}\nfrom {schema}\nsent {sent}\n{said}");
                let arrived = ours.accept(&said).unwrap_or_else(|error| panic!("{case}\n{error}"));
                assert!(theirs.is_valid(&arrived.parse().unwrap()), "{case}");
                checked += 1;
            }
        }
    }
    assert!(checked > 5000, "{checked}");
}
