//! The schema that checks a call's variants is made once for a tool.
#![allow(dead_code, reason = "only decoding is tested")]

use std::cell::Cell;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::json;
use traitclaw_core::{StaticRegistry, Tool, ToolContext, ToolRegistry};

use super::echo;
use super::untagged_at_run_time::Echo;

thread_local! {
    static MADE: Cell<usize> = const { Cell::new(0) };
}

fn counted(generator: &mut SchemaGenerator) -> Schema {
    MADE.set(MADE.get() + 1);
    String::json_schema(generator)
}

#[derive(Debug, JsonSchema, Deserialize)]
#[serde(untagged)]
enum Who {
    Named {
        #[schemars(schema_with = "counted")]
        name: String,
    },
    Anyone {},
}

#[tokio::test]
async fn a_second_call_makes_no_schema() {
    /// Has it in a field.
    #[derive(Debug, Tool)]
    struct Field {
        who: Who,
    }
    /// Has it in a variant.
    #[derive(Debug, Tool)]
    #[serde(untagged)]
    enum Variant {
        Id { id: u8 },
        Of { who: Who },
    }
    echo!(Field, Variant);
    let tools = StaticRegistry::new().tool(Field).tool(Variant);
    let tools = tools.tool(Echo::<Who>(Default::default()));
    let (who, cx) = (json!({"who": {"name": "a"}}), ToolContext::default());
    for (name, arguments) in [("field", &who), ("variant", &who), ("echo", &who["who"])] {
        assert!(!tools.execute(name, arguments.clone(), &cx).await.is_error());
        MADE.set(0);
        assert!(!tools.execute(name, arguments.clone(), &cx).await.is_error());
        assert_eq!(MADE.get(), 0, "{name}");
    }
}
