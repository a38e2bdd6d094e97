//! What is typed in a chat: at the prompt, during a turn, and while background tasks work.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, IsTerminal};

use tokio::sync::watch;
use traitclaw::{CancellationToken, Completion, Content, Inbox, Request, Run, Values, async_trait};

use super::editor::Editor;
use crate::args::OutputFormat;
use crate::signal;
use crate::terminal::{self, Asker};

const EXIT: &str = "/exit";

/// A clone is a handle.
#[derive(Clone)]
pub(super) struct Keyboard {
    pub(super) asker: Option<Asker>,
    /// Whether an answer is seen, and a line can be typed, while its run is still open.
    can_stand_by: bool,
    inbox: Inbox,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// Whether the model has answered, and its run is open only for its background tasks.
    stands_by: bool,
    /// The commands that were typed during a turn.
    commands: VecDeque<String>,
}

/// The name and argument of a line such as `/model x`. One that starts with a path is a prompt.
pub(super) fn command_in(line: &str) -> Option<(String, &str)> {
    let line = line.trim().strip_prefix('/')?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.chars().all(char::is_alphabetic).then(|| (name.to_lowercase(), argument.trim()))
}

impl Keyboard {
    pub(super) fn new(output: OutputFormat) -> Self {
        let asker = Asker::find();
        let streams_text = output == OutputFormat::Text && io::stdout().is_terminal();
        let can_stand_by = cfg!(unix) && asker.is_some() && streams_text;
        Self { asker, can_stand_by, inbox: Inbox::new(), state: watch::Sender::default() }
    }

    /// The next line between turns; none when the chat is to end.
    pub(super) async fn next_line(&self, editor: &Editor) -> io::Result<Option<String>> {
        let mut command = None;
        self.state.send_modify(|state| command = state.commands.pop_front());
        if command.is_some() {
            return Ok(command);
        }
        // Once a turn has listened for signals, they no longer end the process by themselves.
        tokio::select! {
            line = editor.read() => line,
            () = signal::stopped() => Ok(None),
        }
    }

    /// Lets what is typed reach `request`.
    pub(super) fn attend(&self, request: Request) -> Request {
        let request = request.inbox(self.inbox.clone());
        if self.can_stand_by { request.until(self.clone()) } else { request }
    }

    /// What was typed, and came too late for its turn.
    pub(super) fn take_unread(&self) -> Vec<Content> {
        self.inbox.take().into_iter().flat_map(|prompt| prompt.0).collect()
    }

    /// Serves a turn. `begin_turn` is told when a line follows an answer in the same run.
    pub(super) async fn listen(
        &self,
        cancellation: &CancellationToken,
        begin_turn: impl Fn(),
    ) -> Infallible {
        let (mut changes, mut asker) = (self.state.subscribe(), self.asker.as_ref());
        loop {
            let stands_by = self.state.borrow().stands_by;
            let typed = async {
                match asker {
                    Some(asker) => asker.unasked_line().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                _ = changes.changed() => if self.state.borrow().stands_by {
                    terminal::aside("Background tasks are at work. Type to go on; Ctrl-C interrupts them.");
                },
                () = signal::interrupted() => {
                    if stands_by { self.go_on(None) } else { cancellation.cancel() }
                }
                () = signal::terminated() => {
                    self.go_on(Some(EXIT.into()));
                    cancellation.cancel();
                }
                line = typed => match line {
                    Some(line) if line.trim().is_empty() => {}
                    Some(line) if command_in(&line).is_some() => self.go_on(Some(line)),
                    Some(line) => {
                        stands_by.then(&begin_turn);
                        self.inbox.send(line);
                        self.go_on(None);
                    }
                    None => {
                        asker = None;
                        self.go_on(Some(EXIT.into()));
                    }
                },
            }
        }
    }

    /// Ends any standing by, with a command for the end of the turn.
    fn go_on(&self, command: Option<String>) {
        self.state.send_modify(|state| {
            state.stands_by = false;
            state.commands.extend(command);
        });
    }
}

/// A task ends with the run that started it, so the run stays open while the chat waits for a line.
#[async_trait]
impl Completion for Keyboard {
    async fn check(&self, _: &Run, values: &Values) -> Result<(), String> {
        let Some(tasks_ended) = traitclaw::tools::background_tasks(values) else { return Ok(()) };
        let unread = self.take_unread();
        if !unread.is_empty() {
            self.inbox.send(traitclaw::Prompt(unread));
            return Ok(());
        }
        self.state.send_modify(|state| state.stands_by = state.commands.is_empty());
        let mut state = self.state.subscribe();
        tokio::select! {
            _ = state.wait_for(|state| !state.stands_by) => return Ok(()),
            () = tasks_ended => {}
        }
        terminal::aside("The background tasks have ended.");
        self.go_on(None);
        Ok(())
    }
}
