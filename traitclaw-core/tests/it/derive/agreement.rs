//! Property tests: the schema, the decoder, schemars and serde agree, as judged by an independent
//! validator.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use traitclaw_core::schema::{Dialect, NoteKind};
use traitclaw_core::{ErasedTool, Param, Tool, ToolContext, TypedOutput};

use super::samples::Sampler;
use super::{call, echo, schema};

const CASES: usize = 300;

macro_rules! deriving {
    ($derive:ident: $($item:item)*) => {$(
        /// Described.
        #[derive(Debug, $derive, Deserialize, JsonSchema)]
        $item
    )*};
}

deriving! { Param:
    struct Point { x: u8, y: Option<i8> }
    #[serde(deny_unknown_fields)]
    struct Closed { z: bool }
    #[serde(rename_all = "kebab-case")]
    enum Colour { DeepRed, Green }
    enum External { Unit, One(Colour), Two(u8, bool), Named { a: u8 } }
    #[serde(tag = "t", rename_all_fields = "UPPERCASE")]
    enum Internal { Unit, One(Point), Shut(Closed), Named { a: u8 } }
    #[serde(tag = "t", content = "c")]
    enum Adjacent { One(u8), Two(u8, bool), Named { a: u8 } }
    #[serde(untagged)]
    enum Untagged { Unit, One(Colour), Two(u8, bool), Named { a: u8 } }
    #[serde(tag = "by")]
    enum Sort { Name, Size { limit: u8 } }
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Chain {
    value: u16,
    next: Option<Box<Chain>>,
}

deriving! { Tool:
    struct Scalars { a: u8, b: i32, c: u32, d: Option<i64>, e: f64, g: bool, h: String }
    struct Collections { a: Vec<Option<u8>>, c: (u8, String), d: BTreeMap<String, i8>, e: Option<Vec<Value>> }
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Nested { first_point: Point, more: Vec<Closed>, colour: Option<Colour>, #[serde(default)] flag: bool }
    struct Enums { a: Option<External>, b: Option<Internal>, c: Option<Adjacent>, d: Vec<Untagged> }
    struct Unbounded { a: Option<Colour>, b: Vec<Closed>, #[serde(default)] c: i64 }
    struct Flattened { a: u8, #[serde(flatten)] point: Point, #[serde(flatten)] sort: Sort }
    struct Constrained {
        #[schemars(range(min = 2, max = 5))] a: Option<u8>,
        #[schemars(range(min = 0.25))] b: Option<f32>,
        #[schemars(length(min = 1, max = 3), regex(pattern = "^a*$"))] c: String,
        #[schemars(length(max = 2), inner(range(max = 3)))] d: Vec<u8>,
        e: BTreeSet<bool>, f: char, g: [bool; 2],
    }
    struct Foreign { chain: Chain, spare: Option<Chain>, point: Point }
    #[serde(tag = "action")]
    enum Tagged { Stop, Go(Point), Say { text: String } }
}

echo!(Scalars, Collections, Nested, Enums, Unbounded, Flattened, Constrained, Foreign, Tagged);

/// Schemars' schema, with the bounds that it states only as a format.
fn by_schemars<T: JsonSchema>() -> Value {
    let bounds = RecursiveTransform(|schema: &mut Schema| {
        let (min, max) = match schema.get("format").and_then(Value::as_str) {
            Some("int32") => (i64::from(i32::MIN), i64::from(i32::MAX)),
            Some("uint32") => (0, i64::from(u32::MAX)),
            _ => return,
        };
        schema.insert("minimum".into(), min.into());
        schema.insert("maximum".into(), max.into());
    });
    let settings = SchemaSettings::draft2020_12().with_transform(bounds);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

async fn agree<T: JsonSchema + DeserializeOwned + Debug>(
    tool: impl ErasedTool + Copy,
    constant: &str,
) {
    let (ours, theirs) = (schema(tool), by_schemars::<T>());
    let [our_judge, their_judge, constant_judge] =
        [&ours, &theirs, &serde_json::from_str(constant).unwrap()]
            .map(|schema| jsonschema::validator_for(schema).unwrap());
    let mut accepted = 0;
    for value in [&ours, &theirs].into_iter().flat_map(|it| Sampler::new(it, 0.04).take(CASES)) {
        let valid = our_judge.is_valid(&value);
        assert_eq!(valid, their_judge.is_valid(&value), "schemars differs on {value}");
        let decodes = tool.prepare(&value.to_string(), &ToolContext::default()).is_ok();
        if valid {
            accepted += 1;
            assert!(decodes && constant_judge.is_valid(&value), "refused {value}");
            let by_serde: T = serde_json::from_value(value.clone()).unwrap();
            assert_eq!(call(tool, value).await.unwrap(), format!("{by_serde:?}"));
        } else if tool.decodes_strictly() {
            assert!(!decodes, "decoded {value}");
        }
    }
    assert!((CASES / 4..CASES * 19 / 10).contains(&accepted), "one-sided sample: {accepted}");
}

/// What fits a dialect's schema is a call, unless part of the schema was put in words. Returns how
/// many calls were tried.
async fn calls_decode(tool: impl ErasedTool + Copy, dialect: Dialect) -> usize {
    let rewritten = dialect.rewrite(&tool.definition()).unwrap();
    if rewritten.notes.iter().any(|note| note.kind == NoteKind::Described) {
        return 0;
    }
    let sent = serde_json::from_str(&rewritten.text).unwrap();
    let judge = jsonschema::validator_for(&sent).unwrap();
    let mut tried = 0;
    // Gemini's own form has no word for "no other properties"; it sends only those listed.
    let stray = if rewritten.openapi { 0.0 } else { 0.04 };
    for value in Sampler::new(&sent, stray).take(CASES / 5).filter(|it| judge.is_valid(it)) {
        assert_eq!(call(tool, value.clone()).await.err(), None, "{dialect}: {value}");
        tried += 1;
    }
    tried
}

#[tokio::test]
async fn what_each_dialect_lets_a_model_send_decodes() {
    for &dialect in Dialect::ALL {
        let tried = calls_decode(Scalars, dialect).await
            + calls_decode(Nested, dialect).await
            + calls_decode(Enums, dialect).await
            + calls_decode(Unbounded, dialect).await;
        assert!(tried > 0, "nothing was tried in {dialect}");
    }
}

macro_rules! agreements {
    ($($name:ident: $tool:ident, strict = $strict:literal;)*) => {$(
        #[tokio::test]
        async fn $name() {
            assert_eq!($tool.decodes_strictly(), $strict);
            agree::<$tool>($tool, $tool::SCHEMA).await;
        }
    )*};
}

agreements! {
    scalars: Scalars, strict = true;
    collections: Collections, strict = true;
    nested: Nested, strict = true;
    enums: Enums, strict = false;
    flattened: Flattened, strict = false;
    constrained: Constrained, strict = false;
    foreign: Foreign, strict = false;
    tagged: Tagged, strict = false;
}

/// Serializing what serde decoded shows what it dropped, with no help from the code under test.
#[test]
fn an_untagged_enum_is_refused_exactly_when_serde_drops_a_field() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(try_from = "u8")]
    struct Zero(u8);
    impl TryFrom<u8> for Zero {
        type Error = &'static str;

        fn try_from(n: u8) -> Result<Self, Self::Error> {
            if n == 0 { Ok(Self(n)) } else { Err("is not zero") }
        }
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Mixed {
        Picky { a: Zero, b: bool },
        Plain { a: u8 },
        Hidden { a: u8, c: String },
        Wide { a: i32, b: bool },
        Counts(BTreeMap<String, bool>),
        Word(String),
        Nothing {},
    }
    type List = Vec<Mixed>;
    let schema: Value = List::schema().parse().unwrap();
    let (mut kept, mut dropped) = (0, 0);
    for value in Sampler::new(&schema, 0.1).take(CASES * 4) {
        let Ok(by_serde) = List::deserialize(&value) else { continue };
        let is_whole = serde_json::to_value(by_serde).unwrap() == value;
        assert_eq!(List::decode(&value.to_string()).is_ok(), is_whole, "{value}");
        *(if is_whole { &mut kept } else { &mut dropped }) += 1;
    }
    assert!(kept > 100 && dropped > 50, "{kept} kept, {dropped} dropped");
}
