//! Which settings a type, a variant and a field may have.

use std::time::Duration;

use quote::{format_ident, quote};
use syn::{Attribute, Expr, ExprLit, Lit, LitStr};

use super::attribute::{self, Setting};
use super::{docs, notes};
use crate::errors::{Errors, suggestion};
use crate::model::{Notes, Options, Role, Source};

const NAMESPACES: &[&str] = &["tool", "schemars"];
const FIELD_WORDS: &[&str] = &["state", "context"];
const TOOL_WORDS: &[&str] = &[
    "name",
    "description",
    "read_only",
    "permission",
    "approval",
    "timeout",
    "concurrent",
    "idempotent",
    "crate",
];

fn documented(attrs: &[Attribute]) -> Notes {
    Notes { doc: docs::read(attrs), ..Notes::default() }
}

pub(super) fn of_type(attrs: &[Attribute], role: Role, errors: &mut Errors) -> (Options, Notes) {
    let (mut options, mut notes) = (Options::default(), documented(attrs));
    let settings = attribute::list(attrs, NAMESPACES, errors);
    for setting in &settings {
        match (setting.word.as_str(), setting.ours, role) {
            ("crate", true, _) => options.runtime = setting.value(" = path::to::traitclaw", errors),
            ("description", ..) => notes.doc = Some(notes::description(setting, errors)),
            ("state" | "context", true, _) => {
                setting.refuse("goes on a field, not on the type", errors)
            }
            (_, true, Role::Tool) => options.read(setting, errors),
            // A type may derive both, and then these are the tool's.
            (word, true, Role::Param) if TOOL_WORDS.contains(&word) => {}
            ("range" | "length" | "regex" | "pattern" | "inner", _, Role::Tool) => {
                setting.refuse("goes on a field, not on the tool", errors);
            }
            // Names the type in schemars' `$defs`.
            ("rename", false, _) => {}
            _ => notes.read(setting, &[], errors),
        }
    }
    (options, notes)
}

pub(super) fn of_variant(attrs: &[Attribute], errors: &mut Errors) -> Notes {
    let mut notes = documented(attrs);
    for setting in attribute::list(attrs, NAMESPACES, errors) {
        match setting.word.as_str() {
            "description" | "title" => notes.read(&setting, &[], errors),
            _ => {
                setting.refuse("cannot go on a variant; move it to a field or to the enum", errors)
            }
        }
    }
    notes
}

/// The notes, and the source if it is not the model.
pub(super) fn of_field(
    attrs: &[Attribute],
    role: Role,
    errors: &mut Errors,
) -> (Option<Source>, Notes) {
    let (mut source, mut notes) = (None, documented(attrs));
    for setting in attribute::list(attrs, NAMESPACES, errors) {
        match setting.word.as_str() {
            "state" | "context" if role == Role::Param => {
                setting.refuse(
                    "works only on a tool's own fields; move this field to the tool",
                    errors,
                );
                source = Some(Source::Skipped);
            }
            "state" | "context" if source.is_some() => {
                errors.at(&setting.meta, "a field is either `state` or `context`; remove one");
            }
            "state" => source = setting.flag(errors).then_some(Source::State),
            "context" => source = setting.flag(errors).then_some(Source::Context),
            "name" => setting
                .refuse(r#"names a tool; for a field, use `#[serde(rename = "...")]`"#, errors),
            word if word != "description" && TOOL_WORDS.contains(&word) => {
                setting.refuse("goes on the tool, not on a field", errors);
            }
            // On a field that the model never sends, this is for a `JsonSchema` derive.
            "skip" if !setting.ours && source.is_some() => {}
            _ => notes.read(&setting, FIELD_WORDS, errors),
        }
    }
    (source, notes)
}

impl Options {
    fn read(&mut self, setting: &Setting, errors: &mut Errors) {
        match setting.word.as_str() {
            "name" => self.name = setting.value(r#" = "find_invoices""#, errors),
            "read_only" => self.read_only = setting.flag(errors),
            word @ ("approval" | "concurrent" | "idempotent") => {
                let method = format_ident!("{word}");
                self.policy.extend(setting.flag(errors).then(|| quote!(.#method())));
            }
            "permission" => self.policy.extend(permission(setting, errors)),
            "timeout" => self.policy.extend(timeout(setting, errors)),
            _ => setting.unknown(TOOL_WORDS, errors),
        }
    }
}

fn permission(setting: &Setting, errors: &mut Errors) -> Option<proc_macro2::TokenStream> {
    let written: LitStr = setting.value(r#" = "full-access""#, errors)?;
    let variant = match written.value().as_str() {
        "read-only" => quote!(ReadOnly),
        "workspace-write" => quote!(WorkspaceWrite),
        "full-access" => quote!(FullAccess),
        other => {
            let cure = suggestion(other, &["read-only", "workspace-write", "full-access"]);
            errors.at(&written, format!("unknown permission `{other}`; {cure}"));
            return None;
        }
    };
    Some(quote!(.permission(__tc::Permission::#variant)))
}

fn timeout(setting: &Setting, errors: &mut Errors) -> Option<proc_macro2::TokenStream> {
    let expr = setting.expr(" = 30", errors)?;
    let written = match expr {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => text.value(),
        Expr::Lit(_) | Expr::Unary(_) => quote!(#expr).to_string(),
        constant => return Some(quote!(.timeout(#constant))),
    };
    let Some(duration) = duration(&written) else {
        errors.at(expr, r#"a timeout is above zero, in seconds (`30`) or with a unit: `"500ms"`, `"30s"`, `"2m"`, `"1h"`"#);
        return None;
    };
    let (seconds, nanos) = (duration.as_secs(), duration.subsec_nanos());
    Some(quote!(.timeout(::core::time::Duration::new(#seconds, #nanos))))
}

fn duration(text: &str) -> Option<Duration> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let seconds = match unit.trim() {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        _ => return None,
    };
    let number: f64 = number.trim().replace('_', "").parse().ok()?;
    Duration::try_from_secs_f64(number * seconds).ok().filter(|it| !it.is_zero())
}
