use serde_json::Value;

use super::{CallState, Run};
use crate::{Message, ToolCall};

impl Run {
    /// Whether the open turn has the same calls, with the same results, as the turn before it.
    pub(super) fn repeats_last_turn(&self) -> bool {
        let [before @ .., current] = &self.messages[..] else { return false };
        let Some([earlier, results @ ..]) =
            before.len().checked_sub(self.open.len() + 1).map(|at| &before[at..])
        else {
            return false;
        };
        let same_results = || {
            results.iter().zip(&self.open).all(|(old, new)| match (old, &new.state) {
                // The earlier one may end with our note about repeating.
                (Message::Tool(old), CallState::Done(new)) => {
                    old.content.starts_with(&new.content)
                        && (self.since_prompt.counted.repeats > 1
                            || old.content.len() == new.content.len())
                }
                _ => false,
            })
        };
        let calls = || earlier.calls().zip(current.calls());
        earlier.calls().count() == self.open.len()
            && calls().all(|(old, new)| old.name == new.name)
            && same_results()
            && calls().all(|(old, new)| same_arguments(old, new))
    }
}

fn same_arguments(a: &ToolCall, b: &ToolCall) -> bool {
    let parse = |call: &ToolCall| serde_json::from_str::<Value>(&call.arguments).ok();
    a.arguments == b.arguments || parse(a).is_some_and(|a| Some(a) == parse(b))
}
