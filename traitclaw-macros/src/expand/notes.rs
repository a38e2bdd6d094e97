//! Descriptions and constraints as constants, and assertions that each suits its type.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use crate::json;
use crate::model::{Bounds, Doc, Notes};

/// `None` if there is nothing to note.
pub(super) fn constant(notes: &Notes) -> Option<TokenStream> {
    let (range, length) = (notes.range.as_ref(), notes.length.as_ref());
    let examples = (!notes.examples.is_empty()).then(|| notes.examples.join(","));
    let values = [
        (quote!(doc), notes.doc.as_ref().map(doc)),
        (quote!(min), range.and_then(|it| it.min.as_ref()).map(number)),
        (quote!(max), range.and_then(|it| it.max.as_ref()).map(number)),
        (quote!(min_length), length.and_then(|it| it.min.as_ref()).map(number)),
        (quote!(max_length), length.and_then(|it| it.max.as_ref()).map(number)),
        (
            quote!(pattern),
            notes.pattern.as_ref().map(|it| json::escape(&it.value()).to_token_stream()),
        ),
        (quote!(format), notes.format.map(|it| it.to_token_stream())),
        (quote!(examples), examples.map(|it| it.to_token_stream())),
        (quote!(items), notes.items.as_ref().and_then(|(_, items)| constant(items))),
    ];
    let set: Vec<_> = values
        .into_iter()
        .filter_map(|(name, value)| value.map(|value| quote!(#name: __tc::Some(#value))))
        .collect();
    let declared = range.or(length).is_some() || notes.pattern.is_some() || notes.items.is_some();
    let declared = declared.then(|| quote!(declared: true,));
    (!set.is_empty()).then(|| quote!(&__tc::Notes { #(#set,)* #declared ..__tc::Notes::NONE }))
}

fn doc(doc: &Doc) -> TokenStream {
    match doc {
        Doc::Text(text) => {
            let escaped = json::escape(text);
            quote!(__tc::Doc::Escaped(#escaped))
        }
        Doc::Computed(text) => quote!(__tc::Doc::Raw(#text)),
    }
}

fn number(bound: &Expr) -> TokenStream {
    // Cast to a float, an integer literal would first be taken for an `i32`.
    match json::literal(bound).and_then(|it| it.parse::<i128>().ok()) {
        Some(whole) => quote!(__tc::Bound::whole(#whole)),
        None => quote!(__tc::Bound::new((#bound) as f64, (#bound) as i128)),
    }
}

/// Assertions that `notes` make sense for `shape`, each placed at the words that it judges.
pub(super) fn assertions(notes: &Notes, shape: &TokenStream, found: &mut Vec<TokenStream>) {
    if let Some(range) = &notes.range {
        let wrong_type = "`range` is for numbers; for a string or a list, use `length`";
        found.push(assertion(&range.written, quote!(#shape.is_number()), wrong_type));
        let empty = "no value of this type lies in this range; change the range or the type";
        found.push(assertion(&range.written, meets(shape, range), empty));
    }
    if let Some(length) = &notes.length {
        let wrong_type = "`length` is for strings, lists and maps; for a number, use `range`";
        found.push(assertion(&length.written, quote!(#shape.has_length()), wrong_type));
        let empty = "no value fits: `min` is above `max`; swap them";
        found.push(assertion(&length.written, meets(&quote!(__tc::Shape::Any), length), empty));
    }
    if let Some(pattern) = &notes.pattern {
        let wrong_type =
            "a pattern is for strings; for the items of a list, put it in `inner(...)`";
        found.push(assertion(pattern, quote!(#shape.is_text()), wrong_type));
    }
    if let Some((written, items)) = &notes.items {
        let wrong_type = "`inner` is for the items of a list; remove it and keep what is inside";
        found.push(assertion(written, quote!(#shape.is_list()), wrong_type));
        assertions(items, &quote!(#shape.item()), found);
    }
}

fn meets(shape: &TokenStream, bounds: &Bounds) -> TokenStream {
    let [min, max] = [&bounds.min, &bounds.max].map(|bound| match bound.as_ref().map(number) {
        Some(number) => quote!(__tc::Some(#number)),
        None => quote!(__tc::None),
    });
    quote!(#shape.meets_range(#min, #max))
}

pub(super) fn assertion(at: &impl Spanned, holds: TokenStream, message: &str) -> TokenStream {
    quote_spanned!(at.span()=> ::core::assert!(#holds, "{}", #message))
}
