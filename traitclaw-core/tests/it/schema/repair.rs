use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use traitclaw_core::schema::Schema;
use traitclaw_core::{FnTool, ToolPolicy};

use super::call;

fn accept(schema: &Value, text: &str) -> Result<String, String> {
    let schema = Schema::parse(&schema.to_string()).unwrap();
    schema.accept(text).map(Into::into).map_err(|error| error.to_string())
}

/// What becomes of the one field of an object.
fn field(schema: Value, sent: &str) -> Result<String, String> {
    let object = json!({"type": "object", "properties": {"x": schema}});
    let accepted = accept(&object, &format!(r#"{{"x":{sent}}}"#))?;
    Ok(accepted.trim_start_matches(r#"{"x":"#).strip_suffix('}').unwrap().into())
}

fn of(type_name: &str) -> Value {
    json!({"type": type_name})
}

#[test]
fn what_has_one_reading_is_repaired() {
    let point = json!({"type": "object", "properties": {"y": of("integer")}});
    for (schema, sent, repaired) in [
        (of("integer"), r#"" 42 ""#, "42"),
        (of("integer"), "4.0e1", "40"),
        (of("integer"), r#""340282366920938463463374607431768211455""#, &*u128::MAX.to_string()),
        (of("number"), r#""0.1000000000000000055""#, "0.1000000000000000055"),
        (of("boolean"), r#""False""#, "false"),
        (json!({"enum": [1, 2]}), r#""2""#, "2"),
        (json!({"anyOf": [of("integer"), of("null")]}), r#""null""#, "null"),
        (json!({"anyOf": [{"enum": ["auto"]}, of("integer")]}), r#""5""#, "5"),
        (
            json!({"type": "array", "items": point}),
            r#""[\"{\\\"y\\\":\\\"1\\\"}\"]""#,
            r#"[{"y":1}]"#,
        ),
    ] {
        assert_eq!(field(schema, sent).unwrap(), repaired);
    }
}

#[test]
fn nothing_is_guessed_rounded_or_completed() {
    let either = |a, b| json!({"anyOf": [{"properties": {"a": of(a), "b": of(b)}}, {"properties": {"a": of(b), "b": of(a)}}]});
    for (schema, sent) in [
        (of("integer"), "1.5"),
        (of("integer"), "9007199254740993.0000001"),
        (of("integer"), r#""007""#),
        (of("integer"), r#""1,000""#),
        (of("integer"), r#""""#),
        (of("boolean"), "1"),
        (of("boolean"), r#""yes""#),
        (of("string"), "12"),
        (of("array"), "1"),
        (of("object"), r#""{\"a\":1""#),
        (json!({"enum": ["red"]}), r#""Red""#),
        (either("integer", "string"), r#"{"a":"1","b":"2"}"#),
    ] {
        assert!(field(schema, sent).is_err(), "{sent}");
    }
    assert!(accept(&of("object"), r#"{"path":"a.txt","text":"first ha"#).is_err());
    assert!(accept(&of("object"), r#"{"a":1,"a":2}"#).unwrap_err().contains("twice"));
}

#[test]
fn a_string_stays_a_string_where_one_is_taken() {
    for sent in [r#""5""#, r#""null""#, r#""[1]""#] {
        assert_eq!(field(json!({"type": ["integer", "string", "null"]}), sent).unwrap(), sent);
        assert_eq!(field(json!({"anyOf": [of("array"), of("string")]}), sent).unwrap(), sent);
        assert_eq!(field(json!({}), sent).unwrap(), sent);
    }
}

#[test]
fn null_leaves_out_only_an_optional_field_that_takes_none() {
    let properties =
        json!({"a": of("integer"), "b": {"type": ["integer", "null"]}, "c": of("integer")});
    let schema = json!({"properties": properties, "required": ["c"]});
    assert_eq!(accept(&schema, r#"{"a":null,"b":null,"c":1}"#).unwrap(), r#"{"b":null,"c":1}"#);
    assert_eq!(accept(&schema, r#"{"c":null}"#).unwrap_err(), "c: expected an integer, got null");
}

#[test]
fn the_wrapping_of_the_whole_is_taken_off() {
    for sent in [
        "```json\n{\"a\":1}\n```",
        "```JSON\r\n{\"a\":1}\r\n```\r\n",
        "```\n{\"a\":1}```",
        "\u{feff}\n{\"a\":1}",
        r#""{\"a\":1}""#,
    ] {
        assert_eq!(accept(&of("object"), sent).unwrap(), r#"{"a":1}"#);
    }
    assert_eq!(accept(&of("object"), "null").unwrap(), "{}");
    assert!(accept(&of("object"), "```json\n{\"a\":1}").is_err());
}

#[test]
fn each_bad_field_has_its_path_what_was_expected_and_what_came() {
    let stop = json!({
        "properties": {"city": of("string"), "mode": {"enum": ["rail", "sea"]}},
        "required": ["city"],
        "additionalProperties": false,
    });
    let schema = json!({"properties": {"stops": {"items": {"anyOf": [stop, of("null")]}}}});
    let error = accept(&schema, r#"{"stops":[null,{"town":"Oslo","mode":"air"},4]}"#).unwrap_err();
    assert_eq!(
        error.lines().take(3).collect::<Vec<_>>(),
        [
            "stops[1].city: missing field, expected a string",
            "stops[1].town: unknown field, expected one of: city, mode",
            r#"stops[1].mode: expected "rail" or "sea", got "air""#,
        ]
    );
}

#[test]
fn an_alias_is_taken_under_its_fields_rules() {
    let size = json!({"type": "integer", "maximum": 9, "x-aliases": ["len"]});
    let unit = json!({"enum": ["metre"], "x-value-aliases": ["m"]});
    let properties = json!({"size": size, "unit": unit});
    let schema =
        json!({"properties": properties, "required": ["size"], "additionalProperties": false});
    assert_eq!(accept(&schema, r#"{"len":"3","unit":"m"}"#).unwrap(), r#"{"len":3,"unit":"m"}"#);
    assert_eq!(accept(&schema, r#"{"len":10}"#).unwrap_err(), "len: expected at most 9, got 10");
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let lists = json!({"anyOf": [{"type": "array", "items": {"$ref": "#"}}, of("null")]});
    assert!(accept(&lists, &nested(100)).is_ok());
    assert!(accept(&lists, &nested(101)).unwrap_err().contains("100 levels"));
    assert!(accept(&of("string"), &json!("\"[".repeat(500)).to_string()).is_ok());
    let long = format!("\"{}\"", "a".repeat(16 << 20));
    assert!(accept(&of("string"), &long).unwrap_err().contains("over the limit"));
    let many = format!("[{}1]", "1,".repeat(1_000_000));
    assert!(accept(&of("array"), &many).unwrap_err().contains("1000000 values"));
    let error = accept(&json!({"items": of("string")}), &json!(vec![1; 5000]).to_string());
    assert_eq!(error.unwrap_err().lines().count(), 21);
}

#[test]
fn a_deep_tree_of_tagged_variants_takes_few_steps() {
    let variant = |tag| json!({"properties": {"of": {"$ref": "#"}, "op": {"const": tag}}, "required": ["op"]});
    let schema =
        json!({"type": "object", "oneOf": [variant("not"), variant("neg"), variant("abs")]});
    let tree = (0..60).fold(json!({"op": "abs"}), |inner, _| json!({"of": inner, "op": "abs"}));
    assert!(accept(&schema, &tree.to_string()).is_ok());
}

#[test]
fn a_check_that_would_not_end_is_refused() {
    let list = |n| json!({"type": "array", "items": {"$ref": "#"}, "maxItems": n});
    let schema = json!({"anyOf": [list(5), list(6), list(7)]});
    let error = accept(&schema, &format!("{}1{}", "[".repeat(60), "]".repeat(60))).unwrap_err();
    assert!(error.contains("too many steps"), "{error}");
}

#[tokio::test]
async fn a_closure_runs_only_for_a_valid_and_allowed_call() {
    let runs = Arc::new(AtomicUsize::new(0));
    let double = || {
        let schema =
            json!({"properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]});
        let runs = runs.clone();
        FnTool::new("double", "Doubles", schema, move |arguments, _| {
            runs.fetch_add(1, Ordering::Relaxed);
            async move { Ok(arguments["n"].as_u64().ok_or("no number")? * 2) }
        })
    };
    assert!(call(double(), r#"{"n":0}"#).await.unwrap_err().contains("n: expected at least 1"));
    assert!(call(double(), "").await.unwrap_err().contains("n: missing field"));
    assert!(call(double().policy(ToolPolicy::new().approval()), r#"{"n":1}"#).await.is_err());
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    assert_eq!(call(double(), r#"{"n":"21"}"#).await.unwrap(), "42");
}
