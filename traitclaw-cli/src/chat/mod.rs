//! `traitclaw chat`.

mod editor;
mod undo;

use traitclaw::session::SessionStore;
use traitclaw::{Agent, AgentBuilder, CancellationToken, Inbox, Message, Prompt, Request, Stop};

use self::editor::Editor;
use self::undo::Undo;
use crate::args::{Options, OutputFormat, SetupOptions};
use crate::error::{Error, Exit};
use crate::run::{self, Session};
use crate::setup::Setup;
use crate::terminal::{self, Asker};

const HELP: &str = "\
/help           this list
/model [NAME]   show the model, or go on with another
/tools          list the tools
/compact        replace the history with a summary
/undo           take back the last turn's file edits
/resume         go on with a turn that stopped
/exit           leave; so does Ctrl-D
A line typed during a turn reaches the model at its next step. Ctrl-C ends the turn.";

struct Chat {
    session: Session,
    /// What a change of model keeps: the MCP servers, and the tools' live state.
    base: AgentBuilder,
    agent: Agent,
    asker: Asker,
    undo: Undo,
    inbox: Inbox,
    /// What the model is told before the next prompt.
    notes: Vec<Message>,
    output: OutputFormat,
    tokens: u64,
    exit: Exit,
}

pub(crate) async fn chat(options: Options) -> Result<Exit, Error> {
    let output = options.output;
    let session = Session::choose(options).await?;
    let (asker, undo) = (Asker::default(), Undo::new(session.setup.workspace.root()));
    let base = session.base(&asker).await?.hook(undo.clone());
    let agent = session.setup.agent(base.clone())?;
    let mut editor = Editor::new(session.setup.home.data().join("history"))?;
    terminal::note(&format!(
        "{} in session {}. /help lists the commands.",
        agent.model(),
        session.id
    ));
    let mut chat = Chat {
        session,
        base,
        agent,
        asker,
        undo,
        inbox: Inbox::new(),
        notes: Vec::new(),
        output,
        tokens: 0,
        exit: Exit::Finished,
    };
    loop {
        let keyboard = chat.asker.hold().await;
        let Some(line) = tokio::task::block_in_place(|| editor.read())? else {
            return Ok(chat.exit);
        };
        drop(keyboard);
        let done = match command_in(&line) {
            Some(("exit" | "quit", _)) => return Ok(chat.exit),
            Some((name, argument)) => chat.command(name, argument).await,
            None => chat.prompt(line.into()).await,
        };
        match done {
            Err(error @ Error::Io(_)) => return Err(error),
            done => done.unwrap_or_else(|error| error.show()),
        }
    }
}

/// A line such as `/model x`. One that starts with a path is a prompt.
fn command_in(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().strip_prefix('/')?;
    let (name, argument) = line.split_once(' ').unwrap_or((line, ""));
    name.chars().all(char::is_alphabetic).then_some((name, argument.trim()))
}

impl Chat {
    async fn command(&mut self, name: &str, argument: &str) -> Result<(), Error> {
        match name.to_lowercase().as_str() {
            "help" => terminal::note(HELP),
            "model" if argument.is_empty() => terminal::note(&self.agent.model().to_string()),
            "model" => self.change_model(argument)?,
            "tools" => drop(crate::tools::list(&self.agent.tools().await, true)?),
            "compact" => self.compact().await?,
            "undo" => {
                let report = self.undo.take_back();
                terminal::note(
                    report.as_deref().unwrap_or("There are no file edits to take back."),
                );
                self.notes.extend(report.map(|report| {
                    Message::user(format!("[I undid your last file edits.]\n{report}"))
                }));
            }
            "resume" => self.resume().await?,
            _ => {
                return Err(Error::Usage(format!("there is no command /{name}; /help lists them")));
            }
        }
        Ok(())
    }

    async fn prompt(&mut self, prompt: Prompt) -> Result<(), Error> {
        self.undo.begin_turn();
        let request = self.agent.request(prompt).history(self.notes.drain(..));
        self.turn(request).await
    }

    async fn resume(&mut self) -> Result<(), Error> {
        let run = self.session.store.load(&self.session.id.as_str().into()).await?;
        let mut request = self.agent.resume(&self.session.id);
        for pending in run.pending().filter(|_| Asker::is_possible()) {
            request = request.decide(&pending.id, self.asker.decide(pending).await);
        }
        self.turn(request).await
    }

    async fn turn(&mut self, request: Request) -> Result<(), Error> {
        let request = self.session.within(request)?.inbox(self.inbox.clone());
        let cancellation = CancellationToken::new();
        let listen = async {
            loop {
                tokio::select! {
                    () = terminal::stop_signal() => cancellation.cancel(),
                    line = self.asker.unasked_line(), if Asker::is_possible() => {
                        if !line.trim().is_empty() {
                            self.inbox.send(line);
                        }
                    }
                }
            }
        };
        let ending = tokio::select! {
            ending = run::watch(request.cancel_on(cancellation.clone()), self.output, &self.session.id) => ending?,
            never = listen => never,
        };
        match &ending.error {
            Some(error) if Asker::is_possible() => {
                terminal::warn(&format!("{error} (/resume goes on)"))
            }
            _ => {
                // A script has only the status to tell it that a turn went wrong.
                ending.explain(&self.session.id);
                self.exit =
                    if self.exit == Exit::Finished { ending.stop.into() } else { self.exit };
            }
        }
        let usage = ending.output.usage;
        self.tokens += usage.total_tokens();
        terminal::aside(&format!(
            "{} tokens in, {} out; {} so far",
            usage.input_tokens, usage.output_tokens, self.tokens
        ));

        // Lines that came too late for this turn begin the next, or wait for it after a stop.
        let late: Vec<_> = self.inbox.take().into_iter().flat_map(|prompt| prompt.0).collect();
        match ending.stop {
            _ if late.is_empty() => {}
            Stop::Finished => return Box::pin(self.prompt(Prompt(late))).await,
            _ => self.notes.push(Message::User(late)),
        }
        Ok(())
    }

    fn change_model(&mut self, name: &str) -> Result<(), Error> {
        let chosen = SetupOptions { model: Some(name.into()), ..SetupOptions::default() };
        let setup = Setup::new(chosen.over(self.session.setup.options.clone()))?;
        self.agent = setup.agent(self.base.clone())?;
        self.session.setup = setup;
        terminal::note(&format!("Going on with {}.", self.agent.model()));
        Ok(())
    }

    async fn compact(&mut self) -> Result<(), Error> {
        let cancellation = CancellationToken::new();
        let mut compacting =
            Box::pin(self.agent.resume(&self.session.id).cancel_on(cancellation.clone()).compact());
        let compacted = tokio::select! {
            compacted = &mut compacting => compacted,
            () = terminal::stop_signal() => {
                cancellation.cancel();
                compacting.await
            }
        };
        match compacted {
            Ok(run) => {
                terminal::note(&format!("The history is now {} messages.", run.messages().len()))
            }
            Err(error) => terminal::error(&error.to_string()),
        }
        Ok(())
    }
}
