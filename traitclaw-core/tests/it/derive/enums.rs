//! Enums as fields and as tools.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use serde::Deserialize;
use serde_json::json;
use traitclaw_core::{Param, Tool};

use super::{call, echo, refused, schema};

#[derive(Debug, Param, Deserialize)]
#[serde(deny_unknown_fields)]
struct Point {
    x: u8,
}

#[tokio::test]
async fn each_variants_doc_comment_reaches_the_model() {
    /// How to sort
    #[derive(Debug, Param, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Order {
        /// Latest first
        #[serde(alias = "recent")]
        NewestFirst,
        Any,
        #[serde(skip)]
        Internal,
    }
    #[derive(Debug, Param, Deserialize)]
    #[serde(tag = "kind")]
    enum Figure {
        /// No size
        Dot(Point),
    }
    /// Draws.
    #[derive(Debug, Tool)]
    struct Draw {
        order: Order,
        figure: Option<Figure>,
    }
    echo!(Draw);
    let fields = &schema(Draw)["properties"];
    assert_eq!(fields["order"]["enum"], json!(["newest_first", "any"]));
    assert_eq!(fields["order"]["description"], "How to sort\n- newest_first: Latest first");
    assert_eq!(fields["figure"]["anyOf"][0]["description"], "No size");
    assert!(call(Draw, json!({"order": "recent"})).await.unwrap().contains("NewestFirst"));
}

macro_rules! enum_tools {
    ($($name:ident: ($($tagging:tt)*) => $named:tt, $newtype:tt, $unit:tt, not $bad:tt;)*) => {$(
        #[tokio::test]
        async fn $name() {
            /// Acts.
            #[derive(Debug, Tool)]
            #[serde(rename_all = "lowercase", deny_unknown_fields, $($tagging)*)]
            enum Act {
                Say {
                    text: String,
                    #[tool(state)]
                    voice: u8,
                },
                Go(Point),
                Stop,
            }
            echo!(Act);
            let tool = Act.with(3);
            assert_eq!(schema(tool)["type"], "object");
            assert_eq!(call(tool, json!($named)).await.unwrap(), r#"Say { text: "a", voice: 3 }"#);
            assert_eq!(call(tool, json!($newtype)).await.unwrap(), "Go(Point { x: 1 })");
            assert_eq!(call(tool, json!($unit)).await.unwrap(), "Stop");
            refused(tool, json!($bad), "do not fit").await;
        }
    )*};
}

enum_tools! {
    externally_tagged_tool: () =>
        {"say": {"text": "a"}}, {"go": {"x": 1}}, {"stop": {}}, not {"stop": {}, "go": {"x": 1}};
    internally_tagged_tool: (tag = "do") =>
        {"do": "say", "text": "a"}, {"x": 1, "do": "go"}, {"do": "stop"}, not {"do": "fly"};
    adjacently_tagged_tool: (tag = "do", content = "how") =>
        {"do": "say", "how": {"text": "a"}}, {"do": "go", "how": {"x": 1}}, {"do": "stop"}, not {"do": "go"};
    untagged_tool: (untagged) => {"text": "a"}, {"x": 1}, {}, not {"x": 256};
}
