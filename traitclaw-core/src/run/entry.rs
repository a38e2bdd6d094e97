use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{CallState, Counted, OpenCall, Run, SincePrompt};
use crate::{CallKind, Content, Decision, Failure, Message, Reply, Stop, ToolResult, Usage, Wait};

/// One fact in the life of a [`Run`]. Every change to a run is one, so its entries rebuild it.
///
/// Entries hold what happened and not why, so that a journal reads the same under any limits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Entry {
    /// The conversation got its id: at its start, and again where it was forked.
    Began(Uuid),
    /// A new prompt came.
    Prompted(Vec<Content>),
    /// A message was added after the prompt, or from an earlier history.
    Said(Message),
    /// The model replied.
    Replied {
        /// The reply, with an id on every call.
        reply: Reply,
        /// How each of its calls may be run.
        calls: Vec<CallKind>,
    },
    /// A call of the open turn is about to run.
    CallStarted {
        /// Its position in the turn.
        index: usize,
    },
    /// A call waits.
    CallWaiting {
        /// Its position in the turn.
        index: usize,
        /// What for.
        wait: Box<Wait>,
    },
    /// Someone decided about a call that waited.
    CallDecided {
        /// Its position in the turn.
        index: usize,
        /// The decision.
        decision: Decision,
        /// Who made it.
        by: Option<String>,
    },
    /// A call has its result.
    CallFinished {
        /// Its position in the turn.
        index: usize,
        /// The result.
        result: ToolResult,
    },
    /// The turn's results entered the history.
    TurnClosed {
        /// How many turns in a row, this one included, had these calls and results.
        repeats: u32,
        /// What the model is told after the last result.
        note: Option<String>,
    },
    /// Tokens were used outside the run's own replies, as by a sub-agent.
    Used(Usage),
    /// A tool saved a value in the conversation.
    Saved {
        /// Its key.
        key: String,
        /// The value.
        value: Value,
    },
    /// Old results were replaced by shorter texts, to make room. Each is named by its place in
    /// [`Run::messages`].
    ResultsCut(Vec<(usize, String)>),
    /// The first messages were replaced by a summary, to make room.
    Summarized {
        /// How many. The prompt and the newest user's message among them stay.
        messages: usize,
        /// The summary.
        summary: String,
    },
    /// A hook refused the last messages. They leave the history until the run is resumed.
    Withdrawn {
        /// How many.
        messages: usize,
    },
    /// The run stopped.
    Stopped(Stop),
    /// The run went on.
    Resumed,
}

/// The journal, for a [driver](crate::driver) or a store.
impl Run {
    /// From now on, keeps each new entry until [`take_entries`](Self::take_entries).
    pub fn keep_entries(&mut self) {
        self.process.unjournaled.get_or_insert_default();
    }

    /// The entries since this was last asked. Commit them together or not at all.
    pub fn take_entries(&mut self) -> Vec<Entry> {
        self.process.unjournaled.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Stops keeping entries.
    pub fn forget_entries(&mut self) {
        self.process.unjournaled = None;
    }

    /// Applies an entry, and keeps it for the journal.
    pub fn record(&mut self, entry: Entry) {
        if let Some(entries) = &mut self.process.unjournaled {
            entries.push(entry.clone());
        }
        self.apply(entry);
    }

    /// Rebuilds a run from its journal.
    pub fn replay(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut run = Self::with_id(Uuid::nil());
        entries.into_iter().for_each(|entry| run.apply(entry));
        run
    }

    /// Replays one entry of a journal.
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Began(id) => self.id = id,
            Entry::Prompted(content) => {
                let at = self.messages.len();
                self.since_prompt =
                    SincePrompt { prompt: at, calls_from: at, ..SincePrompt::default() };
                self.messages.push(Message::User(content));
            }
            Entry::Said(message) => {
                self.since_prompt.last_finish = None;
                self.messages.push(message);
            }
            Entry::Replied { reply, calls } => self.apply_reply(reply, calls),
            Entry::CallStarted { index } => self.change_call(index, |state| match state {
                CallState::Ready(decided) => CallState::Running(decided),
                state => state,
            }),
            Entry::CallWaiting { index, mut wait } => {
                self.waits += 1;
                // Calls that ran side by side on copies of the run may have taken the same number.
                wait.pending.id = self.wait_id(self.waits);
                self.change_call(index, |_| CallState::Waiting(wait));
            }
            Entry::CallDecided { index, decision, .. } => {
                self.change_call(index, |state| match state {
                    CallState::Waiting(wait) => {
                        CallState::Ready(Some(Box::new(wait.decided(decision))))
                    }
                    state => state,
                })
            }
            Entry::CallFinished { index, result } => {
                self.change_call(index, |_| CallState::Done(result))
            }
            Entry::TurnClosed { repeats, note } => self.close_turn(repeats, note),
            Entry::Used(usage) => self.count(usage),
            Entry::Saved { key, value } => drop(self.saved.insert(key, value)),
            Entry::ResultsCut(results) => self.apply_cuts(results),
            Entry::Summarized { messages, summary } => self.apply_summary(messages, summary),
            Entry::Stopped(stop) => self.since_prompt.stop = Some(stop),
            Entry::Withdrawn { messages } => self.apply_withdrawal(messages),
            Entry::Resumed => {
                if let Some(withdrawn) = &mut self.since_prompt.refused {
                    self.messages.append(withdrawn);
                }
                if self.since_prompt.stop.take().is_some_and(Stop::is_limit) {
                    self.since_prompt.counted = Counted::default();
                }
            }
        }
    }

    fn apply_reply(&mut self, reply: Reply, calls: Vec<CallKind>) {
        self.replies += 1;
        self.since_prompt.refused = None;
        self.since_prompt.turns += 1;
        self.since_prompt.counted.turns += 1;
        self.count(reply.usage);
        let parts = reply.parts.iter().enumerate().filter(|(_, part)| part.as_call().is_some());
        let open = parts.zip(calls).map(|((part, _), kind)| OpenCall {
            part,
            kind,
            state: CallState::Ready(None),
        });
        self.open.clear();
        self.open.extend(open);
        self.since_prompt.last_finish = Some(reply.finish);
        self.messages.push(Message::Assistant(reply.parts));
    }

    fn close_turn(&mut self, repeats: u32, note: Option<String>) {
        let mut all_invalid = true;
        for open in self.open.drain(..) {
            if let CallState::Done(result) = open.state {
                all_invalid &= matches!(
                    result.failure,
                    Some(Failure::UnknownTool | Failure::BadArguments | Failure::CutOff)
                );
                self.messages.push(Message::Tool(result));
            }
        }
        if let (Some(note), Some(Message::Tool(last))) = (note, self.messages.last_mut()) {
            last.content.push(note.into());
        }
        let counted = &mut self.since_prompt.counted;
        counted.repeats = repeats;
        counted.invalid_turns = if all_invalid { counted.invalid_turns + 1 } else { 0 };
        self.since_prompt.last_finish.take_if(|finish| *finish != crate::Finish::Refused);
    }

    fn count(&mut self, usage: Usage) {
        self.since_prompt.usage += usage;
        self.since_prompt.counted.usage += usage;
    }

    fn change_call(&mut self, index: usize, change: impl FnOnce(CallState) -> CallState) {
        if let Some(open) = self.open.get_mut(index) {
            open.state = change(std::mem::replace(&mut open.state, CallState::Ready(None)));
        }
    }
}
