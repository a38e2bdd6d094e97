//! A value that cannot cross between JSON and Rust is an error that says which.
#![allow(dead_code, reason = "only decoding is tested")]

use std::collections::BTreeMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use traitclaw_core::{
    IntoToolOutput, SchemaTool, ToolContext, ToolError, ToolOutput, TypedOutput, async_trait,
    tool_fn,
};

use super::{call, refused};

#[tokio::test]
async fn a_result_that_is_not_finite_is_an_error() {
    /// Divides.
    #[tool_fn]
    fn divide(a: f64, b: f64) -> f64 {
        a / b
    }
    assert_eq!(call(Divide, json!({"a": 1, "b": 2})).await.unwrap(), "0.5");
    refused(Divide, json!({"a": 1, "b": 0}), "the number inf").await;
    refused(Divide, json!({"a": 0, "b": 0}), "the number NaN").await;
    assert!(BTreeMap::from([(1, vec![(1, Some(f32::NAN))])]).into_tool_output().is_err());
    assert!(ToolOutput::json(&[f64::INFINITY]).is_err());
    let raw = RawValue::from_string("[1.0]".into()).unwrap();
    let output = (None::<f64>, 1_u128, raw).into_tool_output().unwrap();
    assert_eq!(output, json!([null, 1, [1.0]]).into());
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
struct Even;

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(n: u8) -> Result<Self, Self::Error> {
        if n.is_multiple_of(2) { Ok(Self) } else { Err("is odd") }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Host {
    address: IpAddr,
    ports: Option<Vec<Even>>,
    weight: Option<Even>,
}

#[test]
fn a_decoding_error_has_the_path() {
    let cases = [
        (json!({"address": "home"}), "[1].address: invalid IP address syntax"),
        (json!({"address": "::1", "weight": 1}), "[1].weight: is odd"),
        (json!({"address": "::1", "ports": [2, 3, 4]}), "[1].ports[1]: is odd"),
        (json!({"address": "::1", "ports": [2, 3]}), "[1].ports[1]: is odd"),
        (
            json!({"address": "::1", "ports": [2, {}]}),
            "[1].ports[1]: invalid type: map, expected u8",
        ),
        (json!({"weight": 2}), "[1]: missing field `address`"),
    ];
    for (host, expected) in cases {
        let hosts = json!([{"address": "::1", "note": "雪\",{["}, host]);
        for text in [format!("{hosts}"), format!("{hosts:#}")] {
            assert_eq!(Vec::<Host>::decode(&text).unwrap_err().to_string(), expected);
        }
    }
}

#[tokio::test]
async fn a_schema_tool_names_the_field_that_serde_refuses() {
    struct Note;
    #[async_trait]
    impl SchemaTool for Note {
        type Input = Host;
        const NAME: &'static str = "note";
        const DESCRIPTION: &'static str = "Notes a host";

        async fn handle(&self, _: Host, _: &ToolContext) -> Result<ToolOutput, ToolError> {
            Ok(ToolOutput::text("noted"))
        }
    }
    refused(Note, json!({"address": "home"}), "address: invalid IP address").await;
}
