//! The body of `Derived::decode`, in which `__entry` holds the object being decoded.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr::{self, TagType};
use syn::spanned::Spanned;
use syn::{Index, Member, Type};

use crate::model::{Body, Fallback, Field, Fields, Item, Source, Variant, WrittenAs};

/// The `#[tool(state)]` fields. Variants share those of the same name.
pub(super) struct State<'i>(Vec<(&'i Member, &'i Type)>);

impl<'i> State<'i> {
    pub(super) fn of(item: &'i Item<'i>) -> Self {
        let mut pieces = Vec::new();
        for field in item.fields().filter(|field| field.source == Source::State) {
            if pieces.iter().all(|(member, _)| *member != &field.member) {
                pieces.push((&field.member, &field.original.ty));
            }
        }
        Self(pieces)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn ty(&self) -> TokenStream {
        let types = self.0.iter().map(|(_, ty)| ty);
        if self.0.len() == 1 { quote!(#(#types)*) } else { quote!((#(#types),*)) }
    }

    fn piece(&self, field: &Field<'_>) -> TokenStream {
        let position = self.0.iter().position(|(member, _)| *member == &field.member);
        let index = position.filter(|_| self.0.len() > 1).map(Index::from).into_iter();
        let ty = &field.original.ty;
        quote!(__tc::share::<#ty>(&(*__state) #(.#index)*))
    }
}

pub(super) fn body(item: &Item<'_>, state: &State<'_>) -> TokenStream {
    let decoder = Decoder { serde: &item.serde, state };
    match &item.body {
        Body::Struct(fields) => decoder.fields(quote!(Self), fields, None),
        Body::Enum(variants) => decoder.variants(variants),
    }
}

struct Decoder<'d> {
    serde: &'d attr::Container,
    state: &'d State<'d>,
}

impl Decoder<'_> {
    fn variants(&self, variants: &[Variant<'_>]) -> TokenStream {
        let names = table(variants.iter().map(|variant| &variant.names[..]));
        let tag = match self.serde.tag() {
            TagType::Internal { tag } => Some(tag),
            _ => None,
        };
        let arms = variants.iter().map(|Variant { ident, fields, .. }| {
            match (self.serde.tag(), fields.style) {
                (TagType::Adjacent { .. }, Style::Unit) => quote!(__tc::Ok(Self::#ident)),
                _ => self.fields(quote!(Self::#ident), fields, tag),
            }
        });
        let choose = match self.serde.tag() {
            TagType::None => {
                return quote!(__entry.first(__SHAPE, __cx, &[#(&|__entry| { #arms }),*]));
            }
            TagType::External => {
                let split =
                    split(variants.iter().map(|it| &it.names[..]).collect(), quote!(Refuse));
                quote!(#split let __index = __object.only()?; let __entry = __object.get(__index);)
            }
            TagType::Internal { tag } => {
                let split = split(vec![std::slice::from_ref(tag)], quote!(Ignore));
                quote!(#split let __index = __object.get(0).variant(#names)?;)
            }
            TagType::Adjacent { tag, content } => {
                let split = split([tag, content].map(std::slice::from_ref).into(), self.others());
                quote!(#split let __index = __object.get(0).variant(#names)?; let __entry = __object.get(1);)
            }
        };
        let index = 0..variants.len();
        quote!(#choose match __index { #(#index => { #arms })* _ => ::core::unreachable!() })
    }

    fn others(&self) -> TokenStream {
        if self.serde.deny_unknown_fields() { quote!(Refuse) } else { quote!(Ignore) }
    }

    /// Builds `path` from the object in `__entry`, passing over its `tag`.
    fn fields(&self, path: TokenStream, fields: &Fields<'_>, tag: Option<&String>) -> TokenStream {
        let tag = tag.map(std::slice::from_ref);
        if let (Style::Newtype, [field]) = (fields.style, &fields.list[..]) {
            let value = read(
                field,
                if tag.is_some() { quote!(__object.others()) } else { quote!(__entry) },
            );
            let split = tag.map(|tag| split(vec![tag], quote!(Keep)));
            return quote!(#split __tc::Ok(#path(#value)));
        }
        let flattened: Vec<_> =
            fields.list.iter().filter(|it| it.source == Source::Flattened).collect();
        let others = if flattened.is_empty() { self.others() } else { quote!(Keep) };
        let split = split(fields.named().map(|it| &it.names[..]).chain(tag).collect(), others);
        let flattened = (!flattened.is_empty()).then(|| read_flattened(&flattened));
        let default = match self.serde.default() {
            attr::Default::None => None,
            attr::Default::Default => {
                Some(quote!(let __default = <Self as ::core::default::Default>::default();))
            }
            attr::Default::Path(function) => Some(quote!(let __default: Self = #function();)),
        };
        let mut index = 0_usize;
        let values = fields.list.iter().map(|field| {
            let Field { member, original, .. } = field;
            let value = match field.source {
                Source::Model => {
                    let entry = quote!(__object.get(#index));
                    index += 1;
                    let value = read(field, entry.clone());
                    match fallback(field) {
                        Some(fallback) => {
                            quote!(if #entry.is_given() { #value } else { #fallback })
                        }
                        None => value,
                    }
                }
                Source::Flattened => quote!(__flattened.#member),
                Source::Skipped => fallback(field).to_token_stream(),
                Source::State => self.state.piece(field),
                Source::Context => {
                    let ty = &original.ty;
                    quote!(__tc::context::<#ty>(__cx))
                }
            };
            quote!(#member: #value)
        });
        quote!(#split #flattened #default __tc::Ok(#path { #(#values),* }))
    }
}

/// As `?`, but with no traits for the compiler to resolve, which tells in a crate of many tools.
fn tried(result: TokenStream) -> TokenStream {
    quote!(match #result { __tc::Ok(__it) => __it, __tc::Err(__it) => return __tc::Err(__it) })
}

fn table<'n>(names: impl Iterator<Item = &'n [String]>) -> TokenStream {
    let rows = names.map(|names| quote!(&[#(#names),*]));
    quote!(&[#(#rows),*])
}

fn split(names: Vec<&[String]>, others: TokenStream) -> TokenStream {
    let (count, names) = (names.len(), table(names.into_iter()));
    let object = tried(quote!(__tc::Entries::<#count>::of(__entry, #names, __tc::Others::#others)));
    quote!(let __object = #object;)
}

fn read(field: &Field<'_>, entry: TokenStream) -> TokenStream {
    let ty = &field.original.ty;
    match (&field.decode_with, &field.notes.written_as) {
        (Some(function), _) => {
            let json = quote!(__json);
            let call = quote_spanned!(function.span()=> #function(#json));
            quote!({
                struct __With(#ty);
                impl<'de> __tc::serde::Deserialize<'de> for __With {
                    fn deserialize<__D: __tc::serde::Deserializer<'de>>(
                        #json: __D,
                    ) -> ::core::result::Result<Self, __D::Error> {
                        __tc::Ok(Self(#call?))
                    }
                }
                #entry.read_given::<__With, __LISTEN>()?.0
            })
        }
        // The shape is another type's, so nothing else asks that this one can be decoded.
        (None, Some(WrittenAs::Type(_) | WrittenAs::Function(_))) => {
            quote!(#entry.read::<#ty, __LISTEN>()?)
        }
        (None, _) => tried(quote!(__tc::Probe::<#ty>::read::<__LISTEN>(#entry))),
    }
}

fn fallback(field: &Field<'_>) -> Option<TokenStream> {
    let (ty, member) = (&field.original.ty, &field.member);
    Some(match field.default.as_ref()? {
        Fallback::Trait => quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default()),
        Fallback::Function(function) => quote!(__tc::default_from::<#ty>(#function)),
        Fallback::Container => quote!(__default.#member),
    })
}

/// Serde itself shares out what is left among the flattened fields.
fn read_flattened(fields: &[&Field<'_>]) -> TokenStream {
    let members = fields.iter().map(|field| &field.member);
    let types = fields.iter().map(|field| &field.original.ty);
    let parameters: Vec<_> = (0..fields.len()).map(|index| format_ident!("T{index}")).collect();
    quote! {
        #[derive(__tc::serde::Deserialize)]
        #[serde(crate = "__tc::serde")]
        struct __Flattened<#(#parameters),*> { #(#[serde(flatten)] #members: #parameters),* }
        let __flattened = __tc::Probe::<__Flattened<#(#types),*>>::read::<__LISTEN>(__object.others())?;
    }
}
