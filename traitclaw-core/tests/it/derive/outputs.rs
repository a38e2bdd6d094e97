//! A tool has an output schema only where its result is sure to fit it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use traitclaw_core::{ErasedTool, Param, ToolOutput, tool_fn};

#[derive(Default, Serialize, Param)]
struct Total {
    cents: u64,
}

#[derive(Default, Serialize, Param)]
struct Lopsided {
    #[serde(rename(serialize = "out"))]
    value: bool,
}

#[derive(Default, Serialize, Param, JsonSchema)]
struct Both {
    #[serde(rename(serialize = "out"))]
    value: u32,
}

#[derive(Default, Serialize)]
struct Undescribed;

macro_rules! outputs {
    ($($name:ident: $type:ty => $pointer:literal is $expected:tt;)*) => {$(
        #[test]
        fn $name() {
            /// Gives.
            #[tool_fn]
            fn give() -> $type {
                Default::default()
            }
            let text = Give.definition().output_schema.unwrap_or("null".into());
            let schema: Value = serde_json::from_str(&text).unwrap();
            assert_eq!(schema.pointer($pointer), Some(&json!($expected)));
        }
    )*};
}

outputs! {
    from_param: Vec<Total> => "/items/required" is ["cents"];
    from_schemars_as_serialized: Both => "/properties/out" is {"type": "integer", "minimum": 0, "maximum": u32::MAX};
    none_if_it_serializes_differently: Vec<Lopsided> => "" is null;
    none_for_text: String => "" is null;
    none_for_what_may_be_text: Option<String> => "" is null;
    none_for_unit: () => "" is null;
    none_for_content: ToolOutput => "" is null;
    none_without_a_schema: Undescribed => "" is null;
}
