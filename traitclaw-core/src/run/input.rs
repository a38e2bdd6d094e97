//! What a driver tells a run, and the entries that follow from it.

use super::{CallState, INTERRUPTED, NOT_RUN, Run};
use crate::{
    CallKind, Entry, Failure, Finish, Limits, Message, Need, Outcome, PartKind, Prompt, Reply,
    Stop, ToolCall, ToolResult, Usage,
};

const CUT_OFF: &str = "Your reply was cut off at the output limit, so this call was not run. Make it again with less in it, in several calls if need be.";
const CONTINUE: &str =
    "Your reply was cut off at the output limit. Go on from exactly where it ended.";
const TRY_AGAIN: &str = "Try again.";

/// What a [driver](crate::driver) tells the run.
impl Run {
    /// A conversation that has this history. A call in it that has no result is given one, and a
    /// result with no call is left out.
    pub fn from_history(history: impl IntoIterator<Item = Message>) -> Self {
        let mut run = Self::new();
        run.import(history);
        run
    }

    /// Adds an earlier history, made whole as by [`from_history`](Self::from_history).
    pub fn import(&mut self, history: impl IntoIterator<Item = Message>) {
        self.withdraw_again();
        self.abandon_calls();
        let mut history = history.into_iter().peekable();
        while let Some(message) = history.next() {
            if matches!(message, Message::Tool(_)) {
                continue;
            }
            let calls: Vec<_> =
                message.calls().map(|call| ToolCall::new(&call.id, &call.name, "")).collect();
            self.record(Entry::Said(message));
            let mut results = Vec::new();
            while let Some(Message::Tool(result)) =
                history.next_if(|next| matches!(next, Message::Tool(_)))
            {
                results.push(result);
            }
            for call in &calls {
                let result = match results.iter().position(|result| result.call_id == call.id) {
                    Some(at) => results.remove(at),
                    None => ToolResult::failed(call, Failure::Interrupted, INTERRUPTED),
                };
                self.record(Entry::Said(Message::Tool(result)));
            }
        }
    }

    /// Takes a new prompt. Calls that were still open are answered as not run.
    pub fn prompt(&mut self, prompt: impl Into<Prompt>) {
        self.withdraw_again();
        self.abandon_calls();
        self.record(Entry::Prompted(prompt.into().0));
    }

    /// Adds a user's message to the work on the current prompt.
    pub fn say(&mut self, prompt: impl Into<Prompt>) {
        self.abandon_calls();
        self.record(Entry::Said(Message::user(prompt)));
    }

    /// Takes the model's reply. `kind_of` says how each call may be run.
    pub fn replied(
        &mut self,
        mut reply: Reply,
        limits: &Limits,
        kind_of: impl Fn(&ToolCall) -> CallKind,
    ) {
        let mut places = self.next_places();
        let mut calls = Vec::new();
        for part in &mut reply.parts {
            if let PartKind::Call(call) = &mut part.kind {
                places.name(call);
                calls.push(kind_of(call));
            }
        }
        // Half a call can look whole, so none is run from a reply that did not end well.
        let unrun = match reply.finish {
            Finish::CutOff => Some((Failure::CutOff, CUT_OFF)),
            Finish::Refused => Some((Failure::NotRun, NOT_RUN)),
            Finish::Complete | Finish::Paused => None,
        };
        self.record(Entry::Replied { reply, calls });
        if let Some((failure, message)) = unrun {
            (0..self.open.len()).for_each(|index| self.fail_call(index, failure, message));
            self.close_turn_if_done(limits.max_repeats);
        }
    }

    /// Notes that a call is about to have effects. Commit this before it does.
    pub fn call_started(&mut self, index: usize) {
        self.record(Entry::CallStarted { index });
    }

    /// Takes what came of a call. After [`Outcome::Fatal`], the driver stops the run.
    pub fn call_ended(&mut self, index: usize, outcome: Outcome, limits: &Limits) {
        if self.open.get(index).is_none_or(|open| matches!(open.state, CallState::Done(_))) {
            return;
        }
        self.keep_saved_values();
        match outcome {
            Outcome::Done(result) | Outcome::Fatal(result) => {
                self.record(Entry::CallFinished { index, result })
            }
            Outcome::Waiting(mut wait) => {
                wait.pending.id = self.wait_id(self.waits + 1);
                self.record(Entry::CallWaiting { index, wait });
            }
        }
        self.close_turn_if_done(limits.max_repeats);
    }

    /// Closes a turn whose calls all have results, after they ended on separate copies of the run.
    pub fn close_finished_turn(&mut self, limits: &Limits) {
        self.close_turn_if_done(limits.max_repeats);
    }

    /// Counts tokens that were used outside the run's own replies.
    pub fn used(&mut self, usage: Usage) {
        if usage != Usage::default() {
            self.record(Entry::Used(usage));
        }
    }

    /// Stops the run. Unless a call is pending, those that have no result are given one.
    pub fn stop(&mut self, stop: Stop) {
        if self.since_prompt.stop.is_some() {
            return;
        }
        self.keep_saved_values();
        if self.pending().next().is_some() {
            self.settle_calls_in_flight();
        } else {
            self.abandon_calls();
        }
        self.withdraw_again();
        self.record(Entry::Stopped(stop));
    }

    /// Goes on after a stop or a crash. A call that was in flight runs again only if it is
    /// repeatable; otherwise the model is told that its outcome is unknown.
    pub fn resume(&mut self) {
        if self.since_prompt.stop == Some(Stop::Finished) {
            return;
        }
        self.settle_calls_in_flight();
        let stopped = self.since_prompt.stop;
        self.record(Entry::Resumed);
        // Most providers refuse a history that ends with the model's own message.
        match (stopped, self.since_prompt.last_finish) {
            (Some(_), Some(Finish::CutOff)) => self.say(CONTINUE),
            (Some(_), Some(Finish::Refused)) => self.say(TRY_AGAIN),
            _ => {}
        }
    }

    /// Records what tools have saved in the conversation.
    pub fn keep_saved_values(&mut self) {
        let changes =
            self.process.conversation.as_ref().map(|c| c.take_changes()).unwrap_or_default();
        changes.into_iter().for_each(|(key, value)| self.record(Entry::Saved { key, value }));
    }

    /// For a copy that goes on away from its journal: no call in flight is run again, since a
    /// sub-agent would start afresh without its own, and repeat its effects.
    pub fn leave_journal(&mut self) {
        for open in &mut self.open {
            open.kind.repeatable &= !matches!(open.state, CallState::Running(_));
        }
    }

    fn settle_calls_in_flight(&mut self) {
        for index in 0..self.open.len() {
            if matches!(self.open[index].state, CallState::Running(_))
                && !self.open[index].kind.repeatable
            {
                self.fail_call(index, Failure::Interrupted, INTERRUPTED);
            }
        }
        self.close_turn_if_done(u32::MAX);
    }

    /// Gives every open call a result: that it was not run, or that its outcome is unknown.
    pub fn abandon_calls(&mut self) {
        for index in 0..self.open.len() {
            match &self.open[index].state {
                CallState::Done(_) => {}
                state if state.may_have_had_effects() => {
                    self.fail_call(index, Failure::Interrupted, INTERRUPTED)
                }
                _ => self.fail_call(index, Failure::NotRun, NOT_RUN),
            }
        }
        self.close_turn_if_done(u32::MAX);
    }

    fn fail_call(&mut self, index: usize, failure: Failure, message: &str) {
        if let Some(call) = self.open_call(index) {
            self.record(Entry::CallFinished {
                index,
                result: ToolResult::failed(call, failure, message),
            });
        }
    }

    fn close_turn_if_done(&mut self, warn_at: u32) {
        // From the end, where a call without a result is found soonest.
        if self.open.is_empty()
            || self.open.iter().rev().any(|open| !matches!(open.state, CallState::Done(_)))
        {
            return;
        }
        let repeats =
            if self.repeats_last_turn() { self.since_prompt.counted.repeats + 1 } else { 1 };
        let note = (repeats >= warn_at.max(2)).then(|| {
            format!("[You are repeating yourself: the same call gave the same result {repeats} times in a row. Do something else, or give your answer.]")
        });
        self.record(Entry::TurnClosed { repeats, note });
    }
}

impl CallState {
    fn may_have_had_effects(&self) -> bool {
        let has_run = |wait: &crate::Wait| {
            wait.was_tried || wait.paused.is_some() || wait.pending.need == Need::Answer
        };
        match self {
            Self::Ready(decided) => decided.as_ref().is_some_and(|decided| has_run(&decided.wait)),
            Self::Waiting(wait) => has_run(wait),
            Self::Running(_) | Self::Done(_) => true,
        }
    }
}
