//! The first line is a schema, and the rest is a call's arguments. Where the first line is no schema,
//! the whole input is the arguments for a schema with one of everything.
//!
//! ```sh
//! mkdir -p fuzz/corpus/arguments
//! cargo fuzz run -s none arguments fuzz/corpus/arguments fuzz/seeds/arguments -- -max_total_time=240
//! ```
#![no_main]

use std::sync::LazyLock;

use traitclaw_core::ToolDefinition;
use traitclaw_core::schema::{Dialect, Schema};

static EVERYTHING: LazyLock<Schema> = LazyLock::new(|| {
    let seed = include_str!("../seeds/arguments/everything");
    Schema::parse(seed.lines().next().unwrap()).unwrap()
});

fn repair(schema: &Schema, arguments: &str) {
    if let Ok(repaired) = schema.accept(arguments) {
        schema.validate(&repaired).expect("what is accepted fits the schema");
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, arguments) = input.split_once('\n').unwrap_or_default();
    let Ok(schema) = Schema::parse(text) else { return repair(&EVERYTHING, input) };
    repair(&schema, arguments);
    let dialect = Dialect::ALL[arguments.len() % Dialect::ALL.len()];
    let _refused_or_rewritten = dialect.rewrite(&ToolDefinition::new("tool", "", text.to_owned()));
});
