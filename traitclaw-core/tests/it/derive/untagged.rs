//! Bad arguments never choose another variant of an untagged enum.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use serde::Deserialize;
use serde_json::json;
use traitclaw_core::__private::Survey;
use traitclaw_core::schema::Dialect;
use traitclaw_core::{ErasedTool, Param, Tool};

use super::{call, echo, refused, schema};

/// Deletes.
#[derive(Debug, Tool)]
#[serde(untagged)]
enum Delete {
    One { id: u64 },
    All,
}

#[derive(Debug, Param, Deserialize)]
struct Filter {
    tag: Option<String>,
}

/// Finds.
#[derive(Debug, Tool)]
#[serde(untagged)]
enum Find {
    Any(Filter),
    Name { name: String },
    Full { name: String, city: String },
}

#[derive(Debug, Param, Deserialize)]
#[serde(untagged)]
enum Target {
    One { id: u64 },
    Many(Filter),
}

/// Clears.
#[derive(Debug, Tool)]
struct Clear {
    target: Target,
}

echo!(Delete, Find, Clear);

#[tokio::test]
async fn a_bad_field_does_not_choose_the_variant_without_it() {
    assert_eq!(call(Delete, json!({})).await.unwrap(), "All");
    for arguments in [json!({"id": "7"}), json!({"ID": 7}), json!({"args": {"id": 7}})] {
        assert_eq!(call(Delete, arguments).await.unwrap(), "One { id: 7 }");
    }
    refused(Delete, json!({"id": "abc"}), "id: expected an integer").await;
    refused(Delete, json!({"id": null}), "id: expected an integer").await;
    refused(Delete, json!({"ids": [7]}), "did you mean id?").await;
    refused(Delete, json!({"number": 7}), "number: unknown field").await;
    assert!(!jsonschema::is_valid(&schema(Delete), &json!({"id": "abc"})));
}

#[test]
fn no_dialect_makes_a_model_say_nothing_with_nulls() {
    assert!(!Dialect::OpenAiStrict.rewrite(&Delete.definition()).unwrap().strict);
}

#[tokio::test]
async fn the_variant_with_all_the_fields_given_runs() {
    let found = call(Find, json!({"name": "a", "city": "b"})).await.unwrap();
    assert_eq!(found, r#"Full { name: "a", city: "b" }"#);
    assert_eq!(call(Find, json!({"name": "a"})).await.unwrap(), r#"Name { name: "a" }"#);
    assert_eq!(call(Find, json!({})).await.unwrap(), "Any(Filter { tag: None })");
    refused(Find, json!({"name": "a", "city": 7}), "city: expected a string").await;
}

#[tokio::test]
async fn a_nested_enums_variants_are_closed_too() {
    let cleared = call(Clear, json!({"target": {"id": "7"}})).await.unwrap();
    assert_eq!(cleared, "Clear { target: One { id: 7 } }");
    for target in [json!({"id": "abc"}), json!({"id": null}), json!({"id": 7, "tag": "a"})] {
        refused(Clear, json!({"target": target}), "target").await;
    }
}

#[test]
fn a_nested_variant_that_hides_a_later_one_is_a_compile_error() {
    macro_rules! is_refused {
        ($(#[$serde:meta])? { $($variants:tt)* }) => {{
            #[derive(Param, Deserialize)]
            #[serde(untagged)]
            $(#[$serde])?
            enum Who { $($variants)* }
            Survey::of(<Vec<Who>>::SHAPE).mistake().is_some()
        }};
    }
    assert!(is_refused!({ Name { a: u8 }, Full { a: u8, b: u8 } }));
    assert!(is_refused!({ Any(Filter), One { id: u8 } }));
    assert!(!is_refused!({ Full { a: u8, b: u8 }, Name { a: u8 } }));
    assert!(!is_refused!({ Name { a: String }, Full { a: u8, b: u8 } }));
    assert!(!is_refused!(#[serde(deny_unknown_fields)] { Name { a: u8 }, Full { a: u8, b: u8 } }));
}
