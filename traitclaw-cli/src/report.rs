//! How a run ended, for a program and for a person.

use serde_json::{Value, json};
use traitclaw::{CallRecord, Need, Output, Pending, RunError, Stop};

use crate::error::Error;
use crate::terminal;

pub(crate) struct Ending {
    pub(crate) stop: Stop,
    pub(crate) error: Option<String>,
    pub(crate) output: Output,
}

impl Ending {
    pub(crate) fn finished(output: Output) -> Self {
        Self { stop: Stop::Finished, error: None, output }
    }

    pub(crate) fn stopped(error: RunError) -> Self {
        Self { stop: error.stop(), error: Some(error.to_string()), output: error.into_output() }
    }

    pub(crate) fn to_json(&self, session: &str) -> Value {
        let Output { content, tool_calls, usage, run, .. } = &self.output;
        json!({
            "content": content,
            "tool_calls": tool_calls.iter().map(call_json).collect::<Vec<_>>(),
            "usage": usage,
            "stop": self.stop,
            "error": self.error,
            "session": session,
            "pending": run.pending().map(pending_json).collect::<Vec<_>>(),
        })
    }

    /// Says on standard error why the run stopped, and how to go on.
    pub(crate) fn explain(&self, session: &str) {
        let Some(error) = &self.error else { return };
        if self.stop.is_failure() {
            terminal::error(error)
        } else {
            terminal::note(&format!("Stopped: {error}"))
        }
        let mut pending = self.output.run.pending().peekable();
        if pending.peek().is_none() && self.stop != Stop::Failed {
            terminal::note(&format!("To go on: traitclaw sessions resume {}", quoted(session)));
        }
        pending.for_each(|pending| terminal::note(&describe(pending, session)));
    }
}

pub(crate) fn not_started(error: &Error) -> Value {
    let mut json = Ending {
        stop: Stop::Failed,
        error: Some(error.to_string()),
        output: traitclaw::Run::new().into_output(),
    }
    .to_json("");
    json["session"] = Value::Null;
    json
}

/// Arguments as JSON where they are that, else as the text that the model wrote.
fn arguments_json(arguments: &str) -> Value {
    if arguments.trim().is_empty() {
        json!({})
    } else {
        serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
    }
}

fn call_json(call: &CallRecord) -> Value {
    json!({"id": call.id, "name": call.name, "arguments": arguments_json(&call.arguments), "result": call.result, "is_error": call.is_error})
}

pub(crate) fn pending_json(pending: &Pending) -> Value {
    let Pending { id, need, call, reason, preview, .. } = pending;
    json!({"id": id, "need": need, "name": call.name, "arguments": arguments_json(&call.arguments), "reason": reason, "preview": preview})
}

/// A waiting call, with the commands that decide it.
pub(crate) fn describe(pending: &Pending, session: &str) -> String {
    let Pending { call, reason, .. } = pending;
    let (id, session) = (quoted(&pending.id), quoted(session));
    let shown = pending.preview.as_deref().unwrap_or(&call.arguments);
    match pending.need {
        Need::Answer => format!(
            "{} asks: {reason}\n  traitclaw sessions answer {session} --call {id} TEXT",
            call.name
        ),
        _ => format!(
            "{} waits: {reason}\n{shown}\n  traitclaw sessions approve {session} {id}\n  traitclaw sessions deny {session} {id}",
            call.name
        ),
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "ID".into(), Into::into)
}
