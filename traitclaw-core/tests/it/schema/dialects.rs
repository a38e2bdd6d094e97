use serde_json::{Map, Value, json};
use traitclaw_core::schema::{Budget, Dialect, NoteKind, Schema, to_text};

use super::{definition, rewrite};

fn object_with(field: Value) -> Value {
    json!({"type": "object", "properties": {"x": field}, "required": ["x"]})
}

#[test]
fn properties_keep_their_declared_order() {
    let text =
        r#"{"type":"object","properties":{"zebra":{"type":"string"},"ant":{"type":"string"}}}"#;
    for &dialect in Dialect::ALL {
        let sent = rewrite(dialect, &definition(text)).1.text;
        assert!(sent.find("zebra") < sent.find("ant"), "{sent}");
    }
}

#[test]
fn a_value_has_one_text_however_it_was_built() {
    let schema =
        json!({"required": ["z", "m"], "properties": {"b": {}, "m": {}, "a": {}, "z": {}}});
    assert_eq!(
        to_text(&schema),
        r#"{"properties":{"z":{},"m":{},"a":{},"b":{}},"required":["z","m"]}"#
    );
}

#[test]
fn what_a_dialect_cannot_say_is_described_and_enforced() {
    let schema = object_with(json!({"type": "string", "description": "A code", "minLength": 3}));
    let (sent, rewritten) = rewrite(Dialect::AnthropicStrict, &definition(&schema));
    assert_eq!(sent["properties"]["x"]["description"], "A code\n(minLength: 3)");
    assert_eq!(rewritten.notes[0].to_string(), "x: `minLength` moves into the description");
    assert!(Schema::parse(&schema.to_string()).unwrap().accept(r#"{"x":"ab"}"#).is_err());
}

#[test]
fn what_llama_cpp_cannot_make_a_grammar_of_is_described() {
    for (keyword, value, is_sent) in [
        ("pattern", json!("^[^A-Z]{2,8}$"), true),
        ("pattern", json!("[a-z]+"), false),
        ("pattern", json!("^a$|^b$"), false),
        ("pattern", json!(r"^\d+$"), false),
        ("maxLength", json!(80), true),
        ("maxLength", json!(100_000), false),
    ] {
        let tool = definition(object_with(json!({"type": "string", keyword: value})));
        let sent = &rewrite(Dialect::Compatible, &tool).0["properties"]["x"];
        assert_eq!((sent[keyword] == value, sent["description"].is_null()), (is_sent, is_sent));
    }
}

#[test]
fn a_documented_enum_is_one_list_with_a_line_for_each() {
    let variant = |name, text| json!({"type": "string", "const": name, "description": text});
    let schema = object_with(json!({"oneOf": [variant("c", "Celsius"), variant("k", "Kelvin")]}));
    let expected = json!({"type": "string", "enum": ["c", "k"], "description": "- \"c\": Celsius\n- \"k\": Kelvin"});
    assert_eq!(rewrite(Dialect::Gemini, &definition(schema)).0["properties"]["x"], expected);
}

#[test]
fn what_strict_mode_would_shut_out_turns_it_off() {
    let map = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    for field in [map, json!(true), json!({"type": "object"}), json!({"type": "array"})] {
        for dialect in [Dialect::OpenAiStrict, Dialect::AnthropicStrict, Dialect::Gemini] {
            let rewritten = rewrite(dialect, &definition(object_with(field.clone()))).1;
            assert!(!rewritten.strict && !rewritten.openapi);
            assert!(rewritten.notes.iter().any(|n| n.kind == NoteKind::Fallback && n.path == "x"));
        }
    }
}

#[test]
fn a_null_that_may_clear_a_field_is_never_forced() {
    let schema =
        json!({"type": "object", "properties": {"assignee": {"type": ["string", "null"]}}});
    let (sent, rewritten) = rewrite(Dialect::OpenAiStrict, &definition(schema));
    assert!(!rewritten.strict);
    for arguments in [json!({}), json!({"assignee": null})] {
        assert!(jsonschema::is_valid(&sent, &arguments));
    }
}

#[test]
fn anthropics_limits_span_the_request() {
    let strict_of = |schema: Value| {
        let (tool, mut budget) = (definition(schema), Budget::default());
        let all = (0..40).map(|_| Dialect::AnthropicStrict.rewrite_within(&tool, &mut budget));
        all.filter(|rewritten| rewritten.as_ref().unwrap().strict).count()
    };
    let text = json!({"type": "string"});
    assert_eq!(strict_of(object_with(text.clone())), 20);
    assert_eq!(strict_of(object_with(json!({"type": ["string", "null"]}))), 16);
    assert_eq!(strict_of(json!({"properties": {"a": text, "b": text, "c": text}})), 8);
}

#[test]
fn openais_limits_turn_strict_mode_off() {
    let nested =
        |levels| (0..levels).fold(json!({"type": "string"}), |inner, _| object_with(inner));
    let is_strict = |schema: Value| rewrite(Dialect::OpenAiStrict, &definition(schema)).1.strict;
    assert!(is_strict(nested(10)) && !is_strict(nested(11)));
    let choices = |count| object_with(json!({"enum": (0..count).collect::<Vec<u32>>()}));
    assert!(is_strict(choices(1000)) && !is_strict(choices(1001)));
}

#[test]
fn references_that_multiply_stay_references() {
    let to = |level: usize| json!({"$ref": format!("#/$defs/L{level}")});
    let mut levels: Map<_, _> = (0..40)
        .map(|n| (format!("L{n}"), json!({"properties": {"a": to(n + 1), "b": to(n + 1)}})))
        .collect();
    levels.insert("L40".into(), json!({"type": "string"}));
    let tool = definition(json!({"$ref": "#/$defs/L0", "$defs": levels}));
    assert!(rewrite(Dialect::Compatible, &tool).1.text.len() < 10_000);
    assert!(Dialect::Gemini.rewrite(&tool).unwrap_err().to_string().contains("split the tool"));
}

#[test]
fn unions_that_multiply_are_refused() {
    let union = |n: usize| json!({"anyOf": [{"required": [format!("a{n}")]}, {"required": [format!("b{n}")]}]});
    let tool = definition(json!({"allOf": (0..40).map(union).collect::<Vec<_>>()}));
    assert!(Dialect::Compatible.rewrite(&tool).is_err());
}

#[test]
fn nesting_that_doubles_at_each_level_is_refused() {
    let either = json!([{"anyOf": [{"required": ["x"]}, {"maxProperties": 0}]}]);
    let in_union = |inner| json!({"properties": {"x": inner}, "anyOf": either});
    let in_tuple = |inner| json!({"prefixItems": [inner, {"type": "null"}]});
    for nest in [&in_union as &dyn Fn(Value) -> Value, &in_tuple] {
        let tool = definition((0..40).fold(json!({"type": "string"}), |inner, _| nest(inner)));
        assert!(Dialect::OpenAiStrict.rewrite(&tool).is_err());
    }
}

#[test]
fn a_broken_schema_is_an_error_that_names_its_tool() {
    let circular =
        r##"{"$ref":"#/$defs/A","$defs":{"A":{"$ref":"#/$defs/B"},"B":{"$ref":"#/$defs/A"}}}"##;
    for text in ["{", "[]", circular] {
        for dialect in Dialect::ALL {
            assert_eq!(dialect.rewrite(&definition(text)).unwrap_err().tool(), "sample");
        }
    }
    assert!(Schema::parse(circular).unwrap().accept("{}").is_err());
}

#[test]
fn older_drafts_are_respelt() {
    let old = json!({"type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true});
    let schema = object_with(json!({"type": "array", "items": [old], "additionalItems": false}));
    let sent = rewrite(Dialect::Anthropic, &definition(&schema)).0;
    let ours = Schema::parse(&schema.to_string()).unwrap();
    for (x, fits) in
        [(json!([1]), true), (json!([null]), true), (json!([0]), false), (json!([1, 1]), false)]
    {
        assert_eq!(jsonschema::is_valid(&sent, &json!({"x": x})), fits, "{x}");
        assert_eq!(ours.validate(&json!({"x": x}).to_string()).is_ok(), fits, "{x}");
    }
}

#[test]
fn what_is_not_checked_is_noted() {
    let lookahead = json!({"type": "string", "pattern": "^(?=a)"});
    for field in [lookahead, json!({"$ref": "other.json"})] {
        let notes = rewrite(Dialect::OpenAiStrict, &definition(object_with(field))).1.notes;
        assert!(notes.iter().any(|note| note.kind == NoteKind::Unenforced && note.path == "x"));
    }
}
