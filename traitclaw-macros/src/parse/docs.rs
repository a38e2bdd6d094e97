//! Turns a doc comment into a description.

use darling_core::FromMeta;
use quote::quote;
use syn::{Attribute, Meta};

use crate::model::Doc;

pub(super) fn read(attrs: &[Attribute]) -> Option<Doc> {
    let parts = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    });
    match parts.clone().map(String::from_expr).collect::<Result<Vec<_>, _>>() {
        Ok(parts) => Some(tidy(&parts.join("\n"))).filter(|text| !text.is_empty()).map(Doc::Text),
        Err(_) => Some(Doc::Computed(quote!(::core::concat!(#(#parts, "\n"),*)))),
    }
}

/// Joins wrapped lines, and keeps paragraphs, lists, tables, headings and code as they are.
fn tidy(comment: &str) -> String {
    let lines = without_margin(comment);
    let (mut text, mut fenced, mut joinable) = (String::new(), false, false);
    for line in lines {
        let words = line.trim_start();
        let fence = words.starts_with("```");
        let alone = fenced || fence || words.is_empty() || words.starts_with(['#', '|']);
        if joinable && !alone && !starts_list_item(words) {
            text.extend([" ", words]);
            continue;
        }
        if fenced || !words.is_empty() || !text.ends_with('\n') {
            text.extend(["\n", line]);
        }
        joinable = !alone && (starts_list_item(words) || !line.starts_with("    "));
        fenced ^= fence;
    }
    text.trim().to_owned()
}

fn without_margin(comment: &str) -> Vec<&str> {
    let mut lines: Vec<_> = comment.lines().map(str::trim_end).collect();
    // A block comment, with a star at the start of each line but its first.
    if lines.first() == Some(&"")
        && lines.iter().all(|it| it.is_empty() || it.trim().starts_with('*'))
    {
        lines.iter_mut().for_each(|line| *line = line.trim_start().get(1..).unwrap_or_default());
    }
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.is_empty()).map(indent).min().unwrap_or(0);
    lines.iter().map(|line| line.get(margin..).unwrap_or_default()).collect()
}

fn starts_list_item(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] = if after_number == line { &["- ", "* ", "+ "] } else { &[". ", ") "] };
    markers.iter().any(|marker| after_number.starts_with(marker))
}

#[cfg(test)]
mod tests {
    use super::tidy;

    #[test]
    fn joins_wrapped_lines_and_keeps_paragraphs() {
        assert_eq!(tidy(" One\r\n two.\n\n\n Three.\n"), "One two.\n\nThree.");
    }

    #[test]
    fn keeps_lists() {
        assert_eq!(tidy(" Do:\n - a\n   b\n   - c\n 1. d"), "Do:\n- a b\n  - c\n1. d");
    }

    #[test]
    fn keeps_code_tables_and_headings() {
        let text = "# Use\nSo:\n```\na\n\n\n  b\n```\n| x |\n| y |\n\n    c\n    d";
        assert_eq!(tidy(text), text);
    }

    #[test]
    fn drops_the_stars_of_a_block_comment() {
        assert_eq!(tidy("\n * One\n * two.\n *\n * Three.\n "), "One two.\n\nThree.");
    }
}
