//! Field types and ways of writing a tool that must compile, and work.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::num::{NonZeroI32, NonZeroU8};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use traitclaw_core::{
    DynamicRegistry, ErasedTool, GroupedRegistry, Param, StaticRegistry, Tool, ToolRegistry,
};

use super::{call, echo, refused, schema};

type Names = Vec<String>;
type Maybe<T> = Option<T>;

#[derive(Debug, Param, Deserialize)]
struct Meters(f64);

#[derive(Debug, Param, Deserialize)]
struct Pair(u8, String);

#[derive(Debug, Param, Deserialize)]
struct Nothing;

#[derive(Debug, Param, Deserialize)]
struct Page<T> {
    items: Vec<T>,
}

#[derive(Debug, Param, Deserialize)]
struct Grid<const N: usize> {
    label: Cow<'static, str>,
}

#[derive(Debug, Param, Deserialize)]
struct Borrowed<'a> {
    label: Cow<'a, str>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Param, Deserialize)]
enum Side {
    Left,
    Right,
}

/// For each type: a value that the schema and the tool take, and one that both refuse.
macro_rules! field_types {
    ($($name:ident: $type:ty = $good:tt, not $bad:tt;)*) => {$(
        #[tokio::test]
        async fn $name() {
            /// Takes one value.
            #[derive(Debug, Tool)]
            struct Take {
                value: $type,
            }
            echo!(Take);
            let (good, bad) = (json!({ "value": $good }), json!({ "value": $bad }));
            assert!(jsonschema::is_valid(&schema(Take), &good));
            assert!(!jsonschema::is_valid(&schema(Take), &bad));
            let value: $type = serde_json::from_value(json!($good)).unwrap();
            assert_eq!(call(Take, good).await.unwrap(), format!("{:?}", Take { value }));
            refused(Take, bad, "value").await;
        }
    )*};
}

field_types! {
    boolean: bool = true, not 1;
    byte: u8 = 255, not 256;
    unsigned_16: u16 = 65535, not (-1);
    unsigned_32: u32 = 4294967295_u32, not 4294967296_u64;
    unsigned_64: u64 = (u64::MAX), not (-1);
    unsigned_128: u128 = 7, not 0.5;
    size: usize = 0, not (-1);
    signed_8: i8 = (-128), not (-129);
    signed_16: i16 = 32767, not 32768;
    signed_32: i32 = (i32::MIN), not 2147483648_u32;
    signed_64: i64 = (i64::MIN), not 1.5;
    signed_128: i128 = (-7), not null;
    offset: isize = (-1), not "x";
    non_zero: NonZeroU8 = 1, not 0;
    signed_non_zero: NonZeroI32 = (-1), not 0;
    single: f32 = 0.5, not "x";
    double: f64 = 3, not null;
    character: char = "雪", not "ab";
    string: String = "a\"\n", not {};
    boxed_str: Box<str> = "a", not [];
    shared_str: Arc<str> = "a", not [];
    cow: Cow<'static, str> = "a\tb", not [];
    path: PathBuf = "a/b", not [];
    boxed_path: Box<Path> = "a/b", not [];
    unit: () = null, not 1;
    option: Option<u8> = null, not 256;
    nested_option: Option<Option<bool>> = true, not 2;
    list: Vec<u8> = [1, 2], not [256];
    list_of_options: Vec<Option<u8>> = [1, null], not [[1]];
    list_of_lists: Vec<Vec<bool>> = [[true], []], not [{}];
    slice: Box<[u8]> = [1], not {};
    queue: VecDeque<u8> = [1], not [-1];
    linked: LinkedList<u8> = [1], not [-1];
    ordered_set: BTreeSet<u8> = [2, 1], not [1, 1];
    hash_set: HashSet<String> = ["a"], not ["a", "a"];
    array: [u8; 2] = [1, 2], not [1];
    tuple: (u8, String) = [1, "a"], not [1, "a", 2];
    hash_map: HashMap<String, u8> = {"a": 1}, not {"a": 256};
    integer_keys: BTreeMap<u32, bool> = {"10": true}, not {"x": true};
    signed_keys: BTreeMap<i8, bool> = {"-1": true}, not {"01": true};
    enum_keys: BTreeMap<Side, u8> = {"Left": 1}, not {"Up": 1};
    json_object: serde_json::Map<String, Value> = {"a": [1]}, not [];
    json_number: serde_json::Number = 1.5, not [];
    json_values: Vec<Value> = [1, "a", {"b": null}], not {};
    alias: Names = ["a"], not [{}];
    generic_alias: Maybe<Side> = "Left", not "Up";
    newtype: Meters = 1.5, not [1.5];
    tuple_struct: Pair = [1, "a"], not ["a", 1];
    unit_struct: Nothing = null, not 1;
    generic_struct: Page<Side> = {"items": ["Right"]}, not {"items": [1]};
    const_generic: Grid<3> = {"label": "a"}, not {};
    with_lifetime: Borrowed<'static> = {"label": "a"}, not {};
    boxed_struct: Box<Page<u8>> = {"items": []}, not [[]];
    plain_enum: Side = "Left", not {"Left": null};
    address: std::net::Ipv4Addr = "127.0.0.1", not [];
    duration: std::time::Duration = {"secs": 1, "nanos": 0}, not {"secs": 1};
    id: uuid::Uuid = "67e55044-10b1-426f-9247-bb680e5fe0c8", not {};
}

/// Finds invoices
/// by customer.
///
/// Says "none" if there are none.
#[derive(Debug, Tool)]
struct FindInvoices {
    /// Part of the "name"
    customer: String,
    limit: Maybe<u64>,
}

/// Tells the time.
#[derive(Debug, Tool)]
struct HTTPTime2Go;

/// Has braces and no fields.
#[derive(Debug, Tool)]
struct Empty {}

echo!(FindInvoices, HTTPTime2Go, Empty);

#[test]
fn the_schema_is_a_constant_in_the_order_written() {
    const SCHEMA: &str = FindInvoices::SCHEMA;
    let expected = r#"{"type":"object","properties":{"customer":{"type":"string","description":"Part of the \"name\""},"limit":{"type":["integer","null"],"minimum":0}},"required":["customer"]}"#;
    assert_eq!(SCHEMA, expected);
    assert!(matches!(FindInvoices.definition().input_schema, Cow::Borrowed(SCHEMA)));
}

#[test]
fn name_and_description_come_from_the_type() {
    let definition = FindInvoices.definition();
    assert_eq!(definition.name, "find_invoices");
    assert_eq!(
        definition.description,
        "Finds invoices by customer.\n\nSays \"none\" if there are none."
    );
    assert_eq!(HTTPTime2Go.definition().name, "http_time2_go");
}

#[test]
fn the_bare_name_is_a_tool_also_in_a_box_or_arc() {
    let fixed = StaticRegistry::new().tool(Box::new(FindInvoices)).tool(Box::new(HTTPTime2Go));
    assert_eq!(fixed.tool(Arc::new(Empty)).definitions().len(), 3);
    let dynamic = DynamicRegistry::new();
    let _ = dynamic.register(FindInvoices);
    assert!(dynamic.has("find_invoices"));
    let grouped = GroupedRegistry::new().group("all", vec![Box::new(Empty), Box::new(HTTPTime2Go)]);
    assert!(grouped.has("empty"));
}

#[test]
fn a_list_is_not_a_struct_at_any_depth() {
    type Numbered = (u8, Option<Page<u8>>);
    /// Nests.
    #[derive(Debug, Tool)]
    struct Nest {
        pages: HashMap<String, Vec<Numbered>>,
    }
    echo!(Nest);
    let decodes = |text| Nest.prepare(text, &Default::default()).is_ok();
    assert!(Nest.decodes_strictly());
    assert!(decodes(r#"{"pages":{"a":[[1,{"items":[]}],[2,null]]}}"#));
    assert!(!decodes(r#"{"pages":{"a":[[1,[[]]]]}}"#));
    assert!(!decodes("[{}]"));
}

#[test]
fn keys_may_be_escaped_but_not_repeated_and_nothing_may_follow() {
    let error = |text| FindInvoices.prepare(text, &Default::default()).err().map(|e| e.to_string());
    assert_eq!(error(r#" {"cust\u006fmer":"a","other":[1]} "#), None);
    assert!(error(r#"{"customer":"a","customer":"b"}"#).unwrap().contains("duplicate"));
    assert!(error(r#"{"customer":"a"}{}"#).unwrap().contains("trailing"));
    assert!(error(r#"{"customer":"a","limit":1e30}"#).unwrap().starts_with("`limit`: "));
}

#[tokio::test]
async fn cfg_and_raw_identifiers() {
    /// Is picky.
    #[derive(Debug, Tool)]
    struct r#Match {
        r#type: String,
        #[cfg(any())]
        absent: NoSuchType,
        #[cfg_attr(test, serde(rename = "here"))]
        present: bool,
    }
    echo!(Match);
    assert_eq!(schema(Match)["required"], json!(["type", "here"]));
    assert!(call(Match, json!({"type": "a", "here": true})).await.is_ok());
}

#[test]
fn descriptions_may_be_computed() {
    const WORDS: &str = "From a \"constant\"\n\\";
    #[doc = concat!("Made", " up")]
    #[derive(Debug, Tool)]
    struct Computed {
        #[schemars(description = WORDS)]
        text: String,
    }
    echo!(Computed);
    assert_eq!(Computed.definition().description, "Made up");
    assert_eq!(schema(Computed)["properties"]["text"]["description"], WORDS);
}

#[test]
fn a_tool_with_100_documented_fields() {
    macro_rules! wide {
        ($($field:ident)*) => {
            /// Is wide.
            #[derive(Tool)]
            struct Wide {$(
                /// One of a hundred fields, each with a description that runs on for about as long
                /// as the longest that people write, so that the schema is some tens of kilobytes.
                #[schemars(range(min = 1, max = 100))]
                $field: Option<u32>,
            )*}
        };
    }
    wide!(
        a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9
        d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9
        g0 g1 g2 g3 g4 g5 g6 g7 g8 g9 h0 h1 h2 h3 h4 h5 h6 h7 h8 h9 i0 i1 i2 i3 i4 i5 i6 i7 i8 i9
        j0 j1 j2 j3 j4 j5 j6 j7 j8 j9
    );
    #[traitclaw_core::async_trait]
    impl traitclaw_core::ToolExecute for Wide {
        type Output = ();

        async fn execute(&self) -> Result<(), traitclaw_core::ToolError> {
            Ok(())
        }
    }
    assert_eq!(schema(Wide)["properties"].as_object().unwrap().len(), 100);
}

mod shadowed_prelude {
    struct Some;
    struct None;
    struct Ok;
    struct Option;
    struct Box;
    type Result = ();

    /// Has the name of one of our own types.
    #[derive(Debug, traitclaw_core::Tool)]
    pub(super) struct Shape {
        /// Described
        #[serde(default, alias = "other")]
        #[schemars(range(max = 3))]
        entry: u8,
    }

    /// Has no fields.
    #[derive(Debug, traitclaw_core::Tool)]
    pub(super) struct Probe;
}

echo!(shadowed_prelude::Shape, shadowed_prelude::Probe);

#[tokio::test]
async fn the_users_names_do_not_disturb_the_expansion() {
    use shadowed_prelude::{Probe, Shape};
    assert_eq!(call(Shape, json!({"other": 2})).await.unwrap(), "Shape { entry: 2 }");
    assert_eq!(call(Probe, json!({})).await.unwrap(), "Probe");
}
