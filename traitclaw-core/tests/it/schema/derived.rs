//! Derived tools decode before any repair, which must not change what a dialect's shape means.

use std::collections::BTreeMap;

use serde::Deserialize;
use traitclaw_core::schema::Dialect;
use traitclaw_core::{ErasedTool, Param, Tool, ToolError, ToolExecute, async_trait};

use super::{call, rewrite};

macro_rules! echoes {
    ($($tool:ident),*) => {$(
        #[async_trait]
        impl ToolExecute for $tool {
            type Output = String;

            async fn execute(&self) -> Result<String, ToolError> {
                Ok(format!("{self:?}"))
            }
        }
    )*};
}

echoes!(Search, Find, Pick, Either, Count);

#[derive(Debug, Param, Deserialize)]
#[allow(dead_code)]
struct Page {
    #[serde(default)]
    size: u8,
}

/// Searches.
#[derive(Debug, Tool)]
#[allow(dead_code)]
struct Search {
    query: String,
    limit: Option<u32>,
    #[serde(default)]
    pages: Vec<Page>,
}

/// Finds.
#[derive(Debug, Tool)]
#[allow(dead_code)]
enum Find {
    ById { id: u64 },
    ByName { name: String },
}

/// Picks.
#[derive(Debug, Tool)]
#[allow(dead_code)]
enum Pick {
    All,
    One { id: u64 },
}

/// Takes either.
#[derive(Debug, Tool)]
#[serde(untagged)]
#[allow(dead_code)]
enum Either {
    Id { id: u64 },
    Name { name: String },
}

/// Counts.
#[derive(Debug, Tool)]
#[allow(dead_code)]
struct Count {
    id: u64,
    #[serde(flatten)]
    others: BTreeMap<String, u8>,
}

#[test]
fn derived_schemas_keep_to_every_dialect() {
    let tools: [(Box<dyn ErasedTool>, bool); 5] = [
        (Box::new(Search), true),
        (Box::new(Find), true),
        (Box::new(Pick), true),
        (Box::new(Either), true),
        (Box::new(Count), false),
    ];
    for (tool, can_be_strict) in tools {
        for &dialect in Dialect::ALL {
            let has_strict = matches!(dialect, Dialect::OpenAiStrict | Dialect::AnthropicStrict);
            let rewritten = rewrite(dialect, &tool.definition()).1;
            assert_eq!(rewritten.strict, has_strict && can_be_strict, "{rewritten:?}");
        }
    }
}

#[tokio::test]
async fn what_strict_mode_sends_decodes_to_the_right_value() {
    let search = call(Search, r#"{"query":"owl","limit":null,"pages":[{"size":null}]}"#).await;
    assert_eq!(
        search.unwrap(),
        r#"Search { query: "owl", limit: None, pages: [Page { size: 0 }] }"#
    );
    let find = call(Find, r#"{"ById":null,"ByName":{"name":"owl"}}"#).await;
    assert_eq!(find.unwrap(), r#"ByName { name: "owl" }"#);
    let either = call(Either, r#"{"id":null,"name":"owl"}"#).await;
    assert_eq!(either.unwrap(), r#"Name { name: "owl" }"#);
    assert_eq!(
        call(Count, r#"{"id":"1","a":"2"}"#).await.unwrap(),
        r#"Count { id: 1, others: {"a": 2} }"#
    );
}

#[tokio::test]
async fn a_unit_variant_can_be_called() {
    let sent = rewrite(Dialect::OpenAiStrict, &Pick.definition()).0;
    let arguments = r#"{"All":{},"One":null}"#;
    assert!(jsonschema::is_valid(&sent, &arguments.parse().unwrap()));
    assert_eq!(call(Pick, arguments).await.unwrap(), "All");
}
