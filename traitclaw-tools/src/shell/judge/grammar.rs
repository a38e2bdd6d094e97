//! Questions about the syntax tree, above all where tree-sitter's grammar and bash disagree.

use tree_sitter::Node;

use super::word::has_unescaped;

pub(super) fn words_after_redirect(node: Node) -> Vec<Node> {
    let field = |name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>();
    match node.kind() {
        "file_redirect" => {
            let closes = node.children(&mut node.walk()).any(|part| part.kind().ends_with("&-"));
            field("destination").into_iter().skip(usize::from(!closes)).collect()
        }
        "heredoc_redirect" => {
            let later = field("redirect").into_iter().flat_map(words_after_redirect);
            field("argument").into_iter().chain(later).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn writes_a_file(redirect: Node, source: &str) -> bool {
    let Some(target) = redirect.child_by_field_name("destination") else { return false };
    let operator = &source[redirect.start_byte()..target.start_byte()];
    let is_descriptor = operator.contains(">&") && target.kind() == "number";
    operator.contains('>') && !is_descriptor && &source[target.byte_range()] != "/dev/null"
}

/// Whether the text has what the grammar takes for a gap between words, and bash does not.
pub(super) fn splits_differently(source: &str) -> bool {
    let is_gap = |c: Option<char>| c.is_none_or(|c| " \t\n".contains(c));
    let joins_words = |(at, _)| {
        !is_gap(source[..at].chars().next_back()) && !is_gap(source[at + 2..].chars().next())
    };
    source.contains(['\r', '\x0b', '\x0c', '\0'])
        || source.starts_with('\u{feff}')
        || source.match_indices("\\\n").any(joins_words)
}

/// Whether bash would run something in what the grammar takes for plain text.
pub(super) fn hides_a_command(node: Node, source: &str) -> bool {
    let substitutes = |text: &str| has_unescaped(text, &["`", "$("]);
    let (before, text) = (&source[..node.start_byte()], &source[node.byte_range()]);
    match node.kind() {
        "word" | "regex" | "extglob_pattern" => has_unescaped(text, &["`", "$(", "<(", ">(", "\n"]),
        "string_content" | "heredoc_content" => substitutes(text),
        "heredoc_body" => {
            let first = node.named_child(0).map_or(node.end_byte(), |part| part.start_byte());
            substitutes(&source[node.start_byte()..first])
        }
        // Arithmetic runs what it finds in a subscript, quoted or not.
        "raw_string" | "ansi_c_string" => text.contains("[$(") || text.contains("[`"),
        // In `"${a:-'..'}"` the single quotes are ordinary characters, and `@P` runs a prompt.
        "expansion" => text.ends_with("@P}") || (text.contains('\'') && substitutes(text)),
        "command_substitution" => text.starts_with('`') && text.contains('\\'),
        "comment" => {
            let starts_a_word =
                before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|']);
            !starts_a_word || before.ends_with("\\ ") || before.ends_with("\\\t")
        }
        _ => false,
    }
}
