//! Writes the code. Inside it, `__tc` is the runtime's `__private` module.

mod decode;
mod notes;
mod shape;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DeriveInput, Fields, Generics, Path, parse_quote};

use crate::model::{Doc, Item, Role};
use crate::{check, runtime};

pub(crate) fn runtime_path(chosen: Option<&Path>) -> TokenStream {
    chosen.map_or_else(runtime::path, Path::to_token_stream)
}

/// `code` in a scope of its own.
pub(crate) fn scoped(runtime: &TokenStream, code: TokenStream) -> TokenStream {
    quote! {
        #[allow(
            deprecated, long_running_const_eval, unused_imports, unused_qualifications,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction,
        )]
        const _: () = {
            use #runtime::__private::{self as __tc, Fallback as _};
            #code
        };
    }
}

pub(crate) fn tool(item: &Item<'_>) -> TokenStream {
    let DeriveInput { ident, vis, .. } = item.input;
    let runtime = runtime_path(item.options.runtime.as_ref());
    let name = item.tool_name();
    let description = match &item.notes.doc {
        Some(Doc::Text(text)) => text.to_token_stream(),
        Some(Doc::Computed(text)) => text.clone(),
        None => quote!(""),
    };
    let read_only = item.options.read_only.then(|| quote!(.read_only()));
    let policy = &item.options.policy;
    let (shape, assertions) = shape::of(item);
    let state = decode::State::of(item);
    let (state_type, decode) = (state.ty(), decode::body(item, &state));
    let header = quote_spanned!(ident.span()=> impl __tc::Derived<#state_type> for #ident);

    let verdict = quote_spanned! {ident.span()=>
        if let __tc::Some(__words) = __SURVEY.mistake() {
            ::core::panic!("{}", __tc::text(&__words).trim_ascii_end())
        }
    };

    let (handle, unit) = if has_own_value(item.input) {
        (None, Some(quote!(__tc::unit_tool!(#ident: #ident, ::std::boxed::Box<#ident>);)))
    } else if state.is_empty() {
        (Some(quote!(#runtime::DerivedTool<#ident> = #runtime::DerivedTool::STATELESS)), None)
    } else {
        (
            Some(quote!(#runtime::MissingState<#ident, #state_type> = #runtime::MissingState::NEW)),
            None,
        )
    };
    let handle = handle.map(|value| bare_name(item.input, value));
    let code = scoped(
        &runtime,
        quote! {
            #(const _: () = #assertions;)*
            const __SHAPE: &__tc::Shape = #shape;
            const __SURVEY: __tc::Survey = __tc::Survey::of(__SHAPE);
            const _: () = #verdict;

            #[allow(dead_code)]
            impl #ident {
                /// The JSON Schema of this tool's arguments, made by the compiler.
                #vis const SCHEMA: &'static ::core::primitive::str =
                    __tc::text(&__tc::render::<{ __SURVEY.len }>(__SHAPE));
            }

            #[automatically_derived]
            #header {
                const SPEC: &'static __tc::Spec = &__tc::Spec {
                    name: #name,
                    description: #description,
                    policy: __tc::ToolPolicy::new() #read_only #(#policy)*,
                    schema: Self::SCHEMA,
                    shape: __SHAPE,
                    survey: __SURVEY,
                    output_shape: __tc::Probe::<Self>::OUTPUT_SHAPE,
                    output_schema: __tc::Probe::<Self>::OUTPUT_SCHEMA,
                };

                #[inline]
                fn decode<const __LISTEN: ::core::primitive::bool>(
                    __entry: __tc::Entry<'_>,
                    __state: &#state_type,
                    __cx: &__tc::ToolContext,
                ) -> ::core::result::Result<Self, __tc::ArgumentError> {
                    #decode
                }
            }

            #unit
        },
    );
    quote!(#handle #code)
}

pub(crate) fn param(item: &Item<'_>) -> TokenStream {
    let (shape, assertions) = shape::of(item);
    let mut generics = item.input.generics.clone();
    // Apart, each assertion is reported; but only an associated constant can name type parameters.
    let (apart, within) = if generics.params.is_empty() {
        (assertions, Vec::new())
    } else {
        (Vec::new(), assertions)
    };
    for parameter in generics.type_params_mut() {
        let name = &parameter.ident;
        let sent = item.groups().into_iter().flat_map(|fields| fields.sent());
        let mut types = sent.map(|field| field.original.ty.to_token_stream());
        if types.any(|ty| check::mentions(ty, name)) {
            parameter.bounds.push(parse_quote!(__tc::Param));
        }
    }
    let implementation = param_impl(item.input, &generics, quote!({ #(#within;)* #shape }));
    let runtime = runtime_path(item.options.runtime.as_ref());
    scoped(&runtime, quote!(#(const _: () = #apart;)* #implementation))
}

/// Enough of an expansion that uses of a refused type still compile.
pub(crate) fn stand_in(input: &DeriveInput, role: Role) -> TokenStream {
    let runtime = runtime::path();
    match role {
        Role::Param => {
            scoped(&runtime, param_impl(input, &input.generics, quote!(&__tc::Shape::Any)))
        }
        Role::Tool if has_own_value(input) => TokenStream::new(),
        Role::Tool => {
            bare_name(input, quote!(#runtime::__private::Broken = #runtime::__private::Broken))
        }
    }
}

fn param_impl(input: &DeriveInput, generics: &Generics, shape: TokenStream) -> TokenStream {
    let ident = &input.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // A constant in a type cannot depend on generics.
    let json_schema = if generics.params.is_empty() {
        quote!({ __tc::Probe::<#ident>::JSON_SCHEMA })
    } else {
        quote!(false)
    };
    quote! {
        #[automatically_derived]
        impl #parameters __tc::Param for #ident #arguments #bounds {
            const SHAPE: &'static __tc::Shape = #shape;
        }

        #[automatically_derived]
        impl #parameters __tc::Derives for #ident #arguments #bounds {
            type JsonSchema = __tc::Has<#json_schema>;
        }
    }
}

/// Whether the type's name is already taken among values, as that of a unit or tuple struct is.
fn has_own_value(input: &DeriveInput) -> bool {
    matches!(&input.data, Data::Struct(data) if !matches!(data.fields, Fields::Named(_)))
}

/// The constant that lets `.tool(Name)` compile, and that `use` imports along with the type.
fn bare_name(DeriveInput { ident, vis, .. }: &DeriveInput, value: TokenStream) -> TokenStream {
    quote! {
        #[doc(hidden)]
        #[allow(dead_code, deprecated, non_upper_case_globals, private_interfaces)]
        #vis const #ident: #value;
    }
}
