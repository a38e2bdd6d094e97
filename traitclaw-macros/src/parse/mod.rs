//! Reads a type into the model. Serde's attributes are read by serde's own parser.

mod attribute;
mod docs;
mod notes;
mod options;

use serde_derive_internals::{Ctxt, Derive, ast, attr};
use syn::ext::IdentExt;
use syn::{Attribute, DeriveInput};

use crate::errors::{Errors, nearest};
use crate::model::{Body, Fallback, Field, Fields, Item, Options, Role, Source, Variant};

const SERDE_WORDS: &[&str] = &[
    "alias",
    "content",
    "default",
    "deny_unknown_fields",
    "deserialize_with",
    "flatten",
    "from",
    "rename",
    "rename_all",
    "rename_all_fields",
    "skip",
    "skip_deserializing",
    "skip_serializing",
    "skip_serializing_if",
    "tag",
    "transparent",
    "try_from",
    "untagged",
    "with",
];

impl<'a> Item<'a> {
    /// `None` if nothing can be made of the type.
    pub(crate) fn parse(input: &'a DeriveInput, role: Role, errors: &mut Errors) -> Option<Self> {
        let (options, notes) = options::of_type(&input.attrs, role, errors);
        if !crate::check::has_usable_form(input, role, errors) {
            return None;
        }
        let ast::Container { attrs: serde, data, .. } = read_serde(input, errors)?;
        let input_only =
            serde.type_into().is_some() || serde.type_from().or(serde.type_try_from()).is_some();
        let mut reader = Reader { role, errors, serde: &serde, input_only };
        let body = match data {
            ast::Data::Struct(style, fields) => Body::Struct(reader.fields(style, fields)),
            ast::Data::Enum(variants) => {
                Body::Enum(variants.into_iter().filter_map(|it| reader.variant(it)).collect())
            }
        };
        Some(Self { input, role, options, notes, input_only: reader.input_only, serde, body })
    }
}

fn read_serde<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Option<ast::Container<'a>> {
    let cx = Ctxt::new();
    let private = quote::format_ident!("__private");
    let container = ast::Container::from_ast(&cx, input, Derive::Deserialize, &private);
    for error in cx.check().err().into_iter().flatten() {
        let message = error.to_string();
        let word = message.strip_prefix("unknown serde ").and_then(|rest| rest.split('`').nth(1));
        errors.push(
            match word.and_then(|word| nearest(word, SERDE_WORDS).filter(|it| *it != word)) {
                Some(meant) => {
                    syn::Error::new(error.span(), format!("{message}; did you mean `{meant}`?"))
                }
                None => error,
            },
        );
    }
    container
}

/// A tool's options. Mistakes in them are left for the derive to report.
pub(crate) fn peek_options(attrs: &[Attribute]) -> Options {
    options::of_type(attrs, Role::Tool, &mut Errors::default()).0
}

/// The word inside a `#[serde(..)]`, for an error to point at.
pub(crate) fn serde_word(attrs: &[Attribute], words: &[&str]) -> Option<syn::Path> {
    let all = attribute::list(attrs, &["serde"], &mut Errors::default());
    all.iter().find(|it| words.contains(&it.word.as_str())).map(|it| it.meta.path().clone())
}

struct Reader<'r> {
    role: Role,
    errors: &'r mut Errors,
    serde: &'r attr::Container,
    input_only: bool,
}

impl Reader<'_> {
    fn variant<'a>(&mut self, variant: ast::Variant<'a>) -> Option<Variant<'a>> {
        let ast::Variant { attrs: serde, original, style, fields, .. } = variant;
        let name = serde.name();
        self.input_only |= name.serialize_name() != name.deserialize_name()
            || serde.skip_deserializing() && !serde.skip_serializing()
            || serde.serialize_with().is_some();
        let notes = options::of_variant(&original.attrs, self.errors);
        (!serde.skip_deserializing()).then(|| Variant {
            ident: &original.ident,
            names: names(name.deserialize_name(), serde.aliases()),
            notes,
            untagged: serde.untagged(),
            fields: self.fields(style, fields),
        })
    }

    fn fields<'a>(&mut self, style: ast::Style, fields: Vec<ast::Field<'a>>) -> Fields<'a> {
        Fields { style, list: fields.into_iter().map(|field| self.field(field)).collect() }
    }

    fn field<'a>(&mut self, field: ast::Field<'a>) -> Field<'a> {
        let ast::Field { attrs: serde, original, member, .. } = field;
        let (supplied, notes) = options::of_field(&original.attrs, self.role, self.errors);
        let default = match serde.default() {
            attr::Default::Default => Some(Fallback::Trait),
            attr::Default::Path(path) => Some(Fallback::Function(path.clone())),
            attr::Default::None => (!self.serde.default().is_none()).then_some(Fallback::Container),
        };
        let source = supplied.unwrap_or(match (serde.skip_deserializing(), serde.flatten()) {
            (true, _) => Source::Skipped,
            (_, true) => Source::Flattened,
            _ => Source::Model,
        });
        let name = serde.name();
        let drops_only_none = serde.skip_serializing_if().is_none_or(|test| {
            test.path.segments.last().is_some_and(|last| last.ident.unraw() == "is_none")
        });
        self.input_only |= name.serialize_name() != name.deserialize_name()
            || serde.skip_serializing() != serde.skip_deserializing()
            || !drops_only_none && default.is_none()
            || serde.serialize_with().or(serde.deserialize_with()).is_some();
        Field {
            original,
            member,
            names: names(name.deserialize_name(), serde.aliases()),
            source,
            notes,
            default,
            decode_with: serde.deserialize_with().cloned(),
            transparent: serde.transparent(),
        }
    }
}

fn names<'n, N: ToString + PartialEq>(
    name: &'n N,
    all: impl IntoIterator<Item = &'n N>,
) -> Vec<String> {
    let aliases = all.into_iter().filter(|alias| *alias != name);
    [name].into_iter().chain(aliases).map(N::to_string).collect()
}
