//! Descriptions and constraints, in schemars' spelling.

use darling_core::FromMeta;
use quote::ToTokens;
use syn::{Expr, ExprLit, Lit, LitStr, Meta};

use super::SERDE_WORDS;
use super::attribute::Setting;
use crate::errors::Errors;
use crate::json;
use crate::model::{Bounds, Doc, Notes, WrittenAs};

pub(super) const WORDS: &[&str] = &[
    "description",
    "range",
    "length",
    "regex",
    "pattern",
    "inner",
    "example",
    "email",
    "url",
    "with",
    "schema_with",
];

/// Schemars' own business, with no effect on which values fit.
const IGNORED: &[&str] = &["title", "crate", "inline", "bound"];

impl Notes {
    /// Takes in one setting. `others` are the further words that would have been right here.
    pub(super) fn read(&mut self, setting: &Setting, others: &[&str], errors: &mut Errors) {
        match setting.word.as_str() {
            "description" => self.doc = Some(description(setting, errors)),
            "range" => self.range = bounds(setting, &["min", "max"], errors),
            "length" => self.length = bounds(setting, &["min", "max", "equal"], errors),
            "regex" | "pattern" => self.pattern = pattern(setting, errors),
            "email" => self.format = setting.flag(errors).then_some("email"),
            "url" => self.format = setting.flag(errors).then_some("uri"),
            "example" => self.examples.extend(example(setting, errors)),
            "inner" => {
                let mut items = Self::default();
                for setting in setting.nested("(length(max = 20))", errors) {
                    items.read(&setting, &[], errors);
                }
                self.items = Some((setting.meta.clone(), Box::new(items)));
            }
            "with" => {
                let written = setting.value(r#" = "String""#, errors).map(Box::new);
                self.written_as = Some(written.map_or(WrittenAs::Unknown, WrittenAs::Type));
            }
            "schema_with" => {
                let written = setting.value(r#" = "function""#, errors);
                self.written_as = Some(written.map_or(WrittenAs::Unknown, WrittenAs::Function));
            }
            word if IGNORED.contains(&word) && !setting.ours => {}
            word if SERDE_WORDS.contains(&word) => setting.refuse(
                "belongs in `#[serde(...)]`, where it applies to the schema and the decoder alike",
                errors,
            ),
            "min" | "max" => setting.refuse("goes inside `range(...)` or `length(...)`", errors),
            "required" => {
                setting.refuse("is not needed: for a required field, drop the `Option`", errors)
            }
            "contains" => {
                setting.refuse(r#"is not supported; use `regex(pattern = "...")`"#, errors)
            }
            "extend" | "transform" => setting.refuse(
                "cannot be applied at compile time; move it to a type that derives `JsonSchema` \
                 instead of `Param`",
                errors,
            ),
            _ => setting.unknown(&[others, WORDS].concat(), errors),
        }
    }
}

pub(super) fn description(setting: &Setting, errors: &mut Errors) -> Doc {
    match setting.expr(r#" = "What it is for""#, errors) {
        Some(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) => Doc::Text(text.value()),
        Some(Expr::Lit(other)) => {
            errors.at(other, "a description is a string");
            Doc::Computed("".to_token_stream())
        }
        Some(computed) => Doc::Computed(computed.to_token_stream()),
        None => Doc::Computed("".to_token_stream()),
    }
}

fn bounds(setting: &Setting, known: &[&str], errors: &mut Errors) -> Option<Bounds> {
    let mut bounds = Bounds { written: setting.meta.clone(), min: None, max: None };
    for bound in setting.nested("(min = 1, max = 10)", errors) {
        if !known.contains(&bound.word.as_str()) {
            bound.unknown(known, errors);
            continue;
        }
        let Some(value) = bound.value::<Expr>(" = 10", errors) else { continue };
        let whole = json::literal(&value).is_none_or(|it| it.parse::<u64>().is_ok());
        if setting.word == "length" && !whole {
            errors.at(&bound.meta, "a length is a whole number, 0 or more");
            continue;
        }
        if bound.word != "max" {
            bounds.min = Some(value.clone());
        }
        if bound.word != "min" {
            bounds.max = Some(value);
        }
    }
    let number = |bound: &Option<Expr>| json::literal(bound.as_ref()?)?.parse::<f64>().ok();
    match (number(&bounds.min), number(&bounds.max)) {
        (Some(min), Some(max)) if min > max => {
            let message = format!("no value fits: `min` is {min} but `max` is {max}; swap them");
            errors.at(&setting.meta, message);
            None
        }
        _ => (bounds.min.is_some() || bounds.max.is_some()).then_some(bounds),
    }
}

fn pattern(setting: &Setting, errors: &mut Errors) -> Option<LitStr> {
    let written = match &setting.meta {
        Meta::List(list) if setting.word == "pattern" => list.parse_args().ok(),
        Meta::List(list) => list
            .parse_args::<Meta>()
            .ok()
            .filter(|inner| inner.path().is_ident("pattern"))
            .and_then(|inner| LitStr::from_meta(&inner).ok()),
        other => LitStr::from_meta(other).ok(),
    };
    let Some(pattern): Option<LitStr> = written else {
        errors
            .at(&setting.meta, r#"write the pattern as a literal: `regex(pattern = "^[a-z]+$")`"#);
        return None;
    };
    if let Err(error) = regex_lite::Regex::new(&pattern.value()) {
        errors.at(&pattern, format!("this pattern cannot be used: {error}"));
        return None;
    }
    Some(pattern)
}

fn example(setting: &Setting, errors: &mut Errors) -> Option<String> {
    let expr = setting.expr(" = 42", errors)?;
    let example = json::literal(expr);
    if example.is_none() {
        errors.at(
            expr,
            "the schema is made at compile time, so write a literal or a list of literals",
        );
    }
    example
}
