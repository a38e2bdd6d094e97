//! A flattened `Option<Struct>` is `None` only if none of its fields was given.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use traitclaw_core::Tool;

use super::untagged_at_run_time::{Echo, typed};
use super::{call, echo};

#[derive(Debug, JsonSchema, Deserialize)]
struct Proxy {
    host: IpAddr,
    port: u16,
    user: Option<String>,
}

#[derive(Debug, JsonSchema, Deserialize)]
struct Window {
    from: u8,
    to: u8,
    step: Option<u8>,
}

#[derive(Debug, JsonSchema, Deserialize)]
struct Paging {
    page: Option<u8>,
}

#[derive(Debug, JsonSchema, Deserialize)]
struct Fetch {
    note: Option<String>,
    #[serde(flatten)]
    proxy: Option<Proxy>,
    #[serde(flatten)]
    window: Option<Window>,
    #[serde(flatten)]
    paging: Paging,
}

/// `Ok` has words of the decoded value, and `Err` words that the model must be told.
fn expect(value: &Value, outcome: Result<String, String>, expected: Result<&str, &str>) {
    let is_right = match (&outcome, expected) {
        (Ok(text), Ok(words)) | (Err(text), Err(words)) => text.contains(words),
        _ => false,
    };
    assert!(is_right, "{value}: {outcome:?}, not {expected:?}");
}

fn check<T: JsonSchema + DeserializeOwned + Debug + Send + 'static>(
    value: Value,
    expected: Result<&str, &str>,
) {
    expect(&value, typed::<T, _>(&value), expected);
}

#[tokio::test]
async fn part_of_the_struct_is_refused_wherever_it_stands() {
    #[derive(Debug, JsonSchema, Deserialize)]
    #[serde(tag = "t")]
    enum Tagged {
        Get(Fetch),
        All { list: Vec<Fetch> },
    }
    #[derive(Debug, JsonSchema, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Id { id: u8 },
        Get { fetch: Fetch },
    }
    /// Has it in a field.
    #[derive(Debug, Tool)]
    struct Field {
        list: Vec<Fetch>,
    }
    /// Has it flattened.
    #[derive(Debug, Tool)]
    struct Flat {
        own: u8,
        #[serde(flatten)]
        fetch: Fetch,
    }
    echo!(Field, Flat);

    for (value, expected) in [
        (json!({}), Ok("proxy: None, window: None")),
        (json!({"note": "n", "page": 1, "user": null}), Ok("proxy: None, window: None")),
        (json!({"host": "::1", "port": 1, "user": "u", "page": 1}), Ok("port: 1")),
        (json!({"from": 1, "to": 2, "step": 1, "note": "n"}), Ok("to: 2")),
        (json!({"host": "::1"}), Err("port: missing field, needed with host")),
        (json!({"port": 1, "page": 1}), Err("host: missing field, needed with port")),
        (json!({"user": "u"}), Err("host: missing field, needed with user")),
        (json!({"host": "::1", "port": 1, "to": 2}), Err("from: missing field, needed with to")),
        (json!({"host": "home", "port": 1}), Err("invalid IP address")),
        (json!({"host": "home"}), Err("invalid IP address")),
    ] {
        let with = |key: &str, more: Value| {
            let mut value = value.clone();
            value[key] = more;
            value
        };
        check::<Fetch>(value.clone(), expected);
        check::<Tagged>(with("t", json!("Get")), expected);
        check::<Untagged>(json!({"fetch": value}), expected);
        let list = json!({"t": "All", "list": [{"note": "n"}, {"host": "::2", "port": 2}, value]});
        check::<Tagged>(list.clone(), expected);
        expect(&list, call(Field, list.clone()).await, expected);
        expect(&value, call(Flat, with("own", json!(1))).await, expected);
        expect(&value, call(Echo::<Fetch>(Default::default()), value.clone()).await, expected);
    }
}

#[test]
fn a_map_beside_it_does_not_hide_the_loss() {
    #[derive(Debug, JsonSchema, Deserialize)]
    struct Open {
        #[serde(flatten)]
        window: Option<Window>,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    check::<Open>(json!({"other": 1}), Ok("window: None"));
    check::<Open>(json!({"from": 1, "other": 1}), Err("to: missing field"));
}

#[test]
fn a_field_that_was_read_is_never_refused() {
    #[derive(Debug, JsonSchema, Deserialize)]
    struct Outer {
        name: String,
        #[serde(flatten)]
        window: Option<Window>,
    }
    #[derive(Debug, JsonSchema, Deserialize)]
    struct Nested {
        #[serde(flatten)]
        outer: Option<Outer>,
    }
    check::<Nested>(json!({"name": "a"}), Ok(r#"name: "a", window: None"#));
    check::<Nested>(json!({"from": 1, "to": 2}), Err("name: missing field"));

    #[derive(Debug, JsonSchema, Deserialize)]
    #[serde(untagged)]
    enum Span {
        Closed { from: u8, to: u8 },
        Open { from: Option<u8>, to: Option<u8> },
        Other(Value),
    }
    check::<Span>(json!({"from": 1}), Ok("Open"));

    #[derive(Debug, JsonSchema, Deserialize)]
    struct ByHand {
        #[serde(flatten)]
        window: Option<Window>,
        #[serde(flatten, deserialize_with = "by_way_of_a_value")]
        paging: Paging,
    }
    fn by_way_of_a_value<'de, D: Deserializer<'de>>(json: D) -> Result<Paging, D::Error> {
        Paging::deserialize(Value::deserialize(json)?).map_err(serde::de::Error::custom)
    }
    check::<ByHand>(json!({"page": 1}), Ok("page: Some(1)"));
}

#[test]
fn a_longer_list_is_not_decoded_more_often() {
    thread_local! {
        static PASSES: Cell<usize> = const { Cell::new(0) };
    }
    #[derive(Debug, JsonSchema, Deserialize)]
    struct Counted(#[serde(deserialize_with = "counted")] Vec<Fetch>);
    fn counted<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<Fetch>, D::Error> {
        PASSES.set(PASSES.get() + 1);
        Vec::deserialize(json)
    }
    let passes = [2, 200].map(|length| {
        check::<Counted>((0..length).map(|page| json!({"page": page})).collect(), Ok("page"));
        PASSES.take()
    });
    assert_eq!(passes[0], passes[1]);
}
