//! The words inside attributes, read one by one so that a bad one does not hide the rest.

use darling_core::FromMeta;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Meta, MetaList, Token};

use crate::errors::{Errors, suggestion};

/// One `word`, `word = value` or `word(..)`.
pub(super) struct Setting {
    pub(super) word: String,
    pub(super) meta: Meta,
    /// Whether it stands in `#[tool(..)]`.
    pub(super) ours: bool,
}

/// The settings in every attribute that has one of these names.
pub(super) fn list(attrs: &[Attribute], names: &[&str], errors: &mut Errors) -> Vec<Setting> {
    let mut settings = Vec::new();
    for attr in attrs {
        let Some(name) = names.iter().find(|name| attr.path().is_ident(name)) else { continue };
        match &attr.meta {
            Meta::List(list) => settings.extend(inside(list, *name == "tool", errors)),
            other => errors.at(other, format!("write options in parentheses: `#[{name}(...)]`")),
        }
    }
    settings
}

fn inside(list: &MetaList, ours: bool, errors: &mut Errors) -> Vec<Setting> {
    let metas = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let metas = metas.unwrap_or_else(|error| {
        let message = "expected options such as `word` or `word = value`, between commas";
        errors.push(syn::Error::new(error.span(), message));
        Punctuated::new()
    });
    let mut settings = Vec::<Setting>::new();
    for meta in metas {
        let word = meta.path().to_token_stream().to_string();
        if !matches!(&*word, "example" | "alias") && settings.iter().any(|it| it.word == word) {
            errors.at(meta.path(), format!("`{word}` is given twice; remove one"));
        } else {
            settings.push(Setting { word, meta, ours });
        }
    }
    settings
}

impl Setting {
    /// The value, or an error that shows `example`.
    pub(super) fn value<T: FromMeta>(&self, example: &str, errors: &mut Errors) -> Option<T> {
        T::from_meta(&self.meta).map_err(|_| self.malformed(example, errors)).ok()
    }

    /// What follows the `=`, untouched.
    pub(super) fn expr(&self, example: &str, errors: &mut Errors) -> Option<&Expr> {
        let Meta::NameValue(pair) = &self.meta else {
            self.malformed(example, errors);
            return None;
        };
        let mut expr = &pair.value;
        while let Expr::Group(group) = expr {
            expr = &group.expr;
        }
        Some(expr)
    }

    /// The settings in its parentheses.
    pub(super) fn nested(&self, example: &str, errors: &mut Errors) -> Vec<Self> {
        match &self.meta {
            Meta::List(list) if !list.tokens.is_empty() => inside(list, self.ours, errors),
            _ => {
                self.malformed(example, errors);
                Vec::new()
            }
        }
    }

    pub(super) fn flag(&self, errors: &mut Errors) -> bool {
        self.value("", errors).unwrap_or(true)
    }

    pub(super) fn malformed(&self, example: &str, errors: &mut Errors) {
        errors.at(&self.meta, format!("write it like this: `{}{example}`", self.word));
    }

    pub(super) fn refuse(&self, reason: &str, errors: &mut Errors) {
        errors.at(self.meta.path(), format!("`{}` {reason}", self.word));
    }

    pub(super) fn unknown(&self, known: &[&str], errors: &mut Errors) {
        let cure = suggestion(&self.word, known);
        errors.at(self.meta.path(), format!("unknown option `{}`; {cure}", self.word));
    }
}
