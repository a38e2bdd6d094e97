//! Grammars that hold the model to a schema.

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::TokEnv;
use llguidance::{Matcher, ParserFactory};
use serde_json::{Map, Value, json};
use traitclaw_core::{ModelError, ToolChoice};

use super::dialect::Dialect;
use super::prompt::Job;
use super::{setup, unsupported};

pub(super) struct Grammars(ParserFactory);

impl Grammars {
    pub(super) fn new(vocabulary: TokEnv) -> Result<Self, ModelError> {
        let mut factory = ParserFactory::new_simple(&vocabulary).map_err(setup)?;
        factory.quiet();
        Ok(Self(factory))
    }

    pub(super) fn answer(&self, schema: &Value) -> Result<Matcher, ModelError> {
        self.compile(format!("start: %json {}", prepare(schema)))
            .map_err(|cause| unsupported(format!("the output schema cannot be enforced: {cause}")))
    }

    /// One block of calls to the tools that `job` allows.
    pub(super) fn calls(&self, job: &Job, dialect: Dialect) -> Result<Matcher, ModelError> {
        let allowed = job.tools.iter().filter(|tool| match &job.tool_choice {
            ToolChoice::Tool(name) => tool.name == *name,
            _ => true,
        });
        let opening = |name: &str| {
            Value::from(format!(r#"{{"name": "{name}", "{}": "#, dialect.arguments_key()))
        };
        let mut calls = Vec::new();
        let mut rules = String::new();
        for (index, tool) in allowed.enumerate() {
            // One tool's odd schema must not stop the run: the gate still checks its arguments.
            let schema = Some(prepare(&tool.schema))
                .filter(|schema| self.compile(format!("start: %json {schema}")).is_ok())
                .unwrap_or_else(|| prepare(&json!({})));
            calls.push(format!(r#"{} arguments_{index} "}}""#, opening(&tool.name)));
            rules += &format!("arguments_{index}: %json {schema}\n");
        }
        if dialect == Dialect::Listed && !job.must_call() {
            calls.push(format!(r#"{} "{{}}}}""#, opening(&job.talk_tool())));
        }
        let block = dialect.block_rule();
        self.compile(format!("start: {block}\ncall: {}\n{rules}", calls.join(" | ")))
            .map_err(|cause| unsupported(format!("the tools' schemas cannot be enforced: {cause}")))
    }

    fn compile(&self, lark: String) -> Result<Matcher, String> {
        let matcher = Matcher::new(self.0.create_parser(TopLevelGrammar::from_lark(lark)));
        matcher.get_error().map_or(Ok(matcher), |error| Err(first_line(&error)))
    }
}

/// The rest of a grammar error is the whole grammar.
pub(super) fn first_line(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

fn prepare(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.entry("type").or_insert("object".into());
    tighten(&mut root, true);
    // Free white space would let the model fill its reply with it.
    let layout = json!({
        "item_separator": ", ",
        "key_separator": ": ",
        "whitespace_flexible": false,
        "lenient": true,
    });
    root.insert("x-guidance".into(), layout);
    root.into()
}

/// Rules out what a schema allows but its tool has no use for: made-up keys, and integers too
/// large for their format. Only a schema that describes its object `alone` knows all the keys.
fn tighten(schema: &mut Map<String, Value>, alone: bool) {
    let has_keys = schema.contains_key("properties");
    let combines = ["allOf", "anyOf", "oneOf", "$ref"].iter().any(|key| schema.contains_key(*key));
    if alone && has_keys && !combines && lists_what_it_requires(schema) {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    if let Some((least, most)) = schema.get("format").and_then(Value::as_str).and_then(range) {
        schema.entry("minimum").or_insert(least.into());
        schema.entry("maximum").or_insert(most.into());
    }
    for (keyword, value) in schema {
        let (inner, alone): (Vec<&mut Value>, _) = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(map)) => {
                (map.values_mut().collect(), true)
            }
            ("anyOf" | "oneOf", Value::Array(all)) => {
                (all.iter_mut().collect(), alone && !has_keys)
            }
            ("prefixItems", Value::Array(all)) => (all.iter_mut().collect(), true),
            ("items" | "additionalProperties", one) => (vec![one], true),
            _ => continue,
        };
        inner.into_iter().filter_map(Value::as_object_mut).for_each(|inner| tighten(inner, alone));
    }
}

fn lists_what_it_requires(schema: &Map<String, Value>) -> bool {
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    required.filter_map(Value::as_str).all(|key| schema["properties"].get(key).is_some())
}

fn range(format: &str) -> Option<(i64, i64)> {
    Some(match format {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "uint8" => (0, u8::MAX.into()),
        "uint16" => (0, u16::MAX.into()),
        "uint32" => (0, u32::MAX.into()),
        _ => return None,
    })
}
