//! Constraints are in the schema, and hold before `execute`.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use serde::Deserialize;
use serde_json::json;
use traitclaw_core::{ErasedTool, Param, Tool};

use super::{call, echo, refused, schema};

const MOST: usize = 3;
const LEAST: f64 = -0.05;

#[derive(Debug, Param, Deserialize)]
#[schemars(regex(pattern = "^[a-z]"), length(max = 4))]
struct Word(String);

/// Has every constraint.
#[derive(Debug, Tool)]
struct Limited {
    #[schemars(range(min = -5, max = 1000), example = 7, example = 8)]
    byte: Option<u8>,
    #[schemars(range(min = LEAST, max = 1.25))]
    ratio: Option<f64>,
    #[schemars(range(max = 18446744073709551614))]
    huge: Option<u64>,
    #[schemars(length(min = 1, max = MOST), example = &"ab")]
    name: Option<String>,
    #[schemars(length(equal = 2), inner(regex(pattern = r"^\d+$")), example = ["1", "2"])]
    codes: Option<Vec<String>>,
    #[schemars(pattern("z$"), length(max = 9))]
    word: Option<Word>,
}
echo!(Limited);

#[test]
fn each_is_in_the_schema_and_the_tighter_bound_wins() {
    let fields = &schema(Limited)["properties"];
    let byte =
        json!({"type": ["integer", "null"], "minimum": 0, "maximum": 255, "examples": [7, 8]});
    assert_eq!(fields["byte"], byte);
    assert!(Limited::SCHEMA.contains(r#""minimum":-0.05,"maximum":1.25"#));
    assert_eq!(fields["huge"]["maximum"], u64::MAX - 1);
    assert_eq!(fields["name"]["maxLength"], 3);
    assert_eq!(fields["codes"]["items"]["pattern"], r"^\d+$");
}

#[tokio::test]
async fn each_is_enforced() {
    let good = json!({"ratio": -0.05, "name": "雪雪雪", "codes": ["1", "22"], "word": "az"});
    call(Limited, good).await.unwrap();
    for (field, value) in [
        ("ratio", json!(1.26)),
        ("ratio", json!(-0.06)),
        ("huge", json!(u64::MAX)),
        ("name", json!("")),
        ("name", json!("abcd")),
        ("codes", json!(["1"])),
        ("codes", json!(["1", "x"])),
        ("word", json!("Az")),
        ("word", json!("ab")),
        ("word", json!("abcdz")),
    ] {
        refused(Limited, json!({ field: value }), field).await;
    }
}

#[tokio::test]
async fn one_deep_in_a_nested_type_is_enforced() {
    #[derive(Debug, Param, Deserialize)]
    struct Line {
        words: Vec<Word>,
    }
    /// Nests.
    #[derive(Debug, Tool)]
    struct Nest {
        lines: Vec<Line>,
    }
    echo!(Nest);
    assert!(!Nest.decodes_strictly());
    refused(Nest, json!({"lines": [{"words": ["a", "B"]}]}), "lines[0].words[1]").await;
}

#[tokio::test]
async fn untagged_variants_that_cannot_be_confused_may_be_constrained() {
    #[derive(Debug, Param, Deserialize)]
    #[serde(untagged, deny_unknown_fields)]
    enum Key {
        Pair([u8; 2]),
        Many(Vec<u8>),
        Short(Word),
        ById {
            #[schemars(range(min = 1))]
            id: u8,
        },
        ByName {
            name: String,
        },
    }
    /// Looks up.
    #[derive(Debug, Tool)]
    struct Look {
        key: Key,
    }
    echo!(Look);
    assert!(call(Look, json!({"key": {"id": 1}})).await.unwrap().contains("ById"));
    refused(Look, json!({"key": {"id": 0, "name": "a"}}), "key").await;
}
