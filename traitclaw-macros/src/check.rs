//! The rules that need more than one attribute to judge.

use std::collections::HashMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr::TagType;
use syn::{Data, DeriveInput, GenericParam, Ident};

use crate::errors::Errors;
use crate::model::{Body, Doc, Field, Item, Role, Source, WrittenAs};
use crate::parse::serde_word;

/// Whether the type is of a kind that the derive can expand at all.
pub(crate) fn has_usable_form(input: &DeriveInput, role: Role, errors: &mut Errors) -> bool {
    match (&input.data, role, input.generics.params.first()) {
        (Data::Union(data), ..) => errors.at(data.union_token, "a union has no JSON form; use an enum"),
        (Data::Enum(data), ..) if data.variants.is_empty() => {
            errors.at(&input.ident, "a model cannot send an enum with no variants; add one");
        }
        (_, Role::Tool, Some(GenericParam::Lifetime(_))) => errors.at(
            &input.generics,
            "a tool owns its arguments, so it cannot borrow; use `String` for `&str`, `Vec<T>` for `&[T]`",
        ),
        (_, Role::Tool, Some(_)) => errors.at(
            &input.generics,
            "a tool has one name and one schema, so it cannot be generic; name a concrete type, \
             or for state use `Arc<dyn Trait>`",
        ),
        (Data::Struct(syn::DataStruct { fields: syn::Fields::Unnamed(fields), .. }), Role::Tool, _) => errors.at(
            fields,
            "a tool's arguments need names: write `{ name: Type }`, or to take another struct's \
             fields, `{ #[serde(flatten)] arguments: Type }`",
        ),
        _ => return true,
    }
    false
}

/// Runs every check, and disarms what failed so that the item can still be expanded.
pub(crate) fn all(item: &mut Item<'_>, errors: &mut Errors) {
    if item.role == Role::Tool {
        has_description(item, errors);
        has_portable_names(item, errors);
        has_named_arguments(item, errors);
    }
    names_differ(item, errors);
    serde_is_honoured(item, errors);
    let (ident, role) = (&item.input.ident, item.role);
    let groups = match &mut item.body {
        Body::Struct(fields) => vec![fields],
        Body::Enum(variants) => variants.iter_mut().map(|variant| &mut variant.fields).collect(),
    };
    for field in groups.into_iter().flat_map(|fields| &mut fields.list) {
        if matches!(field.source, Source::Model | Source::Flattened)
            && field.notes.written_as.is_none()
            && !has_known_shape(field, ident, role, errors)
        {
            field.notes.written_as = Some(WrittenAs::Unknown);
        }
    }
}

fn has_description(item: &Item<'_>, errors: &mut Errors) {
    if item
        .notes
        .doc
        .as_ref()
        .is_none_or(|doc| matches!(doc, Doc::Text(it) if it.trim().is_empty()))
    {
        errors.at(
            &item.input.ident,
            "this tool has no description, so a model cannot tell when to use it; add a `///` doc \
             comment above it",
        );
    }
}

fn has_portable_names(item: &Item<'_>, errors: &mut Errors) {
    let fits = |name: &str, signs: &str| {
        (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let name = item.tool_name();
    if !fits(&name, "_-") || name.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        let rule = format!(
            "providers refuse the tool name `{name}`; use 1 to 64 ASCII letters, digits, `_` or \
             `-`, starting with a letter or `_`"
        );
        match &item.options.name {
            Some(written) => errors.at(written, rule),
            None => errors.at(&item.input.ident, format!(r#"{rule}: `#[tool(name = "...")]`"#)),
        }
    }
    for field in item.groups().into_iter().flat_map(|fields| fields.named()) {
        if !fits(&field.names[0], "_-.") {
            let message = format!(
                "providers refuse the argument name `{}`; use 1 to 64 ASCII letters, digits, `_`, \
                 `-` or `.`: `#[serde(rename = \"...\")]`",
                field.names[0]
            );
            errors.at(&field.member, message);
        }
    }
}

fn has_named_arguments(item: &Item<'_>, errors: &mut Errors) {
    let Body::Enum(variants) = &item.body else { return };
    for variant in variants {
        let fields = &variant.fields;
        let hidden_newtype = matches!(fields.style, Style::Newtype) && fields.sent().count() == 0;
        if matches!(fields.style, Style::Tuple) || hidden_newtype {
            let ident = variant.ident;
            errors.at(
                ident,
                format!("a tool's arguments need names: write `{ident} {{ name: Type }}`"),
            );
        }
        if variant.untagged && !matches!(item.serde.tag(), TagType::None) {
            errors.at(
                variant.ident,
                "a tool's variants are all tagged or all untagged; move `untagged` to the enum",
            );
        }
    }
}

fn names_differ(item: &Item<'_>, errors: &mut Errors) {
    let mut check = |owners: Vec<(&Ident, &Vec<String>)>| {
        let mut taken = HashMap::new();
        for (ident, names) in owners {
            for name in names {
                if let Some(first) = taken.insert(name, ident) {
                    let message = format!(
                        "`{first}` and `{ident}` are both called \"{name}\" in JSON; change a \
                         `rename` or an `alias`"
                    );
                    errors.at(ident, message);
                }
            }
        }
    };
    for fields in item.groups() {
        check(
            fields
                .named()
                .filter_map(|it| Some((it.original.ident.as_ref()?, &it.names)))
                .collect(),
        );
    }
    if let Body::Enum(variants) = &item.body {
        check(variants.iter().map(|variant| (variant.ident, &variant.names)).collect());
    }
}

fn serde_is_honoured(item: &Item<'_>, errors: &mut Errors) {
    let mut refuse = |attrs: &[syn::Attribute], words: &[&str], reason: &str| {
        if let Some(word) = serde_word(attrs, words) {
            errors.at(&word, format!("`{}` {reason}", word.to_token_stream()));
        }
    };
    let attrs = &item.input.attrs;
    refuse(
        attrs,
        &["remote", "field_identifier", "variant_identifier"],
        "has no meaning in a schema; remove it",
    );
    if item.role == Role::Tool {
        let reason =
            "cannot go on a tool, whose own fields are its arguments; move it to a field's type";
        refuse(attrs, &["from", "try_from", "transparent"], reason);
    }
    if item.fields().any(|field| field.source == Source::Flattened) {
        refuse(
            attrs,
            &["deny_unknown_fields"],
            "does not work beside `flatten` in serde; remove one of them",
        );
    }
    if let Data::Enum(data) = &item.input.data {
        for variant in &data.variants {
            let reason = "would accept names that the schema does not list; remove it";
            refuse(&variant.attrs, &["other"], reason);
            refuse(
                &variant.attrs,
                &["with", "deserialize_with"],
                "cannot go on a variant; move it to a field",
            );
        }
    }
    for fields in item.groups() {
        for field in fields.sent() {
            let attrs = &field.original.attrs;
            if field.source == Source::Flattened {
                refuse(
                    attrs,
                    &["with", "deserialize_with"],
                    "cannot go with `flatten`; remove one of them",
                );
            }
            if matches!(fields.style, Style::Tuple) {
                refuse(attrs, &["default"], "needs a field with a name; use `{ name: Type }`");
            }
        }
    }
}

fn has_known_shape(field: &Field<'_>, owner: &Ident, role: Role, errors: &mut Errors) -> bool {
    let ty = &field.original.ty;
    if let Some(function) = &field.decode_with {
        if field.source == Source::Model {
            let word = serde_word(&field.original.attrs, &["with", "deserialize_with"]);
            errors.at(
                word.as_ref().unwrap_or(&function.path),
                "the schema cannot see what this function accepts; name the type that the model \
                 should send, as in `#[schemars(with = \"String\")]`",
            );
        }
    } else if mentions(ty.to_token_stream(), owner) {
        let cure = match role {
            Role::Param => "derive `schemars::JsonSchema` on it instead of `Param`",
            Role::Tool => "move the recursive part to a type that derives `schemars::JsonSchema`",
        };
        errors.at(
            ty,
            format!("`{owner}` contains itself, so its schema cannot be a constant; {cure}"),
        );
    } else if role == Role::Tool && ty.to_token_stream().to_string().ends_with("ToolContext") {
        errors.at(ty, "a model cannot send the context; mark this field `#[tool(context)]`");
    } else {
        return true;
    }
    false
}

/// Whether `name` stands in `tokens` by itself, not as a part of a longer path.
pub(crate) fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let colon = |token: Option<&TokenTree>| matches!(token, Some(TokenTree::Punct(it)) if it.as_char() == ':');
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => {
            ident == name && !colon(tokens[..index].last()) && !colon(tokens.get(index + 1))
        }
        _ => false,
    })
}
