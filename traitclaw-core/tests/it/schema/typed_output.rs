use schemars::JsonSchema;
use serde::Deserialize;
use traitclaw_core::schema::Schema;
use traitclaw_core::{Param, TypedOutput};

#[derive(Debug, PartialEq, Param, Deserialize)]
struct Own {
    n: u8,
}

#[derive(Debug, PartialEq, JsonSchema, Deserialize)]
struct Foreign {
    n: u8,
}

#[derive(Debug, PartialEq, Param, JsonSchema, Deserialize)]
struct Both {
    n: u8,
}

fn read<T: TypedOutput<Source>, Source>(text: &str) -> T {
    T::decode(&Schema::parse(&T::schema()).unwrap().accept(text).unwrap()).unwrap()
}

#[test]
fn an_answer_may_have_either_derive_or_both() {
    assert_eq!(read::<Own, _>(r#"{"n":"1"}"#), Own { n: 1 });
    assert_eq!(read::<Foreign, _>(r#"{"n":"1"}"#), Foreign { n: 1 });
    assert_eq!(read::<Both, _>(r#"{"n":"1"}"#), Both { n: 1 });
    assert_eq!(read::<Vec<Own>, _>(r#"{"value":[{"n":"1"}]}"#), [Own { n: 1 }]);
    assert_eq!(read::<Option<Own>, _>(r#"{"value":null}"#), None);
    assert_eq!(read::<Vec<Both>, _>("[]"), []);
    assert_eq!(read::<u8, _>(r#"{"value":"3"}"#), 3);
}
