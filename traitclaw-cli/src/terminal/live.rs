//! Shows a run as it goes.

use std::io::{self, IsTerminal, Write};

use console::{Term, style};
use serde_json::Value;
use traitclaw::{Event, ToolCall};

use super::markdown::Markdown;
use super::plain::plain_json;
use super::{one_line, plain, tell, tell_diff};
use crate::args::OutputFormat;

/// Most lines of an edit's diff that are shown once it is made.
const MAX_DIFF_LINES: usize = 60;
/// Most output that is held back for a later write.
const MAX_UNWRITTEN_BYTES: usize = 32 << 10;

pub(crate) struct Live {
    output: OutputFormat,
    /// Set where text goes out as it comes. A pipe gets only the final answer.
    markdown: Option<Markdown>,
    /// What waits for [`flush`](Self::flush), on its way to standard output.
    unwritten: String,
    has_no_reader: bool,
    mid_line: bool,
    turn_had_text: bool,
}

impl Live {
    pub(crate) fn new(output: OutputFormat) -> Self {
        let streams_text = output == OutputFormat::Text && io::stdout().is_terminal();
        Self {
            output,
            markdown: streams_text.then(Markdown::default),
            unwritten: String::new(),
            has_no_reader: false,
            mid_line: false,
            turn_had_text: false,
        }
    }

    pub(crate) fn show(&mut self, event: &Event) {
        match (event, &mut self.markdown) {
            _ if self.output == OutputFormat::Events => {
                if let Ok(json) = serde_json::to_string(event) {
                    self.unwritten.extend([&plain_json(&json), "\n"]);
                }
            }
            (Event::TurnStarted { .. }, _) => {
                self.end_text();
                self.turn_had_text = false;
            }
            (Event::Replied { .. }, _) => self.end_text(),
            (Event::Text(text), Some(markdown)) => {
                let shown = markdown.push(&plain(text));
                self.write(&shown);
            }
            (event, _) => self.show_step(event, 0),
        }
        if self.unwritten.len() > MAX_UNWRITTEN_BYTES {
            self.flush();
        }
    }

    pub(crate) fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// Whether a write to standard output has failed.
    pub(crate) fn has_no_reader(&self) -> bool {
        self.has_no_reader
    }

    pub(crate) fn flush(&mut self) {
        let mut stdout = io::stdout();
        let written = stdout.write_all(self.unwritten.as_bytes()).and_then(|()| stdout.flush());
        self.has_no_reader |= written.is_err();
        self.unwritten.clear();
    }

    fn show_step(&mut self, event: &Event, indent: usize) {
        let fit = |text: String| {
            let columns = Term::stderr().size_checked().map_or(160, |(_, columns)| columns.into());
            style(one_line(&text, usize::saturating_sub(columns, indent + 1).max(8))).for_stderr()
        };
        let mut diff = None;
        let line = match event {
            Event::ToolStarted(call) => match for_the_user(call) {
                Some(text) => style(text).for_stderr(),
                None => fit(format!("→ {} {}", call.name, call.arguments)).cyan(),
            },
            Event::ToolFinished { result, elapsed } => {
                let (text, mark) = (result.text(), if result.is_error() { '✗' } else { '✓' });
                let edits = matches!(&*result.name, "Edit" | "Write" | "NotebookEdit")
                    && !result.is_error();
                diff = text.find("@@").filter(|_| edits).map(|start| text[start..].to_owned());
                let summary = if diff.is_some() { "" } else { &text };
                let line = fit(format!("{mark} {} {elapsed:.1?} {summary}", result.name));
                if result.is_error() { line.red() } else { line.dim() }
            }
            Event::Restarted { reason } => {
                fit(format!("Starting the reply again: {reason}")).yellow()
            }
            Event::Compacted { tokens_before, tokens_after } => fit(format!(
                "Shortened the history from about {tokens_before} to {tokens_after} tokens"
            ))
            .dim(),
            Event::Nested { event, .. } => return self.show_step(event, indent + 2),
            _ => return,
        };
        self.end_text();
        tell(format_args!("{:indent$}{line}", ""));
        tell_diff(diff.as_deref().unwrap_or_default(), MAX_DIFF_LINES);
    }

    fn write(&mut self, shown: &str) {
        if !shown.is_empty() {
            self.unwritten.push_str(shown);
            (self.mid_line, self.turn_had_text) = (!shown.ends_with('\n'), true);
        }
    }

    fn end_text(&mut self) {
        let rest = self.markdown.as_mut().map(|markdown| std::mem::take(markdown).flush());
        self.write(&rest.unwrap_or_default());
        if self.mid_line {
            self.write("\n");
        }
        self.flush();
    }

    /// Ends the last line, and says whether the last reply's text has been shown.
    pub(crate) fn finish(mut self) -> bool {
        self.end_text();
        self.turn_had_text
    }
}

/// The whole of a call that is meant to be read: the todo list, or a message.
fn for_the_user(call: &ToolCall) -> Option<String> {
    let arguments = || serde_json::from_str::<Value>(&call.arguments).ok();
    match &*call.name {
        "SendUserMessage" => Some(plain(arguments()?["message"].as_str()?).into()),
        "TodoWrite" => {
            let line = |todo: &Value| {
                let (mark, field) = match todo["status"].as_str() {
                    Some("completed") => ("☑", "content"),
                    Some("in_progress") => ("▸", "activeForm"),
                    _ => ("☐", "content"),
                };
                format!("{mark} {}", one_line(todo[field].as_str().unwrap_or_default(), 200))
            };
            Some(arguments()?["todos"].as_array()?.iter().map(line).collect::<Vec<_>>().join("\n"))
        }
        _ => None,
    }
}
