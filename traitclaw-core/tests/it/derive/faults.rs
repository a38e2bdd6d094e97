//! Faults that other frameworks have shipped, from a derived tool to a provider's dialect and back.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use serde::Deserialize;
use serde_json::{Value, json};
use traitclaw_core::schema::Dialect;
use traitclaw_core::{ErasedTool, Param, Tool};

use super::{call, echo, refused};

fn sent(tool: impl ErasedTool, dialect: Dialect) -> Value {
    serde_json::from_str(&dialect.rewrite(&tool.definition()).unwrap().text).unwrap()
}

#[derive(Debug, Param, Deserialize)]
struct Address {
    city: String,
}

/// Ships.
#[derive(Debug, Tool)]
struct Ship {
    from: Address,
    to: Address,
}

/// Finds.
#[derive(Debug, Tool)]
enum Find {
    ById { id: u64 },
    ByName { name: String },
}

/// Finds, with a tag.
#[derive(Debug, Tool)]
#[serde(tag = "by")]
enum FindTagged {
    Id { id: u64 },
    Name { name: String },
}

/// Searches.
#[derive(Debug, Tool)]
struct Search {
    query: String,
    limit: Option<u32>,
    tags: Option<Vec<String>>,
}

/// Connects.
#[derive(Debug, Tool)]
struct Connect {
    port: u16,
    count: u32,
    offset: usize,
}

/// Notes.
#[derive(Debug, Tool)]
struct Note {
    ids: Vec<u32>,
    note: String,
}

echo!(Ship, Find, FindTagged, Search, Connect, Note);

#[test]
fn f1_a_type_used_twice_is_written_out_twice() {
    let schema = sent(Ship, Dialect::Gemini);
    assert!(!Ship::SCHEMA.contains('$'));
    assert_eq!(schema["properties"]["to"]["required"], json!(["city"]));
    assert_eq!(schema["properties"]["to"], schema["properties"]["from"]);
}

#[tokio::test]
async fn f2_an_enum_tool_has_an_object_at_its_root() {
    for &dialect in Dialect::ALL {
        for schema in [sent(Find, dialect), sent(FindTagged, dialect)] {
            assert_eq!(schema["type"], "object");
            assert!(["oneOf", "anyOf", "allOf"].iter().all(|union| schema.get(union).is_none()));
        }
    }
    assert_eq!(call(Find, json!({"ById": {"id": 4}})).await.unwrap(), "ById { id: 4 }");
    // Strict mode sends every property.
    assert!(call(Find, json!({"ById": {"id": 4}, "ByName": null})).await.is_ok());
    assert!(call(FindTagged, json!({"by": "Id", "id": 4, "name": null})).await.is_ok());
}

#[tokio::test]
async fn f3_strict_mode_requires_optional_fields_and_takes_null() {
    assert_eq!(sent(Search, Dialect::OpenAiStrict)["required"], json!(["query", "limit", "tags"]));
    assert_eq!(sent(Search, Dialect::Compatible)["required"], json!(["query"]));
    let answer = call(Search, json!({"query": "owl", "limit": null})).await.unwrap();
    assert_eq!(answer, r#"Search { query: "owl", limit: None, tags: None }"#);
}

#[test]
fn f4_an_option_has_one_type_where_lists_of_types_are_refused() {
    let tags = &sent(Search, Dialect::Gemini)["properties"]["tags"];
    assert_eq!((&tags["type"], &tags["items"]["type"]), (&json!("array"), &json!("string")));
}

#[tokio::test]
async fn f5_integers_have_bounds_and_no_format() {
    assert!(!Connect::SCHEMA.contains("format"));
    assert_eq!(Connect::SCHEMA.matches(r#""type":"integer","minimum":0"#).count(), 3);
    refused(Connect, json!({"port": 70000, "count": 1, "offset": 1}), "port").await;
}

#[tokio::test]
async fn f9_a_list_sent_as_a_string_is_repaired_and_a_string_is_left_alone() {
    let answer = call(Note, json!({"ids": "[4,9]", "note": "[1]"})).await.unwrap();
    assert_eq!(answer, r#"Note { ids: [4, 9], note: "[1]" }"#);
    refused(Note, json!({"ids": "[4,", "note": ""}), "ids").await;
}
