use std::fmt::Debug;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use traitclaw_core::schema::Dialect;
use traitclaw_core::{
    ErasedTool, FnTool, SchemaTool, ToolContext, ToolError, ToolOutput, async_trait,
};

use super::provider_rules::nodes;
use super::{call, rewrite};

/// Answers with what it decoded.
struct Echo<T>(PhantomData<fn() -> T>);

fn echo<T>() -> Echo<T> {
    Echo(PhantomData)
}

#[async_trait]
impl<T: JsonSchema + DeserializeOwned + Debug + Send + 'static> SchemaTool for Echo<T> {
    type Input = T;
    const NAME: &'static str = "echo";
    const DESCRIPTION: &'static str = "Echoes";

    async fn handle(&self, input: T, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::text(format!("{input:?}")))
    }
}

fn sent(dialect: Dialect, tool: impl ErasedTool) -> Value {
    rewrite(dialect, &tool.definition()).0
}

macro_rules! inputs {
    ($($item:item)*) => {$(
        #[derive(Debug, Deserialize, JsonSchema)]
        #[allow(dead_code)]
        $item
    )*};
}

inputs! {
    struct Address { street: String, city: String }
    struct Ship { from: Address, to: Address }
    struct Tree { label: String, children: Vec<Tree> }
    enum Find { ById { id: u64 }, ByName { name: String } }
    #[serde(tag = "by")]
    enum Tagged { Id { id: u64 }, Name { name: String, exact: Option<bool> }, All }
    enum Mixed { All, One { id: u64 } }
    struct Search { query: String, limit: Option<u32> }
    struct Label { tags: Option<Vec<String>> }
    struct Listen { port: u16, count: u32, offset: usize }
    struct Notes { ids: Vec<u32>, note: String }
}

#[test]
fn f1_references_are_written_out() {
    for &dialect in Dialect::ALL.iter().filter(|dialect| **dialect != Dialect::Mcp) {
        let schema = sent(dialect, echo::<Ship>());
        assert!(!schema.to_string().contains('$'), "{schema}");
        for field in ["from", "to"] {
            assert_eq!(schema["properties"][field]["required"], json!(["street", "city"]));
            assert_eq!(schema["properties"][field]["properties"]["city"]["type"], "string");
        }
    }
}

#[test]
fn f1_a_recursive_type_is_an_error_only_where_references_are_not_taken() {
    let tree = echo::<Tree>().definition();
    let error = Dialect::Gemini.rewrite(&tree).unwrap_err().to_string();
    assert!(
        error.contains("`echo`") && error.contains("\"children[]\" contains itself"),
        "{error}"
    );
    assert!(rewrite(Dialect::OpenAiStrict, &tree).1.strict);
    assert!(!rewrite(Dialect::AnthropicStrict, &tree).1.strict);
    assert!(sent(Dialect::Compatible, echo::<Tree>()).get("$defs").is_some());
}

#[tokio::test]
async fn f2_a_union_at_the_root_is_one_object() {
    for &dialect in Dialect::ALL {
        let schema = sent(dialect, echo::<Find>());
        assert!(["oneOf", "anyOf", "allOf"].iter().all(|keyword| schema.get(keyword).is_none()));
        assert_eq!(schema["properties"].as_object().unwrap().len(), 2);
        let tags = &sent(dialect, echo::<Tagged>())["properties"]["by"];
        assert_eq!(tags["enum"], json!(["Id", "Name", "All"]));
    }
    for arguments in [r#"{"ByName":{"name":"owl"}}"#, r#"{"ById":null,"ByName":{"name":"owl"}}"#] {
        assert_eq!(call(echo::<Find>(), arguments).await.unwrap(), r#"ByName { name: "owl" }"#);
    }
    let strictly = r#"{"by":"Id","id":4,"name":null,"exact":null}"#;
    assert_eq!(call(echo::<Tagged>(), strictly).await.unwrap(), "Id { id: 4 }");
    assert!(call(echo::<Find>(), r#"{"ById":{"id":1},"ByName":{"name":"x"}}"#).await.is_err());
    let error = call(echo::<Find>(), r#"{"ById":{"id":"x"},"ByName":null}"#).await.unwrap_err();
    assert!(error.ends_with("\nById.id: expected an integer, got \"x\""), "{error}");
}

#[tokio::test]
async fn f2_a_variant_that_is_no_object_is_wrapped() {
    for &dialect in Dialect::ALL {
        assert_eq!(sent(dialect, echo::<Mixed>())["required"], json!(["value"]));
    }
    assert_eq!(call(echo::<Mixed>(), r#"{"value":"All"}"#).await.unwrap(), "All");
    for arguments in [r#"{"value":{"One":{"id":2}}}"#, r#"{"One":{"id":2}}"#] {
        assert_eq!(call(echo::<Mixed>(), arguments).await.unwrap(), "One { id: 2 }");
    }
}

#[tokio::test]
async fn f2_a_tool_with_only_a_schema_gets_no_field_of_another_form() {
    let form = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
    let schema = json!({"anyOf": [form("id"), form("name")]});
    let tool = FnTool::new("find", "Finds", schema, |arguments, _| async { Ok(arguments) });
    assert_eq!(call(tool, r#"{"id":null,"name":"owl"}"#).await.unwrap(), r#"{"name":"owl"}"#);
}

#[tokio::test]
async fn f3_strict_mode_has_null_for_an_optional_field() {
    let (schema, rewritten) = rewrite(Dialect::OpenAiStrict, &echo::<Search>().definition());
    assert!(rewritten.strict);
    assert_eq!(schema["required"], json!(["query", "limit"]));
    assert_eq!(schema["properties"]["limit"]["type"], json!(["integer", "null"]));
    assert_eq!(sent(Dialect::Compatible, echo::<Search>())["required"], json!(["query"]));
    let decoded = call(echo::<Search>(), r#"{"query":"owl","limit":null}"#).await;
    assert_eq!(decoded.unwrap(), r#"Search { query: "owl", limit: None }"#);
}

#[tokio::test]
async fn f4_an_option_has_one_type() {
    for dialect in [Dialect::Compatible, Dialect::Gemini] {
        let schema = sent(dialect, echo::<Label>());
        assert_eq!(schema["properties"]["tags"]["type"], "array");
        assert_eq!(schema["properties"]["tags"]["items"]["type"], "string");
        assert!(schema.get("required").is_none());
    }
    for arguments in ["{}", r#"{"tags":null}"#] {
        assert_eq!(call(echo::<Label>(), arguments).await.unwrap(), "Label { tags: None }");
    }
}

#[tokio::test]
async fn f5_rusts_integer_formats_become_bounds() {
    for &dialect in Dialect::ALL {
        let schema = sent(dialect, echo::<Listen>());
        for field in &nodes(&schema)[1..] {
            assert!(field["type"] == "integer" && field.get("format").is_none());
            match dialect {
                Dialect::AnthropicStrict => assert!(field.to_string().contains("minimum: 0")),
                _ => assert_eq!(field["minimum"], 0),
            }
        }
    }
    let arguments = r#"{"port":70000,"count":5000000000,"offset":-1}"#;
    let error = call(echo::<Listen>(), arguments).await.unwrap_err();
    assert_eq!(
        error.lines().skip(1).collect::<Vec<_>>(),
        [
            "port: expected at most 65535, got 70000",
            "count: expected at most 4294967295, got 5000000000",
            "offset: expected at least 0, got -1"
        ]
    );
}

#[tokio::test]
async fn f9_a_nested_value_may_come_as_a_string() {
    let decoded = call(echo::<Notes>(), r#"{"ids":"[4,9]","note":"[1]"}"#).await;
    assert_eq!(decoded.unwrap(), r#"Notes { ids: [4, 9], note: "[1]" }"#);
    let error = call(echo::<Notes>(), r#"{"ids":"[4,","note":""}"#).await.unwrap_err();
    assert!(error.ends_with(r#"ids: expected an array, got "[4,""#), "{error}");
}
