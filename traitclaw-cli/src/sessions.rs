//! `traitclaw sessions`.

use serde_json::{Value, json};
use traitclaw::driver::Entry;
use traitclaw::session::{SessionInfo, SessionStore, SqliteStore};
use traitclaw::{Content, Decision, Message, Run, Stop};

use crate::args::{Options, OutputFormat, SessionsCommand, StoredCommand, Waiting};
use crate::error::{Error, Exit};
use crate::session::{self, Session};
use crate::setup::SetupOptions;
use crate::{report, run, terminal};

pub(crate) async fn dispatch(command: SessionsCommand, options: Options) -> Result<Exit, Error> {
    let store = session::store()?;
    let as_text = options.output == OutputFormat::Text;
    let (waiting, decision) = match command {
        SessionsCommand::Resume { id } => (Waiting { id, call: None }, None),
        SessionsCommand::Approve { waiting, always: true, .. } => {
            (waiting, Some(Decision::ApproveAlways))
        }
        SessionsCommand::Approve { waiting, arguments, .. } => {
            (waiting, Some(arguments.map_or(Decision::Approve, Decision::Edit)))
        }
        SessionsCommand::Deny { waiting, reason } => (waiting, Some(Decision::Deny(reason))),
        SessionsCommand::Answer { id, text, call } => {
            (Waiting { id, call }, Some(Decision::answer(text)))
        }
        SessionsCommand::Stored(command) => {
            return manage(command, &store, as_text).await.map(|()| Exit::Finished);
        }
    };
    run::drive(resume(store, waiting, decision, options.setup).await, options.output).await
}

async fn manage(command: StoredCommand, store: &SqliteStore, as_text: bool) -> Result<(), Error> {
    match command {
        StoredCommand::List => list(&store.list(None).await?, as_text),
        StoredCommand::Show { id } => show(&id, store.read(&id.as_str().into()).await?, as_text),
        StoredCommand::Export { id } => {
            terminal::print_json_text(store.export(&id.into()).await?.trim_end())
        }
        StoredCommand::Fork { id, new_id } => {
            store.fork(&id.into(), &new_id).await?;
            terminal::print(&new_id)
        }
        StoredCommand::Rm { ids } => {
            for id in ids {
                store.delete(&id.into()).await?;
            }
            Ok(())
        }
    }
}

async fn resume(
    store: SqliteStore,
    Waiting { id, call }: Waiting,
    decision: Option<Decision>,
    options: SetupOptions,
) -> Result<(traitclaw::Request, String), Error> {
    let call = match call {
        None if decision.is_some() => Some(only_pending(&store.load(&id.as_str().into()).await?)?),
        call => call,
    };
    let mut session = Session::existing(store, id, options).await?;
    let mut request = session.agent().await?.resume(&session.id);
    if let Some((call, decision)) = call.zip(decision) {
        let user = std::env::var("USER").or_else(|_| std::env::var("USERNAME"));
        let user = user.unwrap_or_else(|_| "the command line".into());
        request = request.decide(call, decision).by(user);
    }
    Ok((session.within(request)?, session.id))
}

fn only_pending(run: &Run) -> Result<String, Error> {
    match &run.pending().map(|pending| pending.id.clone()).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::Usage(
            "no call waits in this session; to go on, use `sessions resume`".into(),
        )),
        several => Err(Error::Usage(format!(
            "several calls wait; add one of their ids: {}",
            several.join(", ")
        ))),
    }
}

fn list(sessions: &[SessionInfo], as_text: bool) -> Result<(), Error> {
    let updated =
        |session: &SessionInfo| jiff::Timestamp::try_from(session.updated).unwrap_or_default();
    if !as_text {
        let row = |session: &SessionInfo| json!({"id": session.id, "title": session.title, "updated": updated(session).to_string(), "stop": session.stop});
        return terminal::print_json(&sessions.iter().map(row).collect::<Value>());
    }
    for session in sessions {
        let time =
            updated(session).to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R");
        terminal::print(&format!(
            "{:12}  {time}  {:15}  {}",
            session.id,
            state(session.stop),
            terminal::one_line(&session.title, 60)
        ))?;
    }
    Ok(())
}

fn state(stop: Option<Stop>) -> String {
    json!(stop).as_str().unwrap_or("unfinished").into()
}

/// The whole history from the journal, which making room does not shorten.
fn history(entries: &[Entry]) -> Vec<Message> {
    let message = |entry: &Entry| match entry {
        Entry::Prompted(content) => Some(Message::User(content.clone())),
        Entry::Said(message) => Some(message.clone()),
        Entry::Replied { reply, .. } => Some(Message::Assistant(reply.parts.clone())),
        Entry::CallFinished { result, .. } => Some(Message::Tool(result.clone())),
        _ => None,
    };
    entries.iter().filter_map(message).collect()
}

fn show(id: &str, entries: Vec<Entry>, as_text: bool) -> Result<(), Error> {
    let (messages, run) = (history(&entries), Run::replay(entries));
    if !as_text {
        let pending: Value = run.pending().map(report::pending_json).collect();
        return terminal::print_json(
            &json!({"id": id, "stop": run.stopped(), "messages": messages, "pending": pending}),
        );
    }
    for message in &messages {
        match message {
            Message::User(content) => {
                terminal::print(&format!("user: {}", Content::join_text(content)))?
            }
            Message::Assistant(_) if message.text().is_empty() => {}
            Message::Assistant(_) => terminal::print(&format!("assistant: {}", message.text()))?,
            Message::Tool(result) => terminal::print(&format!(
                "{} {}: {}",
                result.name,
                if result.is_error() { "failed" } else { "gave" },
                result.text()
            ))?,
        };
        message.calls().try_for_each(|call| {
            terminal::print(&format!("call: {} {}", call.name, call.arguments))
        })?;
    }
    run.pending().try_for_each(|pending| terminal::print(&report::describe(pending, id)))?;
    terminal::print(&format!("[{}]", state(run.stopped())))
}
