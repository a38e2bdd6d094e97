//! Some numbered lines of a text, in constant memory.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use traitclaw_core::ToolContext;

use crate::call::room_for_text;
use crate::format::text::{show_line, trim_ending};

const MAX_LINE_BYTES: usize = 4000;

pub(super) struct Window {
    pub(super) text: String,
    /// The numbers of the lines shown.
    pub(super) shown: Range<u64>,
}

impl Window {
    /// As many of the `wanted` lines as fit in a result, with a note on what is left.
    pub(super) fn of(
        mut text: impl BufRead,
        wanted: Range<u64>,
        cx: &ToolContext,
    ) -> io::Result<Self> {
        let first = 1 + skip_lines(&mut text, wanted.start - 1, cx)?;
        let room = room_for_text(cx);
        let max_line = MAX_LINE_BYTES.min(room);
        let mut window = Self { text: String::new(), shown: first..first };
        let (mut line, mut is_utf8) = (Vec::new(), true);
        while text.by_ref().take(max_line as u64 + 4).read_until(b'\n', &mut line)? > 0 {
            let number = window.shown.end;
            let numbered = format!("{number:>6}\t{}\n", show_line(&line, max_line));
            if number >= wanted.end || (number > first && window.text.len() + numbered.len() > room)
            {
                window.text += &format!("[More lines follow. Go on with offset {number}.]\n");
                break;
            }
            is_utf8 &= trim_ending(&line).len() > max_line || str::from_utf8(&line).is_ok();
            if !line.ends_with(b"\n") {
                skip_lines(&mut text, 1, cx)?;
            }
            window.text += &numbered;
            window.shown.end += 1;
            line.clear();
        }
        if !is_utf8 {
            window.text +=
                "[The file is not UTF-8. Bytes that cannot be shown appear as \u{fffd}.]\n";
        }
        if window.shown.is_empty() {
            window.text = match first - 1 {
                0 => "[The file is empty.]".into(),
                lines => format!("[The offset is past the end. The last line is {lines}.]"),
            };
        }
        Ok(window)
    }
}

/// Skips up to `count` lines, and says how many there were.
fn skip_lines(text: &mut impl BufRead, count: u64, cx: &ToolContext) -> io::Result<u64> {
    let (mut skipped, mut is_mid_line) = (0, false);
    while skipped < count {
        if cx.is_cancelled() {
            return Err(io::Error::other("the call was cancelled"));
        }
        let buffer = text.fill_buf()?;
        let Some(last) = buffer.last() else { return Ok(skipped + u64::from(is_mid_line)) };
        is_mid_line = *last != b'\n';
        let mut ends = memchr::memchr_iter(b'\n', buffer);
        let here = (ends.clone().count() as u64).min(count - skipped);
        skipped += here;
        let stop = (skipped == count).then(|| ends.nth(here as usize - 1)).flatten();
        let length = stop.map_or(buffer.len(), |at| at + 1);
        text.consume(length);
    }
    Ok(skipped)
}
