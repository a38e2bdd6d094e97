//! What each provider takes, as data.

use super::Dialect;
use crate::schema::json::Json;

/// How a dialect says that a value may be null.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Null {
    /// `"type": ["string", "null"]` for a scalar, else as `Branch`.
    TypeList,
    /// A branch of `anyOf`.
    Branch,
    /// `"nullable": true`.
    Flag,
}

pub(super) struct Rules {
    /// The keywords and the string formats that it takes, where it takes only some.
    pub(super) subset: Option<(&'static [&'static str], &'static [&'static str])>,
    pub(super) null: Null,
    /// An optional field does not offer null where leaving it out means the same.
    pub(super) omits_needless_null: bool,
    /// The server may turn the schema into a grammar: see [`suits_a_grammar`].
    pub(super) may_become_grammar: bool,
    /// Strict mode: every object has `additionalProperties: false`.
    pub(super) closed: bool,
    /// Every property is required, and null stands for one that is left out.
    pub(super) requires_all: bool,
}

/// The keywords that every subset has.
pub(super) const STRUCTURE: &[&str] =
    &["type", "description", "properties", "required", "items", "anyOf", "enum"];

/// The keywords that are worth a line of description where they cannot be sent.
#[rustfmt::skip]
pub(super) const MEANINGFUL: &[&str] = &[
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength",
    "maxLength", "pattern", "format", "minItems", "maxItems", "uniqueItems", "contains",
    "minContains", "maxContains", "minProperties", "maxProperties", "propertyNames",
    "dependentRequired", "not", "enum", "default", "examples", "deprecated", "contentEncoding",
    "contentMediaType",
];

const COMPATIBLE: Rules = Rules {
    subset: None,
    null: Null::Branch,
    omits_needless_null: true,
    may_become_grammar: true,
    closed: false,
    requires_all: false,
};

const WHOLE: Rules = Rules {
    null: Null::TypeList,
    omits_needless_null: false,
    may_become_grammar: false,
    ..COMPATIBLE
};

#[rustfmt::skip]
const OPENAI_STRICT: Rules = Rules {
    subset: Some((
        &["$ref", "$defs", "pattern", "multipleOf", "minimum", "maximum", "exclusiveMinimum",
          "exclusiveMaximum", "minItems", "maxItems"],
        &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
    )),
    closed: true,
    requires_all: true,
    ..WHOLE
};

#[rustfmt::skip]
const ANTHROPIC_STRICT: Rules = Rules {
    subset: Some((
        &[],
        &["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"],
    )),
    closed: true,
    // Each nullable field counts against the limit on unions.
    omits_needless_null: true,
    ..WHOLE
};

#[rustfmt::skip]
const GEMINI_OPENAPI: Rules = Rules {
    subset: Some((
        &["minimum", "maximum", "minLength", "maxLength", "pattern", "minItems", "maxItems",
          "minProperties", "maxProperties", "default"],
        &["date-time"],
    )),
    null: Null::Flag,
    ..WHOLE
};

/// llama.cpp refuses a request with a pattern that is not anchored, and fails to build its grammar
/// for one with a class such as `\d`, or for a large count.
pub(super) fn suits_a_grammar(keyword: &str, value: &Json) -> bool {
    match (keyword, value) {
        ("pattern", Json::String(pattern)) => {
            let inner = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
            inner.is_some_and(|inner| {
                let mut numbers = inner.split(|c: char| !c.is_ascii_digit());
                !inner.replace("[^", "[").contains(['^', '$', '\\'])
                    && !inner.contains("(?")
                    && numbers.all(|digits| digits.len() <= 3)
            })
        }
        ("minLength" | "maxLength" | "minItems" | "maxItems", Json::Number(n)) => {
            n.as_f64() < 1000.0
        }
        _ => true,
    }
}

impl Rules {
    /// The rules to try first, if any, and those that take every schema.
    pub(super) fn of(dialect: Dialect) -> (Option<&'static Self>, &'static Self) {
        match dialect {
            Dialect::Compatible => (None, &COMPATIBLE),
            Dialect::OpenAiStrict => (Some(&OPENAI_STRICT), &COMPATIBLE),
            Dialect::Anthropic | Dialect::Mcp => (None, &WHOLE),
            Dialect::AnthropicStrict => (Some(&ANTHROPIC_STRICT), &WHOLE),
            Dialect::Gemini => (Some(&GEMINI_OPENAPI), &COMPATIBLE),
        }
    }
}
