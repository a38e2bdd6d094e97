//! JSON text for the literals in attributes.

use syn::{Expr, ExprLit, ExprUnary, Lit, UnOp};

pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            '\n' => escaped += "\\n",
            ..' ' => escaped += &format!("\\u{:04x}", u32::from(c)),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// JSON strings between commas.
pub(crate) fn strings<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    texts.into_iter().map(|text| format!("\"{}\"", escape(text))).collect::<Vec<_>>().join(",")
}

/// A literal, or a list of them, as JSON.
pub(crate) fn literal(expr: &Expr) -> Option<String> {
    let list = |items| {
        let items: Option<Vec<_>> = Iterator::collect(Iterator::map(items, literal));
        Some(format!("[{}]", items?.join(",")))
    };
    match expr {
        Expr::Lit(ExprLit { lit, .. }) => match lit {
            Lit::Str(text) => Some(strings([&text.value()])),
            Lit::Char(c) => Some(strings([&c.value().to_string()])),
            Lit::Int(number) => Some(number.base10_digits().to_owned()),
            Lit::Float(number) => Some(format!("{:?}", number.base10_parse::<f64>().ok()?)),
            Lit::Bool(flag) => Some(flag.value.to_string()),
            _ => None,
        },
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
            literal(expr).filter(|it| it.starts_with(char::is_numeric)).map(|it| format!("-{it}"))
        }
        Expr::Reference(reference) => literal(&reference.expr),
        Expr::Group(group) => literal(&group.expr),
        Expr::Array(array) => list(array.elems.iter()),
        Expr::Tuple(tuple) => list(tuple.elems.iter()),
        _ => None,
    }
}
