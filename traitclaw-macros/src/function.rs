//! `#[tool_fn]`: writes the struct that the user would have, and has it call the function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::attr::RenameRule;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Ident, ItemFn, Pat, PatType, ReturnType, Type, parse_quote};

use crate::errors::Errors;
use crate::expand::{runtime_path, scoped};

pub(crate) fn expand(options: TokenStream, mut function: ItemFn) -> TokenStream {
    let mut errors = Errors::default();
    let mut usable = has_usable_signature(&function, &mut errors);
    let (mut fields, mut arguments) = (Vec::new(), Vec::new());
    for input in &mut function.sig.inputs {
        match parameter(input, &mut errors) {
            Some((field, argument)) => {
                fields.push(field);
                arguments.push(argument);
            }
            None => usable = false,
        }
    }
    let mut attrs = take_ours(&mut function.attrs, &["tool", "serde", "schemars"]);
    attrs.extend(function.attrs.iter().filter(|attr| attr.path().is_ident("doc")).cloned());
    attrs.push(parse_quote!(#[tool(#options)]));
    let chosen = crate::parse::peek_options(&attrs);
    if chosen.name.is_none() {
        let name =
            syn::LitStr::new(&function.sig.ident.unraw().to_string(), function.sig.ident.span());
        attrs.push(parse_quote!(#[tool(name = #name)]));
    }

    let runtime = runtime_path(chosen.runtime.as_ref());
    let (vis, name) = (&function.vis, &function.sig.ident);
    let pascal = RenameRule::PascalCase.apply_to_field(&name.unraw().to_string());
    let tool = syn::parse_str::<Ident>(&pascal)
        .map_or_else(|_| name.clone(), |_| Ident::new(&pascal, name.span()));
    if !usable {
        // Inside an `impl`, where a method stands, a constant is the only other item allowed.
        return errors.before(quote! {
            #function
            #[allow(dead_code, non_upper_case_globals)]
            #vis const #tool: #runtime::__private::Broken = #runtime::__private::Broken;
        });
    }

    let returned = match &function.sig.output {
        ReturnType::Type(_, ty) => ty.to_token_stream(),
        ReturnType::Default => quote!(()),
    };
    let is_result = quote!({ __tc::Probe::<#returned>::RESULT });
    let call = match function.sig.asyncness {
        Some(_) => {
            quote!(call_async::<#returned, #is_result>(async move { #name(#(#arguments),*).await }))
        }
        None => quote!(call_blocking::<#returned, #is_result>(move || #name(#(#arguments),*))),
    };
    let output =
        quote_spanned!(returned.span()=> <#returned as __tc::Unwrapped<#is_result>>::Output);
    let runs = scoped(
        &runtime,
        quote! {
            impl __tc::Runs for #tool {
                type Output = #output;

                fn into_call(self) -> ::std::boxed::Box<dyn __tc::PreparedCall> {
                    __tc::#call
                }
            }
        },
    );
    errors.before(quote! {
        #function
        #[derive(#runtime::Tool)]
        #(#attrs)*
        #vis struct #tool { #(#fields),* }
        #runs
    })
}

fn has_usable_signature(function: &ItemFn, errors: &mut Errors) -> bool {
    let signature = &function.sig;
    let generic = !signature.generics.params.is_empty();
    if generic {
        let message =
            "a tool has one schema, so its function cannot be generic; name concrete types";
        errors.at(&signature.generics, message);
    }
    let unnamed =
        matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::ImplTrait(_)));
    if let (true, ReturnType::Type(_, ty)) = (unnamed, &signature.output) {
        errors.at(ty, "name the type that the tool returns; for a future, write `async fn`");
    }
    !generic && !unnamed
}

/// The struct's field for a parameter, and the argument that passes it on.
fn parameter(input: &mut FnArg, errors: &mut Errors) -> Option<(TokenStream, TokenStream)> {
    let FnArg::Typed(PatType { attrs, pat, ty, .. }) = input else {
        errors.at(input, "a tool's function has no `self`; make it a free function, and pass the value as a `#[tool(state)]` parameter");
        return None;
    };
    let mut ours = take_ours(attrs, &["doc", "tool", "serde", "schemars"]);
    let Pat::Ident(syn::PatIdent { ident, .. }) = &**pat else {
        errors.at(pat, "the model needs a name for this argument; write `name: Type`");
        return None;
    };
    let (owned, borrow) = match &**ty {
        Type::Reference(reference) if reference.mutability.is_none() => {
            (owned(&reference.elem), quote!(&))
        }
        Type::Reference(_) | Type::ImplTrait(_) => {
            errors.at(ty, "a tool's argument has a plain type, such as `String`, or a shared reference, such as `&str`");
            return None;
        }
        ty => (ty.to_token_stream(), quote!()),
    };
    let marked = ours.iter().any(|attr| attr.path().is_ident("tool"));
    if !marked && owned.to_string().ends_with("ToolContext") {
        ours.push(parse_quote!(#[tool(context)]));
    }
    let cfgs: Vec<_> = attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
    Some((quote!(#(#cfgs)* #(#ours)* #ident: #owned), quote!(#(#cfgs)* #borrow self.#ident)))
}

fn owned(borrowed: &Type) -> TokenStream {
    let is = |name| matches!(borrowed, Type::Path(it) if it.path.segments.last().is_some_and(|it| it.ident == name));
    if is("str") || is("Path") || matches!(borrowed, Type::Slice(_)) {
        quote_spanned!(borrowed.span()=> ::std::boxed::Box<#borrowed>)
    } else {
        borrowed.to_token_stream()
    }
}

fn take_ours(attrs: &mut Vec<Attribute>, names: &[&str]) -> Vec<Attribute> {
    attrs.extract_if(.., |attr| names.iter().any(|name| attr.path().is_ident(name))).collect()
}
