//! Shows a run as it goes.

use std::io::{self, IsTerminal, Write};

use console::{Term, style};
use serde_json::Value;
use traitclaw::{Event, ToolCall};

use super::markdown::Markdown;
use super::{one_line, plain, tell, tell_diff};

/// Most lines of an edit's diff that are shown once it is made.
const MAX_DIFF_LINES: usize = 60;

pub(crate) struct Live {
    /// Set where text goes out as it comes. A pipe gets only the final answer.
    markdown: Option<Markdown>,
    mid_line: bool,
    turn_had_text: bool,
}

impl Live {
    pub(crate) fn new(wants_text: bool) -> Self {
        Self {
            markdown: (wants_text && io::stdout().is_terminal()).then(Markdown::default),
            mid_line: false,
            turn_had_text: false,
        }
    }

    pub(crate) fn show(&mut self, event: &Event) {
        match (event, &mut self.markdown) {
            (Event::TurnStarted { .. }, _) => {
                self.end_text();
                self.turn_had_text = false;
            }
            (Event::Text(text), Some(markdown)) => {
                let shown = markdown.push(&plain(text));
                self.write(&shown);
            }
            // Before `show_step`, which asks the system for the terminal's width.
            (Event::Text(_) | Event::Reasoning(_), _) => {}
            (event, _) => self.show_step(event, ""),
        }
    }

    fn show_step(&mut self, event: &Event, indent: &str) {
        let columns =
            Term::stderr().size_checked().map_or(160, |(_, columns)| usize::from(columns));
        let fit = |text: String| {
            style(one_line(&text, columns.saturating_sub(indent.len() + 1).max(8))).for_stderr()
        };
        let mut diff = None;
        let line = match event {
            Event::ToolStarted(call) if for_the_user(call).is_some() => {
                style(for_the_user(call).unwrap_or_default()).for_stderr()
            }
            Event::ToolStarted(call) => fit(format!("→ {} {}", call.name, call.arguments)).cyan(),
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
            Event::Nested { event, .. } => return self.show_step(event, &format!("{indent}  ")),
            _ => return,
        };
        self.end_text();
        tell(format_args!("{indent}{line}"));
        tell_diff(diff.as_deref().unwrap_or_default(), MAX_DIFF_LINES);
    }

    fn write(&mut self, shown: &str) {
        if !shown.is_empty() {
            let mut stdout = io::stdout();
            drop(stdout.write_all(shown.as_bytes()).and_then(|()| stdout.flush()));
            (self.mid_line, self.turn_had_text) = (!shown.ends_with('\n'), true);
        }
    }

    fn end_text(&mut self) {
        let rest = self.markdown.as_mut().map(|markdown| std::mem::take(markdown).flush());
        self.write(&rest.unwrap_or_default());
        if self.mid_line {
            self.write("\n");
        }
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
