//! The prompt: line editing, and a history that outlives the program.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tokio::sync::Mutex;

use crate::terminal;

const MAX_HISTORY_LINES: usize = 1000;

pub(super) struct Editor {
    editor: Arc<Mutex<DefaultEditor>>,
    history: PathBuf,
    /// The terminal's settings, which a read that is cut short would leave raw.
    #[cfg(unix)]
    settings: Option<rustix::termios::Termios>,
}

impl Editor {
    pub(super) fn new(history: PathBuf) -> io::Result<Self> {
        let config = Config::builder().max_history_size(MAX_HISTORY_LINES);
        let editor = config.and_then(|config| DefaultEditor::with_config(config.build()));
        let mut editor = editor.map_err(io::Error::other)?;
        if history.exists() {
            editor.load_history(&history).unwrap_or_else(|error| {
                terminal::warn(&format!("the history cannot be read: {error}"))
            });
        }
        Ok(Self {
            editor: Arc::new(Mutex::new(editor)),
            history,
            #[cfg(unix)]
            settings: rustix::termios::tcgetattr(io::stdin()).ok(),
        })
    }

    /// The next line that is not blank; none at the end of input. Ctrl-C clears the line.
    pub(super) async fn read(&self) -> io::Result<Option<String>> {
        let (editor, history) = (self.editor.clone(), self.history.clone());
        tokio::task::spawn_blocking(move || read(&mut editor.blocking_lock(), &history)).await?
    }
}

#[cfg(unix)]
impl Drop for Editor {
    fn drop(&mut self) {
        use rustix::termios::{OptionalActions, tcsetattr};
        if let (Err(_reading), Some(settings)) = (self.editor.try_lock(), &self.settings) {
            _ = tcsetattr(io::stdin(), OptionalActions::Now, settings);
        }
    }
}

fn read(editor: &mut DefaultEditor, history: &Path) -> io::Result<Option<String>> {
    let is_typed = io::stdin().is_terminal();
    let line = loop {
        match editor.readline(if is_typed { "> " } else { "" }) {
            Ok(line) if !line.trim().is_empty() => break line,
            Ok(_) | Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Eof) => return Ok(None),
            Err(error) => return Err(io::Error::other(error)),
        }
    };
    if is_typed {
        let kept = editor.add_history_entry(&line).and_then(|_| editor.append_history(history));
        kept.unwrap_or_else(|error| {
            terminal::warn(&format!("the history cannot be saved: {error}"))
        });
    }
    Ok(Some(line))
}
