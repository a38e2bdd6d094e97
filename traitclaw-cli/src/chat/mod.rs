//! `traitclaw chat`.

mod editor;
mod keyboard;
mod undo;

use traitclaw::session::SessionStore;
use traitclaw::{Agent, AgentBuilder, CancellationToken, Message, Prompt, Request, Stop};

use self::editor::Editor;
use self::keyboard::{Keyboard, command_in};
use self::undo::Undo;
use crate::args::{Options, OutputFormat};
use crate::error::{Error, Exit};
use crate::session::Session;
use crate::{run, signal, terminal};

const HELP: &str = "\
/help           this list
/model [NAME]   show the model, or go on with another
/tools          list the tools
/compact        replace the history with a summary
/undo           take back the last turn's file edits
/resume         go on with a turn that stopped
/exit           leave; so does Ctrl-D
A line typed during a turn reaches the model at its next step. Ctrl-C ends the turn.";
const NOTHING_TO_UNDO: &str = "Nothing was taken back. /undo knows only the last turn that used \
Write, Edit or NotebookEdit, and forgets it when you leave the chat.";

struct Chat {
    session: Session,
    /// What a change of model keeps: the MCP servers, and the tools' live state.
    base: AgentBuilder,
    agent: Agent,
    keyboard: Keyboard,
    undo: Undo,
    /// What the model is told before the next prompt.
    notes: Vec<Message>,
    output: OutputFormat,
    tokens: u64,
    exit: Exit,
}

pub(crate) async fn chat(options: Options) -> Result<Exit, Error> {
    let output = options.output;
    let mut session = Session::choose(options).await?;
    let (keyboard, undo) = (Keyboard::new(output), Undo::new(session.setup.workspace.root()));
    let base = session.start(keyboard.asker.clone()).await?.hook(undo.clone());
    let agent = session.setup.agent(base.clone())?;
    let editor = Editor::new(session.setup.home.data().join("history"))?;
    let (model, id) = (agent.model(), &session.id);
    terminal::note(&format!("{model} in session {id}. /help lists the commands."));
    let (notes, tokens, exit) = (Vec::new(), 0, Exit::Finished);
    let mut chat = Chat { session, base, agent, keyboard, undo, notes, output, tokens, exit };
    while let Some(line) = chat.keyboard.next_line(&editor).await? {
        let done = match command_in(&line) {
            Some((name, _)) if name == "exit" || name == "quit" => break,
            Some((name, argument)) => chat.command(&name, argument).await,
            None => chat.prompt(line.into()).await,
        };
        match done {
            Err(error @ Error::Io(_)) => return Err(error),
            done => done.unwrap_or_else(|error| error.show()),
        }
    }
    Ok(chat.exit)
}

impl Chat {
    async fn command(&mut self, name: &str, argument: &str) -> Result<(), Error> {
        match name {
            "help" => terminal::note(HELP),
            "model" if argument.is_empty() => terminal::note(&self.agent.model().to_string()),
            "model" => self.change_model(argument)?,
            "tools" => crate::tools::list(&self.agent.tools().await, true)?,
            "compact" => self.compact().await?,
            "undo" => {
                let report = self.undo.take_back();
                terminal::note(report.as_deref().unwrap_or(NOTHING_TO_UNDO));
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
        let request = self.request(prompt);
        self.turns(request).await
    }

    fn request(&mut self, prompt: Prompt) -> Request {
        self.undo.begin_turn();
        self.agent.request(prompt).history(self.notes.drain(..))
    }

    async fn resume(&mut self) -> Result<(), Error> {
        let mut request = self.agent.resume(&self.session.id);
        if let Some(asker) = &self.keyboard.asker {
            let run = self.session.store.load(&self.session.id.as_str().into()).await?;
            for pending in Vec::from_iter(run.pending()) {
                request = request.decide(&pending.id, asker.decide(pending).await);
            }
        }
        self.turns(request).await
    }

    /// Lines that came too late for a turn begin the next, or wait for it after a stop.
    async fn turns(&mut self, mut request: Request) -> Result<(), Error> {
        loop {
            let stop = self.turn(request).await?;
            let late: Vec<_> = self.keyboard.take_unread();
            if late.is_empty() {
                return Ok(());
            } else if stop != Stop::Finished {
                self.notes.push(Message::User(late));
                return Ok(());
            }
            request = self.request(Prompt(late));
        }
    }

    async fn turn(&mut self, request: Request) -> Result<Stop, Error> {
        let cancellation = CancellationToken::new();
        let request = self.session.within(request)?.cancel_on(cancellation.clone());
        let ending = tokio::select! {
            // The keyboard's notes come after the events before them.
            biased;
            ending = run::watch(self.keyboard.attend(request), self.output, &self.session.id) => ending?,
            never = self.keyboard.listen(&cancellation, || self.undo.begin_turn()) => match never {},
        };
        match &ending.error {
            Some(error) if self.keyboard.asker.is_some() => {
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
        Ok(ending.stop)
    }

    fn change_model(&mut self, name: &str) -> Result<(), Error> {
        self.agent = self.session.setup.change_model(name, self.base.clone())?;
        terminal::note(&format!("Going on with {}.", self.agent.model()));
        Ok(())
    }

    async fn compact(&mut self) -> Result<(), Error> {
        let cancellation = CancellationToken::new();
        let mut compacting =
            Box::pin(self.agent.resume(&self.session.id).cancel_on(cancellation.clone()).compact());
        let compacted = tokio::select! {
            compacted = &mut compacting => compacted,
            () = signal::stopped() => {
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
