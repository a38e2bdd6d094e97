//! A type's `Shape`, by serde's rules.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr::TagType;
use syn::Type;
use syn::spanned::Spanned;

use super::notes;
use crate::json;
use crate::model::{
    Body, Doc, Fallback, Field, Fields, Item, Notes, Role, Source, Variant, WrittenAs,
};

/// The shape, and the assertions that only the compiler can check.
pub(super) fn of(item: &Item<'_>) -> (TokenStream, Vec<TokenStream>) {
    let mut builder = Builder { item, assertions: Vec::new() };
    (builder.item(), builder.assertions)
}

struct Builder<'i> {
    item: &'i Item<'i>,
    assertions: Vec<TokenStream>,
}

impl Builder<'_> {
    fn item(&mut self) -> TokenStream {
        let Item { serde, body, notes, input, .. } = self.item;
        if self.item.role == Role::Tool {
            return match body {
                Body::Struct(fields) => self.object(None, fields),
                Body::Enum(variants) => self.tool_enum(variants),
            };
        }
        let converted = serde.type_from().or(serde.type_try_from());
        let mut shape = match (&notes.written_as, converted, body) {
            (Some(written), ..) => written_as(written),
            (_, Some(ty), _) => probe(ty, quote!(described)),
            (.., Body::Struct(fields)) => {
                match fields.list.iter().find(|field| field.transparent) {
                    Some(field) => self.noted_value(field),
                    None => self.content(fields),
                }
            }
            (.., Body::Enum(variants)) => self.param_enum(variants),
        };
        let (ident, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
        if input.generics.params.is_empty() {
            let own = quote!(<#ident #arguments as __tc::Param>::SHAPE);
            notes::assertions(notes, &own, &mut self.assertions);
        }
        let tagged_struct =
            matches!((body, serde.tag()), (Body::Struct(_), TagType::Internal { .. }));
        if self.item.input_only || tagged_struct {
            shape = quote!(&__tc::Shape::InputOnly(#shape));
        }
        noted(shape, notes)
    }

    /// A struct's or a variant's fields, as serde writes them with no tag.
    fn content(&mut self, fields: &Fields<'_>) -> TokenStream {
        let sent: Vec<_> = fields.sent().collect();
        match (fields.style, &sent[..]) {
            (Style::Struct, _) => self.object(None, fields),
            (Style::Unit, _) if self.item.role == Role::Tool => self.object(None, fields),
            (Style::Unit, _) | (Style::Newtype, []) => quote!(&__tc::Shape::Null),
            (Style::Newtype, [field]) => {
                let inner = self.noted_value(field);
                quote!(&__tc::Shape::Newtype(#inner))
            }
            _ => {
                let items = sent.iter().map(|field| self.noted_value(field));
                quote!(&__tc::Shape::Tuple(&[#(#items),*]))
            }
        }
    }

    /// The fields as an object's properties, after the tag if there is one.
    fn object(&mut self, tag: Option<TokenStream>, fields: &Fields<'_>) -> TokenStream {
        let properties = fields.sent().map(|field| self.property(field, fields.style));
        let properties = tag.into_iter().chain(properties).collect();
        object(properties, self.item.serde.deny_unknown_fields(), false)
    }

    fn property(&mut self, field: &Field<'_>, style: Style) -> TokenStream {
        let shape = self.value(field);
        let presence = match style {
            Style::Newtype => quote!(Body),
            _ if field.source == Source::Flattened => quote!(Flattened),
            _ => return property(&field.names, shape, &field.notes, presence_of(field)),
        };
        if let Some(known) = known(field) {
            let message = match style {
                Style::Newtype => {
                    "this variant must hold a struct or a map; or give the field a name: `{ name: Type }`"
                }
                _ => "only a struct, a map or a tagged enum can be flattened; remove `flatten`",
            };
            let holds = quote!(#known.has_properties());
            let ty = &field.original.ty;
            self.assertions.push(notes::assertion(ty, holds, message));
            let message = "serde would turn any mistake in these fields into `None`; remove the \
                           `Option`, and make the fields optional instead";
            let holds = quote!(!(#known.is_optional() || __tc::Probe::<#ty>::OPTION));
            self.assertions.push(notes::assertion(ty, holds, message));
        }
        property(&[], shape, &Notes::default(), presence)
    }

    fn value(&mut self, field: &Field<'_>) -> TokenStream {
        if let Some(known) = known(field) {
            notes::assertions(&field.notes, &known, &mut self.assertions);
        }
        match (&field.notes.written_as, self.item.role) {
            (Some(written), _) => written_as(written),
            (None, Role::Tool) => probe(&field.original.ty, quote!(argument)),
            (None, Role::Param) => probe(&field.original.ty, quote!(described)),
        }
    }

    fn noted_value(&mut self, field: &Field<'_>) -> TokenStream {
        noted(self.value(field), &field.notes)
    }

    /// A tool's root must be an object, so each externally tagged variant becomes a property.
    fn tool_enum(&mut self, variants: &[Variant<'_>]) -> TokenStream {
        if !matches!(self.item.serde.tag(), TagType::External) {
            return union(
                variants.iter().map(|variant| self.branch(variant)).collect(),
                variants,
                self.item.serde.tag(),
            );
        }
        let properties = variants.iter().map(|variant| {
            property(
                &variant.names,
                self.content(&variant.fields),
                &variant.notes,
                quote!(Optional),
            )
        });
        object(properties.collect(), true, true)
    }

    fn param_enum(&mut self, variants: &[Variant<'_>]) -> TokenStream {
        let external = matches!(self.item.serde.tag(), TagType::External);
        let (plain, others): (Vec<_>, Vec<_>) = variants.iter().partition(|variant| {
            external && !variant.untagged && matches!(variant.fields.style, Style::Unit)
        });
        let plain = (!plain.is_empty()).then(|| names(&plain, true));
        match plain {
            Some(names) if others.is_empty() => names,
            _ => union(
                plain.into_iter().chain(others.iter().map(|it| self.branch(it))).collect(),
                variants,
                self.item.serde.tag(),
            ),
        }
    }

    fn branch(&mut self, variant: &Variant<'_>) -> TokenStream {
        let (fields, none) = (&variant.fields, Notes::default());
        let tag = |name: &String| {
            property(std::slice::from_ref(name), names(&[variant], false), &none, quote!(Required))
        };
        let shape = match if variant.untagged { &TagType::None } else { self.item.serde.tag() } {
            TagType::None if self.item.role == Role::Tool => self.object(None, fields),
            TagType::None => self.content(fields),
            TagType::External => {
                let only = property(&variant.names, self.content(fields), &none, quote!(Required));
                object(vec![only], true, false)
            }
            TagType::Internal { tag: name } => self.object(Some(tag(name)), fields),
            TagType::Adjacent { tag: name, content } => {
                let content = std::slice::from_ref(content);
                let content = match (fields.style, fields.sent().next()) {
                    (Style::Unit, _) | (Style::Newtype, None) => {
                        property(content, quote!(&__tc::Shape::Null), &none, quote!(Optional))
                    }
                    (Style::Newtype, Some(field)) => {
                        property(content, self.value(field), &field.notes, presence_of(field))
                    }
                    _ => property(content, self.content(fields), &none, quote!(Required)),
                };
                object(vec![tag(name), content], self.item.serde.deny_unknown_fields(), false)
            }
        };
        noted(shape, &variant.notes)
    }
}

/// Serde lets an `Option` be left out, unless a function decodes it.
fn presence_of(field: &Field<'_>) -> TokenStream {
    let ty = &field.original.ty;
    match (&field.default, &field.decode_with, &field.notes.written_as) {
        (Some(Fallback::Trait), None, _) => quote!(Optional),
        (Some(_), ..) => quote!(Defaulted),
        (None, Some(_), _) => quote!(Required),
        (None, None, Some(_)) => quote!(optional_if(__tc::Probe::<#ty>::OPTION)),
        (None, None, None) => quote!(ByType),
    }
}

fn probe(ty: &Type, function: TokenStream) -> TokenStream {
    quote_spanned! {ty.span()=>
        __tc::#function::<#ty, _>(&__tc::Probe::<#ty>::SOURCE, __tc::Probe::<#ty>::OPTION)
    }
}

/// The field's shape for assertions, in a form that compiles whatever the type.
fn known(field: &Field<'_>) -> Option<TokenStream> {
    let ty = match &field.notes.written_as {
        None => &field.original.ty,
        Some(WrittenAs::Type(ty)) => ty,
        Some(_) => return None,
    };
    Some(quote!(__tc::Probe::<#ty>::KNOWN))
}

fn written_as(written: &WrittenAs) -> TokenStream {
    match written {
        WrittenAs::Type(ty) => {
            let shape = probe(ty, quote!(described));
            quote!(&__tc::Shape::Unchecked(#shape))
        }
        WrittenAs::Function(function) => quote!(&__tc::Shape::Foreign(#function)),
        WrittenAs::Unknown => quote!(&__tc::Shape::Any),
    }
}

fn noted(shape: TokenStream, notes: &Notes) -> TokenStream {
    match notes::constant(notes) {
        Some(notes) => quote!(&__tc::Shape::Noted(#shape, #notes)),
        None => shape,
    }
}

fn property(
    names: &[String],
    shape: TokenStream,
    notes: &Notes,
    presence: TokenStream,
) -> TokenStream {
    let name = json::strings(names.first());
    let aliases = match json::strings(names.iter().skip(1)) {
        list if list.is_empty() => quote!(__tc::None),
        list => quote!(__tc::Some(#list)),
    };
    let notes = notes::constant(notes).unwrap_or_else(|| quote!(&__tc::Notes::NONE));
    quote! {
        __tc::Field { name: #name, aliases: #aliases, shape: #shape, notes: #notes, presence: __tc::Presence::#presence }
    }
}

fn object(properties: Vec<TokenStream>, closed: bool, one_of: bool) -> TokenStream {
    quote!(&__tc::Shape::Object(__tc::Object { fields: &[#(#properties),*], closed: #closed, one_of: #one_of }))
}

fn union(branches: Vec<TokenStream>, variants: &[Variant<'_>], tag: &TagType) -> TokenStream {
    let untagged = variants.iter().filter(|it| it.untagged || matches!(tag, TagType::None)).count();
    quote!(&__tc::Shape::Union(&[#(#branches),*], #untagged))
}

/// The variants' names as one string enum. A schema has no place for a description of each value
/// that every provider reads, so they are listed in the enum's own.
fn names(variants: &[&Variant<'_>], described: bool) -> TokenStream {
    let list = json::strings(variants.iter().map(|variant| &variant.names[0]));
    let aliases = json::strings(variants.iter().flat_map(|variant| &variant.names[1..]));
    let lines = variants.iter().filter_map(|variant| match &variant.notes.doc {
        Some(Doc::Text(doc)) if described => Some(format!("- {}: {doc}", variant.names[0])),
        _ => None,
    });
    let legend = json::escape(&lines.collect::<Vec<_>>().join("\n"));
    quote!(&__tc::Shape::Names { list: #list, aliases: #aliases, legend: #legend })
}
