//! Fields whose types have only `JsonSchema`.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use traitclaw_core::{Param, Tool};

use super::{call, echo, refused, schema};

#[derive(Debug, JsonSchema, Deserialize)]
struct Tree {
    #[schemars(range(max = 9))]
    size: u32,
    children: Vec<Tree>,
}

#[derive(Debug, JsonSchema, Deserialize)]
struct Code(#[schemars(length(min = 2, max = 5))] String);

#[derive(Debug, Param, Deserialize)]
struct Holder(Code);

/// Plants.
#[derive(Debug, Tool)]
struct Plant {
    /// The tree
    tree: Tree,
    spare: Option<Tree>,
    #[serde(alias = "id")]
    #[schemars(length(min = 1, max = 3))]
    code: Option<Code>,
    held: Option<Holder>,
}
echo!(Plant);

#[test]
fn the_constant_leaves_the_foreign_part_open() {
    let constant: Value = serde_json::from_str(Plant::SCHEMA).unwrap();
    let open = json!({"$comment": "completed at run time", "description": "The tree"});
    assert_eq!(constant["properties"]["tree"], open);
    assert_eq!(constant["required"], json!(["tree"]));
}

#[test]
fn the_definition_is_whole() {
    let whole = schema(Plant);
    assert_eq!(whole["properties"]["tree"]["description"], "The tree");
    assert_eq!(whole["$defs"]["Tree"]["required"], json!(["size", "children"]));
    assert!(!whole.to_string().contains("uint"));
}

#[tokio::test]
async fn both_its_own_constraints_and_the_fields_are_enforced() {
    let tree = |size| json!({"size": 1, "children": [{"size": size, "children": []}]});
    call(Plant, json!({"tree": tree(9), "id": "abc", "held": null})).await.unwrap();
    refused(Plant, json!({"tree": tree(10)}), "size").await;
    refused(Plant, json!({"tree": tree(1), "code": "a"}), "code").await;
    refused(Plant, json!({"tree": tree(1), "code": "abcd"}), "code").await;
    refused(Plant, json!({"tree": tree(1), "held": "a"}), "held").await;
}
