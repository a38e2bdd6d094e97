//! All that the command writes goes through here, so that no text can drive the terminal.

mod ask;
mod live;
mod markdown;
mod plain;

use std::io::{self, Write};

pub(crate) use ask::Asker;
use console::style;
pub(crate) use live::Live;
pub(crate) use plain::{one_line, plain};

use crate::error::Error;

/// Writes text to standard output, with a newline if it has none at its end.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    Ok(writeln!(io::stdout(), "{}", plain(text.strip_suffix('\n').unwrap_or(text)))?)
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<(), Error> {
    print_json_text(&serde_json::to_string(value)?)
}

pub(crate) fn print_json_text(json: &str) -> Result<(), Error> {
    Ok(writeln!(io::stdout(), "{}", plain::plain_json(json))?)
}

/// Writes a line that is already plain to standard error. With that closed, there is no one to tell.
fn tell(line: impl std::fmt::Display) {
    drop(writeln!(io::stderr(), "{line}"));
}

pub(crate) fn note(text: &str) {
    tell(plain(text));
}

pub(crate) fn aside(text: &str) {
    tell(style(plain(text)).for_stderr().dim());
}

/// Writes a diff in colour. Other text, such as a command, comes out as it is.
fn tell_diff(diff: &str, max_lines: usize) {
    let diff = plain(diff);
    let mut lines = diff.lines();
    for line in lines.by_ref().take(max_lines) {
        let shown = style(line).for_stderr();
        tell(match line.chars().next() {
            Some('+') => shown.green(),
            Some('-') => shown.red(),
            Some('@') => shown.dim(),
            _ => shown,
        });
    }
    if let more @ 1.. = lines.count() {
        aside(&format!("… and {more} more lines"));
    }
}

pub(crate) fn warn(text: &str) {
    tell(format_args!("{} {}", style("warning:").for_stderr().yellow().bold(), plain(text)));
}

pub(crate) fn error(text: &str) {
    tell(format_args!("{} {}", style("error:").for_stderr().red().bold(), plain(text)));
}
