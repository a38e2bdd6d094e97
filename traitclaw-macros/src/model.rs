//! What the macros understood of their input.

use proc_macro2::TokenStream;
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr;
use syn::ext::IdentExt;
use syn::{DeriveInput, Expr, ExprPath, Ident, LitStr, Member, Meta, Path, Type};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Tool,
    Param,
}

pub(crate) struct Item<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) role: Role,
    pub(crate) options: Options,
    pub(crate) notes: Notes,
    pub(crate) serde: attr::Container,
    pub(crate) body: Body<'a>,
    /// Whether it serializes to something other than what it decodes from.
    pub(crate) input_only: bool,
}

pub(crate) enum Body<'a> {
    Struct(Fields<'a>),
    Enum(Vec<Variant<'a>>),
}

impl<'a> Item<'a> {
    /// The name that the model calls the tool by.
    pub(crate) fn tool_name(&self) -> String {
        if let Some(name) = &self.options.name {
            return name.value();
        }
        let letters: Vec<char> = self.input.ident.unraw().to_string().chars().collect();
        let mut name = String::new();
        for (index, letter) in letters.iter().enumerate() {
            let ends_acronym = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
            let starts_word =
                |before: &char| *before != '_' && (!before.is_uppercase() || ends_acronym);
            if letter.is_uppercase() && letters[..index].last().is_some_and(starts_word) {
                name.push('_');
            }
            name.extend(letter.to_lowercase());
        }
        name
    }

    /// The struct's fields, or those of each variant.
    pub(crate) fn groups(&self) -> Vec<&Fields<'a>> {
        match &self.body {
            Body::Struct(fields) => vec![fields],
            Body::Enum(variants) => variants.iter().map(|variant| &variant.fields).collect(),
        }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.groups().into_iter().flat_map(|fields| &fields.list)
    }
}

/// The `#[tool(..)]` options of a type.
#[derive(Default)]
pub(crate) struct Options {
    pub(crate) name: Option<LitStr>,
    pub(crate) runtime: Option<Path>,
    pub(crate) read_only: bool,
    /// Calls on a `ToolPolicy`.
    pub(crate) policy: Vec<TokenStream>,
}

pub(crate) struct Variant<'a> {
    pub(crate) ident: &'a Ident,
    /// Its name on the wire, then its aliases.
    pub(crate) names: Vec<String>,
    pub(crate) notes: Notes,
    pub(crate) untagged: bool,
    pub(crate) fields: Fields<'a>,
}

pub(crate) struct Fields<'a> {
    pub(crate) style: Style,
    pub(crate) list: Vec<Field<'a>>,
}

impl<'a> Fields<'a> {
    /// Those that the model sends.
    pub(crate) fn sent(&self) -> impl Iterator<Item = &Field<'a>> {
        self.list.iter().filter(|field| matches!(field.source, Source::Model | Source::Flattened))
    }

    /// Those that the model sends under their own names.
    pub(crate) fn named(&self) -> impl Iterator<Item = &Field<'a>> {
        self.list.iter().filter(|field| field.source == Source::Model)
    }
}

pub(crate) struct Field<'a> {
    pub(crate) original: &'a syn::Field,
    pub(crate) member: Member,
    /// Its name on the wire, then its aliases.
    pub(crate) names: Vec<String>,
    pub(crate) source: Source,
    pub(crate) notes: Notes,
    pub(crate) default: Option<Fallback>,
    pub(crate) decode_with: Option<ExprPath>,
    pub(crate) transparent: bool,
}

/// Where a field's value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Model,
    Flattened,
    Skipped,
    State,
    Context,
}

/// Where a value that was left out comes from.
pub(crate) enum Fallback {
    Trait,
    Function(ExprPath),
    Container,
}

/// What doc comments and schemars' attributes say.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) doc: Option<Doc>,
    pub(crate) range: Option<Bounds>,
    pub(crate) length: Option<Bounds>,
    pub(crate) pattern: Option<LitStr>,
    pub(crate) format: Option<&'static str>,
    /// As JSON.
    pub(crate) examples: Vec<String>,
    pub(crate) items: Option<(Meta, Box<Notes>)>,
    pub(crate) written_as: Option<WrittenAs>,
}

pub(crate) enum Doc {
    Text(String),
    /// A constant, or a macro such as `include_str!`.
    Computed(TokenStream),
}

pub(crate) struct Bounds {
    pub(crate) written: Meta,
    pub(crate) min: Option<Expr>,
    pub(crate) max: Option<Expr>,
}

/// What gives the schema, in place of the type itself.
pub(crate) enum WrittenAs {
    Type(Box<Type>),
    Function(Path),
    /// Nothing: an error has been reported.
    Unknown,
}
