//! Where the compiler cannot see that an untagged enum would drop something, each call is checked.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use traitclaw_core::schema::{Dialect, Schema};
use traitclaw_core::{
    ErasedTool, Param, SchemaTool, Tool, ToolContext, ToolError, ToolOutput, TypedOutput,
    async_trait,
};

use super::{call, echo, refused};

pub(super) struct Echo<T>(pub(super) std::marker::PhantomData<fn() -> T>);

#[async_trait]
impl<T: JsonSchema + DeserializeOwned + Debug + Send + 'static> SchemaTool for Echo<T> {
    type Input = T;
    const NAME: &'static str = "echo";
    const DESCRIPTION: &'static str = "Echoes";

    async fn handle(&self, input: T, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::text(format!("{input:?}")))
    }
}

pub(super) fn typed<T: TypedOutput<Source> + Debug, Source>(
    value: &Value,
) -> Result<String, String> {
    let (schema, text) = (Schema::parse(&T::schema()).unwrap(), value.to_string());
    let decoded = schema.accept(&text).and_then(|text| T::decode(&text));
    decoded.map(|it| format!("{it:?}")).map_err(|error| error.to_string())
}

/// Sends each value to an enum with these variants, in every place where one can stand. `Ok` has
/// the variant that must come of it, and `Err` words that the model must be told.
macro_rules! cases {
    ($name:ident: $(#[$serde:meta])? { $($variants:tt)* } $($value:tt => $expected:expr;)*) => {
        #[tokio::test]
        async fn $name() {
            #[derive(Debug, JsonSchema, Deserialize)]
            #[serde(untagged)]
            $(#[$serde])?
            enum Choice { $($variants)* }

            #[derive(Debug, JsonSchema, Deserialize)]
            #[serde(tag = "t", content = "c")]
            enum Adjacent { Held(BTreeMap<String, Choice>) }

            #[derive(Debug, JsonSchema, Deserialize)]
            struct Numbered { by_number: BTreeMap<u8, Choice> }

            /// Has it in a field.
            #[derive(Debug, Tool)]
            struct Field { list: Option<Vec<Choice>>, adjacent: Option<Adjacent> }

            /// Has it flattened.
            #[derive(Debug, Tool)]
            struct Flat { own: u8, #[serde(flatten)] choice: Choice }
            echo!(Field, Flat);

            for (value, expected) in [$((json!($value), $expected)),*] {
                let numbered = json!({"by_number": {"1": value}});
                let mut outcomes = vec![
                    call(Field, json!({"list": [value]})).await,
                    call(Field, json!({"adjacent": {"c": {"k": value}, "t": "Held"}})).await,
                    call(Echo::<Numbered>(Default::default()), numbered).await,
                    typed::<Choice, _>(&value),
                ];
                if value.is_object() {
                    let mut flat = value.clone();
                    flat["own"] = json!(1);
                    outcomes.push(call(Flat, flat).await);
                }
                for (place, outcome) in outcomes.into_iter().enumerate() {
                    let is_right = match (&outcome, expected) {
                        (Ok(text), Ok(words)) | (Err(text), Err(words)) => text.contains::<&str>(words),
                        _ => false,
                    };
                    assert!(is_right, "{value} in place {place}: {outcome:?}, not {expected:?}");
                }
            }
        }
    };
}

#[derive(Debug, Param, JsonSchema, Deserialize)]
struct Name {
    name: String,
}

#[derive(Debug, Param, JsonSchema, Deserialize)]
struct Full {
    name: String,
    zip: u32,
}

cases! { an_earlier_variant_does_not_swallow_a_later_ones_fields: { Short(Name), Long(Full) }
    {"name": "a"} => Ok("Short");
    {"name": "a", "zip": 1} => Err("zip: cannot be taken");
}

cases! { a_bad_field_does_not_choose_a_smaller_variant: { Long(Full), Short(Name), All {} }
    {"name": "a", "zip": 1} => Ok("Long");
    {"name": "a"} => Ok("Short");
    {} => Ok("All");
    {"name": "a", "zip": "north"} => Err("zip: expected an integer");
    {"name": "a", "zip": 5_000_000_000_u64} => Err("zip: ");
    {"name": null} => Err("name: expected a string");
    {"who": "a"} => Err("who: unknown field");
}

cases! { nor_does_one_that_only_its_decoder_refuses: { One { ip: IpAddr }, Big { n: u64 }, All {} }
    {"ip": "::1"} => Ok("One");
    {"ip": "home"} => Err("invalid IP address syntax");
    {"n": 1e30} => Err("n: ");
}

cases! { a_decoders_refusal_may_choose_a_variant_that_loses_nothing: {
        Ip(IpAddr),
        Word(String),
        Net { host: IpAddr, mask: u8 },
        Port { host: String, port: u16 },
        Bare { host: String },
    }
    "::1" => Ok::<_, &str>("Ip");
    "home" => Ok("Word");
    {"host": "home", "port": 1} => Ok("Port");
    {"host": "home"} => Ok("Bare");
}

cases! { variants_that_differ_further_down: { A { of: Vec<Name> }, B { of: Vec<Full> } }
    {"of": [{"name": "a"}]} => Ok("A");
    {"of": [{"name": "a", "zip": 1}]} => Err("of[0].zip");
}

cases! { constraints_are_not_evaded_by_way_of_a_later_variant: {
        Few { #[schemars(range(max = 9))] n: u8 },
        Any { n: i64 },
    }
    {"n": 9} => Ok("Few");
    {"n": 10} => Err("n: expected at most 9");
    {"n": 300} => Ok("Any");
}

cases! { variants_that_keep_everything: {
        One { id: u8 },
        Counts(BTreeMap<String, u8>),
        Other(Value),
    }
    {"a": 1, "b": 2} => Ok("Counts");
    {"a": {"b": 2}} => Ok("Other");
    {"id": 1, "b": 2} => Err("b: unknown field");
}

cases! { closed_variants_may_come_in_any_order: #[serde(deny_unknown_fields)] {
        Short { name: String },
        Long { name: String, zip: u32 },
    }
    {"name": "a"} => Ok::<_, &str>("Short");
    {"name": "a", "zip": 1} => Ok("Long");
}

#[derive(Debug, Param, Deserialize)]
#[serde(untagged)]
enum Target {
    One { ip: IpAddr },
    All {},
}

#[tokio::test]
async fn param_enums_are_checked_too() {
    /// Blocks.
    #[derive(Debug, Tool)]
    struct Block {
        also: Option<Target>,
        #[serde(flatten)]
        target: Target,
    }
    echo!(Block);
    let ran = call(Block, json!({"ip": "::1", "also": {}})).await.unwrap();
    assert_eq!(ran, "Block { also: Some(All), target: One { ip: ::1 } }");
    assert!(!Dialect::OpenAiStrict.rewrite(&Block.definition()).unwrap().strict);
    refused(Block, json!({"also": {}, "ip": null}), "ip: expected a string").await;
    refused(Block, json!({"ip": 7}), "ip: expected a string").await;
    refused(Block, json!({"ip": "home"}), "invalid IP address").await;
    refused(Block, json!({"also": {"ip": "home"}}), "also: invalid IP address").await;

    #[derive(Debug, Param, Deserialize)]
    #[serde(untagged)]
    enum Who {
        Short(Name),
        Long(Full),
    }
    let refusal = typed::<Who, _>(&json!({"name": "a", "zip": 1})).unwrap_err();
    assert!(refusal.contains("zip: cannot be taken"), "{refusal}");
}

#[tokio::test]
async fn so_is_one_behind_deserialize_with() {
    /// Blocks.
    #[derive(Debug, Tool)]
    struct Block {
        #[serde(deserialize_with = "Target::deserialize")]
        #[schemars(with = "Target")]
        target: Target,
    }
    echo!(Block);
    assert!(call(Block, json!({"target": {"ip": "::1"}})).await.unwrap().contains("One"));
    refused(Block, json!({"target": {"ip": "home"}}), "target: invalid IP address").await;
}

#[tokio::test]
async fn a_flattened_option_does_not_turn_a_mistake_into_none() {
    #[derive(Debug, JsonSchema, Deserialize)]
    #[serde(tag = "by")]
    enum Filter {
        Id { id: u8 },
    }
    #[derive(Debug, JsonSchema, Deserialize)]
    struct Purge {
        dry: bool,
        #[serde(flatten)]
        filter: Option<Filter>,
    }
    let purge = |value| typed::<Purge, _>(&value);
    assert!(purge(json!({"dry": true})).unwrap().contains("None"));
    assert!(purge(json!({"dry": true, "by": "Id", "id": 1})).unwrap().contains("id: 1"));
    let refusal = purge(json!({"dry": true, "by": "Id", "id": "one"})).unwrap_err();
    assert!(refusal.contains("id: expected an integer"), "{refusal}");
}

#[tokio::test]
async fn a_tool_runs_the_first_variant_that_fits_whole() {
    #[derive(Debug, JsonSchema, Deserialize)]
    struct Foreign {
        #[schemars(length(max = 3))]
        name: String,
    }
    /// Finds.
    #[derive(Debug, Tool)]
    #[serde(untagged)]
    enum Find {
        Code(Foreign),
        Near {
            #[schemars(range(max = 9))]
            zip: u8,
        },
        Far {
            zip: u8,
        },
        Short(Name),
        Long(Full),
    }
    echo!(Find);
    for (arguments, variant) in [
        (json!({"name": "a"}), "Code"),
        (json!({"name": "abcd"}), "Short"),
        (json!({"name": "a", "zip": 1}), "Long"),
        (json!({"zip": 9}), "Near"),
        (json!({"zip": 10}), "Far"),
    ] {
        assert!(call(Find, arguments).await.unwrap().starts_with(variant), "{variant}");
    }
    refused(Find, json!({"name": "a", "zip": "north"}), "zip").await;
}

#[test]
fn long_and_deep_inputs_stay_within_the_steps_of_a_check() {
    #[derive(Debug, JsonSchema, Deserialize)]
    #[serde(untagged)]
    enum Tree {
        Branch { ip: IpAddr, of: Vec<Tree> },
        Leaf { ip: String },
    }
    let leaves = json!({"ip": "::1", "of": vec![json!({"ip": "::1"}); 1_000]});
    let tree = (0..40).fold(leaves, |inner, _| json!({"ip": "::1", "of": [inner]}));
    assert_eq!(typed::<Tree, _>(&tree).err(), None);
}
