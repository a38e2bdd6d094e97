//! Each serde attribute means the same in the schema as in the decoder.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::json;
use traitclaw_core::schema::Dialect;
use traitclaw_core::{ErasedTool, Param, Tool};

use super::{call, echo, refused, schema};

#[tokio::test]
async fn rename_rename_all_and_alias() {
    /// Renames.
    #[derive(Debug, Tool)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Rename {
        first_name: String,
        #[serde(rename(deserialize = "years"), alias = "old")]
        #[schemars(range(max = 150))]
        age: u8,
    }
    echo!(Rename);
    assert_eq!(schema(Rename)["required"], json!(["firstName", "years"]));
    let answer = call(Rename, json!({"firstName": "a", "old": 3})).await.unwrap();
    assert_eq!(answer, r#"Rename { first_name: "a", age: 3 }"#);
    refused(Rename, json!({"firstName": "a", "old": 151}), "150").await;
    refused(Rename, json!({"firstName": "a", "years": 3, "extra": 1}), "extra").await;
    assert!(!Dialect::Compatible.rewrite(&Rename.definition()).unwrap().text.contains("old"));
}

#[tokio::test]
async fn a_default_is_run_only_for_a_missing_field() {
    fn never() -> u8 {
        panic!("a default was run")
    }
    /// Defaults.
    #[derive(Debug, Tool)]
    struct Defaults {
        #[serde(default = "never")]
        given: u8,
        #[serde(default = "Self::ten")]
        limit: u8,
        #[serde(default)]
        all: bool,
        #[serde(skip)]
        cache: Vec<std::fs::File>,
    }
    impl Defaults {
        fn ten() -> u8 {
            10
        }
    }
    echo!(Defaults);
    assert_eq!(schema(Defaults).get("required"), None);
    assert_eq!(schema(Defaults)["properties"].get("cache"), None);
    let answer = call(Defaults, json!({"given": 1, "all": null, "cache": [1]})).await.unwrap();
    assert_eq!(answer, "Defaults { given: 1, limit: 10, all: false, cache: [] }");
    assert!(Defaults.definition().null_is_absent);
}

#[tokio::test]
async fn the_containers_default_fills_in_and_null_can_override_it() {
    /// Defaults.
    #[derive(Debug, Tool)]
    #[serde(default)]
    struct Whole {
        limit: Option<u8>,
        text: String,
    }
    impl Default for Whole {
        fn default() -> Self {
            Self { limit: Some(5), text: "x".into() }
        }
    }
    echo!(Whole);
    assert_eq!(call(Whole, json!({})).await.unwrap(), r#"Whole { limit: Some(5), text: "x" }"#);
    assert!(call(Whole, json!({"limit": null})).await.unwrap().contains("None"));
    assert!(!Whole.definition().null_is_absent);
}

#[tokio::test]
async fn flatten_merges_structs_and_leaves_the_rest_to_a_map() {
    #[derive(Debug, Param, Deserialize)]
    struct Paging {
        page: u8,
    }
    /// Flattens.
    #[derive(Debug, Tool)]
    struct Flat {
        query: String,
        #[serde(flatten)]
        paging: Paging,
        #[serde(flatten)]
        flags: BTreeMap<String, bool>,
    }
    echo!(Flat);
    assert_eq!(schema(Flat)["required"], json!(["query", "page"]));
    assert_eq!(schema(Flat)["additionalProperties"], json!({"type": "boolean"}));
    let answer = call(Flat, json!({"query": "a", "page": 2, "b\"": true})).await.unwrap();
    assert_eq!(answer, r#"Flat { query: "a", paging: Paging { page: 2 }, flags: {"b\"": true} }"#);
}

mod comma_list {
    use super::{Deserialize, Deserializer};

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
        Ok(String::deserialize(json)?.split(',').map(Into::into).collect())
    }
}

#[tokio::test]
async fn a_decoding_function_has_the_schema_that_it_declares() {
    fn doubled<'de, D: Deserializer<'de>>(json: D) -> Result<Option<u16>, D::Error> {
        Ok(Some(u16::from(u8::deserialize(json)?) * 2))
    }
    /// Converts.
    #[derive(Debug, Tool)]
    struct Convert {
        #[serde(with = "comma_list")]
        #[schemars(with = "String")]
        tags: Vec<String>,
        #[serde(deserialize_with = "doubled")]
        #[schemars(with = "u8")]
        count: Option<u16>,
    }
    echo!(Convert);
    assert_eq!(schema(Convert)["properties"]["tags"], json!({"type": "string"}));
    assert_eq!(schema(Convert)["required"], json!(["tags", "count"]));
    let answer = call(Convert, json!({"tags": "a,b", "count": 200})).await.unwrap();
    assert_eq!(answer, r#"Convert { tags: ["a", "b"], count: Some(400) }"#);
}

#[tokio::test]
async fn transparent_and_try_from_have_the_inner_schema() {
    #[derive(Debug, Param, Deserialize)]
    #[serde(transparent)]
    struct Label {
        text: Option<String>,
    }
    /// An even number
    #[derive(Debug, Param, Deserialize)]
    #[serde(try_from = "u64")]
    struct Even {
        half: u64,
    }
    impl TryFrom<u64> for Even {
        type Error = &'static str;

        fn try_from(number: u64) -> Result<Self, Self::Error> {
            number.is_multiple_of(2).then_some(Self { half: number / 2 }).ok_or("is odd")
        }
    }
    /// Wraps.
    #[derive(Debug, Tool)]
    struct Wrap {
        label: Label,
        even: Even,
    }
    echo!(Wrap);
    assert_eq!(schema(Wrap)["required"], json!(["even"]));
    assert_eq!(schema(Wrap)["properties"]["even"]["description"], "An even number");
    assert!(call(Wrap, json!({"even": 4})).await.unwrap().contains("half: 2"));
    refused(Wrap, json!({"even": 3}), "`even`: is odd").await;
}

#[test]
fn a_type_may_be_both_a_tool_and_a_param() {
    /// Is both.
    #[derive(Debug, Tool, Param, Deserialize)]
    #[tool(read_only)]
    struct Step {
        size: u8,
    }
    /// Takes steps.
    #[derive(Debug, Tool)]
    struct Walk {
        steps: Vec<Step>,
    }
    echo!(Step, Walk);
    assert_eq!(schema(Walk)["properties"]["steps"]["items"]["required"], schema(Step)["required"]);
}
