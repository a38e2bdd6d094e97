//! What each provider refuses, written from their documents and not from the rewriting code.

use serde_json::{Value, json};
use traitclaw_core::schema::{Dialect, Rewritten};

macro_rules! require {
    ($holds:expr, $($rule:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($rule)*));
        }
    };
}

const OPENAI: &str = "type description properties required additionalProperties items anyOf enum \
    $ref $defs pattern format multipleOf minimum maximum exclusiveMinimum exclusiveMaximum \
    minItems maxItems";
const ANTHROPIC: &str =
    "type description properties required additionalProperties items anyOf enum format minItems";
const GEMINI: &str = "type description properties required items anyOf enum nullable format \
    default minimum maximum minLength maxLength pattern minItems maxItems minProperties \
    maxProperties";

/// `schema` and every schema in it that describes a value.
pub(super) fn nodes(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object());
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"].map(|key| schema[key].as_array());
    let single = ["items", "additionalProperties"].map(|key| &schema[key]);
    let inner = (named.flat_map(|map| map.values()))
        .chain(listed.into_iter().flatten().flatten())
        .chain(single.into_iter().filter(|inner| inner.is_object()));
    std::iter::once(schema).chain(inner.flat_map(nodes)).collect()
}

pub(super) fn check(dialect: Dialect, rewritten: &Rewritten, sent: &Value) -> Result<(), String> {
    require!(sent["type"] == "object", "the root is no object");
    if dialect != Dialect::Mcp {
        require!(jsonschema::draft202012::meta::is_valid(sent), "it is no schema of 2020-12");
        for keyword in ["oneOf", "anyOf", "allOf", "enum", "not", "$ref"] {
            require!(sent.get(keyword).is_none(), "the root has {keyword}");
        }
    }
    for node in nodes(sent) {
        let Some(keywords) = node.as_object() else { return Err(format!("{node} is no object")) };
        let format = node["format"].as_str().unwrap_or_default();
        require!(!format.starts_with("uint"), "the format {format} is Rust's");
        require!(!keywords.contains_key("x-aliases"), "an alias shows");
        if let Some(reference) = node["$ref"].as_str() {
            require!(dialect != Dialect::Gemini, "it has a reference");
            require!(sent.pointer(&reference[1..]).is_some(), "{reference} leads nowhere");
        }
        if matches!(dialect, Dialect::Compatible | Dialect::Gemini) {
            require!(!node["type"].is_array(), "{node} has a list of types");
        }
        if dialect != Dialect::Mcp && node["type"] == "array" {
            require!(node["items"].is_object(), "{node} has no items");
        }
        let allowed = match dialect {
            Dialect::OpenAiStrict if rewritten.strict => OPENAI,
            Dialect::AnthropicStrict if rewritten.strict => ANTHROPIC,
            Dialect::Gemini if rewritten.openapi => GEMINI,
            _ => continue,
        };
        for keyword in keywords.keys() {
            require!(allowed.split(' ').any(|name| name == keyword), "{keyword} is not taken");
        }
        check_subset(dialect, node)?;
    }
    Ok(())
}

fn check_subset(dialect: Dialect, node: &Value) -> Result<(), String> {
    let is_typed = ["type", "anyOf", "$ref"].iter().any(|keyword| node.get(keyword).is_some());
    require!(is_typed, "{node} has no type");
    require!(node.get("$ref").is_none() || node.as_object().unwrap().len() == 1, "beside $ref");
    if dialect == Dialect::Gemini {
        let mut choices = node["enum"].as_array().into_iter().flatten();
        require!(choices.all(Value::is_string), "{node} lists what is no string");
    } else if node["type"] == "object" {
        require!(node["additionalProperties"] == false, "{node} is open");
        for name in node["properties"].as_object().ok_or("no properties")?.keys() {
            let is_required = node["required"].as_array().is_some_and(|r| r.contains(&json!(name)));
            require!(is_required || dialect != Dialect::OpenAiStrict, "{name} is optional");
        }
    }
    let min_items = node["minItems"].as_u64().unwrap_or(0);
    require!(dialect != Dialect::AnthropicStrict || min_items <= 1, "minItems is over 1");
    Ok(())
}
