//! The prompt: line editing, and a history that outlives the program.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use crate::terminal;

pub(super) struct Editor {
    editor: DefaultEditor,
    history: PathBuf,
}

impl Editor {
    pub(super) fn new(history: PathBuf) -> io::Result<Self> {
        let config = Config::builder().max_history_size(1000).map_err(io::Error::other)?.build();
        let mut editor = DefaultEditor::with_config(config).map_err(io::Error::other)?;
        if history.exists() {
            editor.load_history(&history).unwrap_or_else(|error| {
                terminal::warn(&format!("the history cannot be read: {error}"))
            });
        }
        Ok(Self { editor, history })
    }

    /// The next line that is not blank; none at the end of input. Ctrl-C clears the line.
    pub(super) fn read(&mut self) -> io::Result<Option<String>> {
        let is_typed = io::stdin().is_terminal();
        let line = loop {
            match self.editor.readline(if is_typed { "> " } else { "" }) {
                Ok(line) if !line.trim().is_empty() => break line,
                Ok(_) | Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(io::Error::other(error)),
            }
        };
        if is_typed {
            let kept = self
                .editor
                .add_history_entry(&line)
                .and_then(|_| self.editor.append_history(&self.history));
            kept.unwrap_or_else(|error| {
                terminal::warn(&format!("the history cannot be saved: {error}"))
            });
        }
        Ok(Some(line))
    }
}
