use std::ops::Range;

use super::{CallState, Run};
use crate::{Failure, Finish, Invocation, Limits, Message, Need, Stop};

/// Cut-off calls are dear, so fewer of them are borne than of other invalid ones.
const MAX_CUT_OFF_TURNS: u32 = 3;

/// What a driver must do next.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Ask the model with [`Run::messages`], and tell [`Run::replied`].
    AskModel,
    /// Run these calls side by side, and tell [`Run::call_ended`] of each.
    RunCalls(Vec<Invocation>),
    /// Tell [`Run::stop`]. A driver that does not accept an answer may [`Run::say`] why instead.
    Stop(Stop),
}

impl Run {
    /// What to do next, when no call is in flight.
    pub fn next(&self, limits: &Limits) -> Step {
        if let Some(stop) = self.since_prompt.stop {
            return Step::Stop(stop);
        }
        if !self.open.is_empty() {
            let ready: Vec<_> =
                self.next_batch().filter_map(|index| self.invocation(index)).collect();
            return match self.pending().next() {
                _ if !ready.is_empty() => Step::RunCalls(ready),
                Some(pending) if pending.need == Need::Answer => Step::Stop(Stop::AnswerNeeded),
                _ => Step::Stop(Stop::ApprovalNeeded),
            };
        }
        match self.since_prompt.last_finish {
            Some(Finish::Complete) => Step::Stop(Stop::Finished),
            Some(Finish::CutOff) => Step::Stop(Stop::CutOff),
            Some(Finish::Refused) => Step::Stop(Stop::Refused),
            Some(Finish::Paused) | None => {
                self.limit_reached(limits).map_or(Step::AskModel, Step::Stop)
            }
        }
    }

    /// The first call with no result, and its neighbours if they may all run together.
    fn next_batch(&self) -> Range<usize> {
        let first =
            self.open.iter().take_while(|open| matches!(open.state, CallState::Done(_))).count();
        let together = self.open[first..].iter().take_while(|open| open.kind.concurrent).count();
        first..first + together.max(1)
    }

    fn invocation(&self, index: usize) -> Option<Invocation> {
        let (CallState::Ready(decided) | CallState::Running(decided)) =
            &self.open.get(index)?.state
        else {
            return None;
        };
        let call = self.open_call(index)?.clone();
        Some(Invocation {
            call,
            turn: self.replies.saturating_sub(1),
            index,
            decided: decided.clone(),
        })
    }

    fn limit_reached(&self, limits: &Limits) -> Option<Stop> {
        let counted = &self.since_prompt.counted;
        let was_cut_off = matches!(self.messages.last(), Some(Message::Tool(r)) if r.failure == Some(Failure::CutOff));
        if was_cut_off && counted.invalid_turns >= MAX_CUT_OFF_TURNS.min(limits.max_invalid_turns) {
            Some(Stop::CutOff)
        } else if counted.invalid_turns >= limits.max_invalid_turns.max(1) {
            Some(Stop::InvalidCalls)
        } else if counted.repeats >= limits.max_repeats.saturating_add(2) {
            Some(Stop::Repeating)
        } else if counted.turns >= limits.max_turns {
            Some(Stop::TurnLimit)
        } else {
            limits.exhausted_by(&counted.usage)
        }
    }
}
