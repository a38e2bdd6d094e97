use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a run stopped. Every stop but [`Finished`](Self::Finished) can be resumed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model gave its answer.
    Finished,
    /// A call waits for approval.
    ApprovalNeeded,
    /// A call waits for a result from outside.
    AnswerNeeded,
    /// It was cancelled.
    Cancelled,
    /// It reached the limit on turns.
    TurnLimit,
    /// It used up its tokens.
    TokenLimit,
    /// It used up its money.
    CostLimit,
    /// It used up its time.
    TimeLimit,
    /// The model's reply hit the output limit.
    CutOff,
    /// The model declined.
    Refused,
    /// The model kept making the same calls for the same results.
    Repeating,
    /// The model kept calling unknown tools or writing bad arguments.
    InvalidCalls,
    /// The model kept giving typed answers that were not valid.
    InvalidAnswer,
    /// A hook refused a prompt, a request or a reply.
    Blocked,
    /// The provider failed.
    ModelFailed,
    /// A tool returned a fatal error.
    ToolFailed,
    /// The run could not be set up or stored.
    Failed,
}

impl Stop {
    /// Whether something went wrong that resuming alone is unlikely to cure.
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Refused | Self::Blocked | Self::ModelFailed | Self::ToolFailed | Self::Failed
        )
    }

    /// Whether the run waits for an approval or an answer.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::ApprovalNeeded | Self::AnswerNeeded)
    }

    pub(super) fn is_limit(self) -> bool {
        use Stop::{
            CostLimit, CutOff, InvalidAnswer, InvalidCalls, Repeating, TokenLimit, TurnLimit,
        };
        matches!(
            self,
            TurnLimit | TokenLimit | CostLimit | CutOff | Repeating | InvalidCalls | InvalidAnswer
        )
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "the model finished",
            Self::ApprovalNeeded => "a call needs approval; approve or deny it to go on",
            Self::AnswerNeeded => "a call waits for an answer; give it to go on",
            Self::Cancelled => "the run was cancelled; resume it to go on",
            Self::TurnLimit => "the run reached its limit on turns; resume it, or raise the limit",
            Self::TokenLimit => "the run used up its tokens; resume it, or raise the budget",
            Self::CostLimit => "the run reached its cost limit; resume it, or raise the budget",
            Self::TimeLimit => "the run used up its time; resume it, or raise the budget",
            Self::CutOff => "the model's reply was cut off; resume the run, or raise the output limit",
            Self::Refused => "the model declined to answer",
            Self::Repeating => "the model kept repeating the same calls; rephrase the prompt, or try another model",
            Self::InvalidCalls => "the model kept making calls that fit no tool; check the tools' descriptions, or try another model",
            Self::InvalidAnswer => "the model gave no valid answer; resume the run, or raise `max_retries`",
            Self::Blocked => "a hook refused",
            Self::ModelFailed => "the model failed",
            Self::ToolFailed => "a tool ended the run",
            Self::Failed => "the run could not go on",
        })
    }
}
