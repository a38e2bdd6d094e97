//! Shows a run as it goes.

use std::io::{self, IsTerminal, Write};

use console::{Term, style};
use traitclaw::Event;

use super::{one_line, plain, tell};

pub(crate) struct Live {
    /// Whether text goes out as it comes. A pipe gets only the final answer.
    streams_text: bool,
    mid_line: bool,
    turn_had_text: bool,
}

impl Live {
    pub(crate) fn new(wants_text: bool) -> Self {
        Self {
            streams_text: wants_text && io::stdout().is_terminal(),
            mid_line: false,
            turn_had_text: false,
        }
    }

    pub(crate) fn show(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { .. } => {
                self.end_line();
                self.turn_had_text = false;
            }
            Event::Text(text) if self.streams_text && !text.is_empty() => {
                let mut stdout = io::stdout();
                drop(write!(stdout, "{}", plain(text)).and_then(|()| stdout.flush()));
                (self.mid_line, self.turn_had_text) = (!text.ends_with('\n'), true);
            }
            event => self.show_step(event, ""),
        }
    }

    fn show_step(&mut self, event: &Event, indent: &str) {
        let columns =
            Term::stderr().size_checked().map_or(160, |(_, columns)| usize::from(columns));
        let fit = |text: String| {
            style(one_line(&text, columns.saturating_sub(indent.len() + 3).max(8))).for_stderr()
        };
        let line = match event {
            Event::ToolStarted(call) => fit(format!("→ {} {}", call.name, call.arguments)).cyan(),
            Event::ToolFinished { result, elapsed } if result.is_error() => {
                fit(format!("✗ {} {elapsed:.1?}: {}", result.name, result.text())).red()
            }
            Event::ToolFinished { result, elapsed } => {
                fit(format!("✓ {} {elapsed:.1?}: {}", result.name, result.text())).dim()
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
        self.end_line();
        tell(format_args!("{indent}{line}"));
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            drop(writeln!(io::stdout()));
        }
    }

    /// Ends the last line, and says whether the last reply's text has been shown.
    pub(crate) fn finish(mut self) -> bool {
        self.end_line();
        self.turn_had_text
    }
}
