use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Stop, Usage};

/// The bounds of one run. A run that reaches one stops, and resuming it starts the count afresh.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Most model requests. Default: 100.
    pub max_turns: u32,
    /// Most input and output tokens together, sub-agents included. Default: none.
    pub max_tokens: Option<u64>,
    /// Highest [`Usage::cost`], sub-agents included. Default: none.
    pub max_cost: Option<f64>,
    /// Longest time from `run` or `resume`. Default: none.
    pub max_time: Option<Duration>,
    /// Most text in one tool result; the middle of a longer one is left out. Default: 64 KiB.
    pub max_result_bytes: usize,
    /// Most bytes of images and documents in one tool result. Default: 20 MiB.
    pub max_media_bytes: usize,
    /// How long a tool with no timeout of its own may run. Default: 10 minutes.
    pub tool_timeout: Duration,
    /// Turns in a row with the same calls and results before the model is told so. Two more stop
    /// the run. Default: 3.
    pub max_repeats: u32,
    /// Turns in a row in which every call is unknown, malformed or cut off. Default: 5.
    pub max_invalid_turns: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_turns: 100,
            max_tokens: None,
            max_cost: None,
            max_time: None,
            max_result_bytes: 64 << 10,
            max_media_bytes: 20 << 20,
            tool_timeout: Duration::from_secs(600),
            max_repeats: 3,
            max_invalid_turns: 5,
        }
    }
}

impl Limits {
    /// The budget that `spent` has used up, if any.
    pub fn exhausted_by(&self, spent: &Usage) -> Option<Stop> {
        if self.max_tokens.is_some_and(|most| spent.total_tokens() >= most) {
            return Some(Stop::TokenLimit);
        }
        self.max_cost
            .is_some_and(|most| spent.cost >= most || most.is_nan())
            .then_some(Stop::CostLimit)
    }
}
