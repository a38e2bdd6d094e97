//! A key that is meant for a field is repaired or refused, never dropped.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use traitclaw_core::{ErasedTool, Param, Tool};

use super::{call, echo, refused};

#[derive(Debug, Param, Deserialize)]
struct Step {
    dry_run: Option<bool>,
}

/// Decodes straight from the text.
#[derive(Debug, Tool)]
struct Flat {
    dry_run: Option<bool>,
    n: Option<u8>,
}

/// Is checked first.
#[derive(Debug, Tool)]
struct Checked {
    dry_run: Option<bool>,
    #[schemars(range(max = 9))]
    n: Option<u8>,
}

/// Has structs inside.
#[derive(Debug, Tool)]
struct Plan {
    steps: Vec<Step>,
}

/// Keeps other keys.
#[derive(Debug, Tool)]
struct Label {
    name: Option<String>,
    #[serde(flatten)]
    labels: BTreeMap<String, String>,
}

echo!(Flat, Checked, Plan, Label);

async fn loses_nothing(tool: impl ErasedTool + Copy) {
    for arguments in [
        json!({"dryRun": true}),
        json!({"DRY-RUN": "true"}),
        json!({"dry_run": null, "dryrun": true}),
        json!({"arguments": {"dry_run": true}}),
        json!({"parameters": r#"{"dryRun": true}"#}),
        json!({"dry_run": true, "reason": "asked", "m": 1}),
    ] {
        let ran = call(tool, arguments).await.unwrap();
        assert!(ran.ends_with("{ dry_run: Some(true), n: None }"), "{ran}");
    }
    refused(tool, json!({"dry_rnu": true}), "dry_rnu: unknown field, did you mean dry_run?").await;
    refused(tool, json!({"dryRun": true, "DryRun": false}), "give dry_run once").await;
    refused(tool, json!({"dryRun": "maybe"}), "dry_run: expected a boolean").await;
    refused(tool, json!({"except": {"n": 1}}), "except: unknown field").await;
    refused(tool, json!({"name": "flat", "arguments": {"n": 1}}), "arguments: unknown").await;
}

#[tokio::test]
async fn with_and_without_the_fast_path() {
    assert!(Flat.decodes_strictly() && !Checked.decodes_strictly());
    loses_nothing(Flat).await;
    loses_nothing(Checked).await;
}

#[tokio::test]
async fn in_nested_structs() {
    let ran = call(Plan, json!({"steps": [{"dryRun": true, "note": 1}]})).await.unwrap();
    assert_eq!(ran, "Plan { steps: [Step { dry_run: Some(true) }] }");
    refused(Plan, json!({"steps": [{}, {"dry_ru": true}]}), "steps[1].dry_ru: unknown").await;
}

#[tokio::test]
async fn the_keys_of_a_map_are_left_alone() {
    let ran = call(Label, json!({"Name": "a"})).await.unwrap();
    assert_eq!(ran, r#"Label { name: None, labels: {"Name": "a"} }"#);
}
