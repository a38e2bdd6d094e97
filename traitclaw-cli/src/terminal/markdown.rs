//! Styles Markdown as it streams in, word by word.

use console::Style;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// Longest text that is held back for a span's closing mark.
const MAX_HELD_BYTES: usize = 400;

#[derive(Default)]
pub(super) struct Markdown {
    /// Text of the current line that has not been shown.
    held: String,
    /// The style of the current line, once its start has been seen.
    line: Option<Style>,
    in_code_block: bool,
}

impl Markdown {
    /// Takes more plain text, and gives what can be shown now.
    pub(super) fn push(&mut self, text: &str) -> String {
        let mut shown = String::new();
        for word in text.split_inclusive(|c| c == '\n' || ends_word(c)) {
            self.held.push_str(word);
            if word.ends_with('\n') || (word.ends_with(ends_word) && self.can_show()) {
                shown += &self.flush();
            }
        }
        shown
    }

    /// Gives all that is held back.
    pub(super) fn flush(&mut self) -> String {
        let held = std::mem::take(&mut self.held);
        let (text, newline) = held.strip_suffix('\n').map_or((&*held, ""), |line| (line, "\n"));
        let shown = match self.line.clone() {
            None if text.trim_start().starts_with("```") => {
                self.in_code_block = !self.in_code_block;
                self.line.insert(Style::new().dim()).apply_to(text).to_string()
            }
            _ if self.in_code_block => {
                self.line.insert(Style::new().cyan()).apply_to(text).to_string()
            }
            Some(style) => inline(text, &style),
            None => self.start_line(text),
        };
        self.line.take_if(|_| !newline.is_empty());
        shown + newline
    }

    fn can_show(&self) -> bool {
        if self.held.len() > MAX_HELD_BYTES {
            return true;
        }
        let count = |mark: &str| self.held.matches(mark).count();
        let is_bullet = self.held.trim() == "*";
        let is_closed = count("`") % 2 == 0
            && count("**") % 2 == 0
            && (count("*") % 2 == 0 || is_bullet)
            && count("[") <= count("]");
        !self.held.trim().is_empty() && (is_closed || self.in_code_block)
    }

    fn start_line(&mut self, text: &str) -> String {
        let (indent, rest) = text.split_at(text.len() - text.trim_start().len());
        let (lead, style, rest) = match rest.split_once(' ') {
            Some((mark, rest)) if mark.len() <= 6 && mark.bytes().all(|b| b == b'#') => {
                ("", Style::new().bold().underlined(), rest)
            }
            Some(("-" | "*" | "+", rest)) => ("• ", Style::new(), rest),
            Some((">", rest)) => ("│ ", Style::new().italic(), rest),
            _ => ("", Style::new(), rest),
        };
        [indent, lead, &inline(rest, self.line.insert(style))].concat()
    }
}

/// A space, or a character of a script that is written without them: Thai, Lao, Chinese, Japanese.
fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}')
}

/// Styles the spans of part of a line.
fn inline(text: &str, base: &Style) -> String {
    // The bars keep the parser from reading the piece as a block, or trimming it.
    let source = format!("|{text}|");
    let (mut styles, mut pieces) = (vec![base.clone()], Vec::new());
    let mut link = None;
    for (event, span) in Parser::new(&source).into_offset_iter() {
        let style = styles.last().unwrap_or(base).clone();
        match event {
            // Between letters a star is arithmetic, and underscores are part of a name.
            Event::Start(Tag::Strong | Tag::Emphasis)
            | Event::End(TagEnd::Strong | TagEnd::Emphasis)
                if source[span.start..].starts_with('_')
                    || source[..span.start].ends_with(char::is_alphanumeric) =>
            {
                let width =
                    if matches!(event, Event::Start(Tag::Strong) | Event::End(TagEnd::Strong)) {
                        2
                    } else {
                        1
                    };
                pieces.push((style, source[span.start..span.start + width].to_owned()));
            }
            Event::Start(Tag::Strong) => styles.push(style.bold()),
            Event::Start(Tag::Emphasis) => styles.push(style.italic()),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => drop(styles.pop()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                link = Some(dest_url)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                pieces.extend(link.take().map(|url| (style.dim(), format!(" ({url})"))))
            }
            Event::Code(code) => pieces.push((style.cyan(), code.to_string())),
            Event::Text(text) | Event::InlineHtml(text) => pieces.push((style, text.to_string())),
            _ => {}
        }
    }
    if let Some((_, first)) = pieces.first_mut() {
        first.remove(0);
    }
    pieces.last_mut().map(|(_, last)| last.pop());
    // Made plain again, since the parser turns `&#27;` into an escape.
    pieces
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(style, text)| style.apply_to(super::plain(text)).to_string())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::Markdown;

    #[test]
    fn text_without_spaces_is_not_held_back() {
        let shown = Markdown::default().push("今天**天气**很好");
        assert_eq!(console::strip_ansi_codes(&shown), "今天天气很好");
    }

    #[test]
    fn text_reads_the_same_however_it_is_cut() {
        let source = "# A *big* title\n- **two words**, `a * b` and [docs](http://x.test)\n\n2*3*4 is __init__ &#27;[2J\n```sh\n# *kept*\n```\nend";
        let expected = "A big title\n• two words, a * b and docs (http://x.test)\n\n2*3*4 is __init__ \\u{1b}[2J\n```sh\n# *kept*\n```\nend";
        for size in 1..source.len() {
            let mut markdown = Markdown::default();
            let shown: String = source
                .as_bytes()
                .chunks(size)
                .map(|piece| markdown.push(str::from_utf8(piece).unwrap()))
                .collect();
            assert_eq!(console::strip_ansi_codes(&(shown + &markdown.flush())), expected);
        }
    }
}
