//! One search of `Grep`, on ripgrep's crates.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use traitclaw_core::{ToolContext, ToolError};

use super::grep::OutputMode;
use super::listing::{Listing, Page, show_path};
use super::walk::Walk;
use crate::Clearance;
use crate::call::room_for_text;
use crate::format::text::{self, show_line};
use crate::workspace::{FileError, Opener, Place};

const MAX_SHOWN_LINE_BYTES: usize = 500;
/// The longest line that can be searched, or the largest file where a match may span lines.
const MAX_BUFFER_BYTES: usize = 128 << 20;

pub(super) struct Query {
    pub(super) pattern: String,
    pub(super) glob: Option<String>,
    pub(super) file_type: Option<String>,
    pub(super) mode: OutputMode,
    pub(super) ignore_case: bool,
    pub(super) line_numbers: bool,
    pub(super) multiline: bool,
    pub(super) before: usize,
    pub(super) after: usize,
    /// Which lines of the output to show.
    pub(super) wanted: Range<usize>,
}

impl Query {
    pub(super) fn run(&self, start: &Place, cx: &ToolContext) -> Result<String, ToolError> {
        let (matcher, walk) = (self.matcher()?, self.walk(start, cx)?);
        let (listing, guarded) = (Listing::new(self.wanted.clone()), AtomicUsize::new(0));
        if !start.absolute().is_dir() && text::reader(start.open()?)?.is_none() {
            return Err(FileError::Binary(start.to_string()).into());
        }
        walk.run(|| {
            let (walk, listing, guarded, matcher) = (&walk, &listing, &guarded, matcher.clone());
            let (mut searcher, mut opener) = (self.searcher(), Opener::new(start.workspace()));
            move |entry: &DirEntry, path: &Path| {
                if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                    return;
                }
                // Counted before the search, so that the count tells nothing of what they hold.
                if walk.rules.read(entry.path()) != Clearance::Open {
                    guarded.fetch_add(1, Relaxed);
                    return;
                }
                let mut found =
                    Found { query: self, matcher: &matcher, path, lines: Vec::new(), total: 0 };
                let searched = opener.open(path).and_then(|file| {
                    let Some(text) = text::reader(file)? else { return Ok(()) };
                    searcher.search_reader(&matcher, UntilCancelled(text, cx), &mut found)
                });
                searched.unwrap_or_else(|_| walk.count_unreadable());
                found.add_to(listing);
            }
        })?;
        let mut text = describe(listing.into_page(room_for_text(cx))) + &walk.note();
        if let count @ 1.. = guarded.into_inner() {
            text += &format!("\n[Files not searched, as reading them needs approval: {count}.]");
        }
        Ok(text)
    }

    fn matcher(&self) -> Result<RegexMatcher, ToolError> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        let mut pattern = self.pattern.clone();
        if self.multiline {
            builder.dot_matches_new_line(true).line_terminator(None);
            pattern = any_line_ending(&pattern);
        }
        builder.build(&pattern).map_err(|error| {
            let cure = "Escape literal ( ) [ ] { } with a backslash. For `\\n`, set `multiline`.";
            format!("`pattern` is not a valid regular expression: {error}\n{cure}").into()
        })
    }

    fn searcher(&self) -> Searcher {
        SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .bom_sniffing(false)
            .heap_limit(Some(MAX_BUFFER_BYTES))
            .multi_line(self.multiline)
            .line_number(self.line_numbers && self.mode == OutputMode::Content)
            .before_context(self.before)
            .after_context(self.after)
            .build()
    }

    fn walk<'a>(&self, start: &'a Place, cx: &'a ToolContext) -> Result<Walk<'a>, ToolError> {
        let mut walk = Walk::new(start, cx)?;
        if let Some(glob) = &self.glob {
            let glob = glob.trim().trim_start_matches("./");
            walk.only = OverrideBuilder::new(start.absolute()).add(glob)?.build()?;
        }
        if let Some(name) = &self.file_type {
            let mut types = TypesBuilder::new();
            let extension = format!("*.{}", name.trim_start_matches('.'));
            // Models also give an extension, such as `rs`, for a type.
            let known = types.add_defaults().definitions();
            if known.iter().all(|known| known.name() != name)
                && known.iter().any(|known| known.globs().contains(&extension))
            {
                types.add("given", &extension)?;
                types.select("given");
            } else {
                types.select(name);
            }
            let types = types.build().map_err(|error| format!("{error}. Use `glob` instead."))?;
            walk.builder.types(types);
        }
        Ok(walk)
    }
}

/// `pattern` with each `\n` outside a class made to match `\r\n` too.
fn any_line_ending(pattern: &str) -> String {
    let (mut result, mut chars, mut class_depth) = (String::new(), pattern.chars(), 0usize);
    while let Some(first) = chars.next() {
        let escaped = if first == '\\' { chars.next() } else { None };
        match (first, escaped) {
            ('\\', Some('n')) | ('\n', _) if class_depth == 0 => {
                result += r"(?:\r?\n)";
                continue;
            }
            ('[', _) => class_depth += 1,
            (']', _) => class_depth = class_depth.saturating_sub(1),
            _ => {}
        }
        result.extend([first].into_iter().chain(escaped));
    }
    result
}

fn describe(Page { text, shown, total }: Page) -> String {
    match total {
        0 => "No matches found.".into(),
        _ if shown.is_empty() => format!("[The offset is past the end. There are {total} lines.]"),
        _ if shown.end == total => text,
        _ => format!(
            "{text}\n[The list is cut at {0} of {total} lines. Narrow the search, or go on with offset {0}.]",
            shown.end
        ),
    }
}

/// Ends the search of a huge file once the result is no longer wanted.
struct UntilCancelled<'a, R>(R, &'a ToolContext);

impl<R: Read> Read for UntilCancelled<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Ok(0) } else { self.0.read(buffer) }
    }
}

/// What one file gives.
struct Found<'a> {
    query: &'a Query,
    matcher: &'a RegexMatcher,
    path: &'a Path,
    lines: Vec<String>,
    total: usize,
}

impl Found<'_> {
    fn add_to(self, listing: &Listing<std::path::PathBuf>) {
        let (lines, total) = match self.query.mode {
            _ if self.total == 0 => return,
            OutputMode::Content => (self.lines, self.total),
            OutputMode::FilesWithMatches => (vec![show_path(self.path)], 1),
            OutputMode::Count => (vec![format!("{}:{}", show_path(self.path), self.total)], 1),
        };
        listing.add(self.path.into(), lines, total);
    }

    fn push(&mut self, line: impl FnOnce(&Self) -> String) {
        self.total += 1;
        if self.total <= self.query.wanted.end {
            self.lines.push(line(self));
        }
    }

    fn show(&self, separator: char, number: Option<u64>, line: &[u8]) -> String {
        let number = number.map(|number| format!("{number}{separator}")).unwrap_or_default();
        // Of a long line, the part with the match is shown.
        let found =
            (line.len() > MAX_SHOWN_LINE_BYTES).then(|| self.matcher.find(line).ok()).flatten();
        let skip = match found.flatten() {
            Some(found) if found.end() > MAX_SHOWN_LINE_BYTES => found.start().saturating_sub(100),
            _ => 0,
        };
        let is_mid_character = |byte: &&u8| skip > 0 && matches!(**byte, 0x80..0xc0);
        let skip = skip + line[skip..].iter().take_while(is_mid_character).count();
        let (gap, line) = (if skip > 0 { "[...] " } else { "" }, &line[skip..]);
        let line = show_line(line, MAX_SHOWN_LINE_BYTES);
        format!("{}{separator}{number}{gap}{line}", show_path(self.path))
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        if self.query.mode != OutputMode::Content {
            self.total += 1;
            return Ok(self.query.mode == OutputMode::Count);
        }
        for (index, line) in (0..).zip(found.lines()) {
            self.push(|this| this.show(':', found.line_number().map(|first| first + index), line));
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.push(|this| this.show('-', line.line_number(), line.bytes()));
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.push(|_| "--".into());
        Ok(true)
    }
}
