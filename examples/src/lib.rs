//! What the examples share, and the tests of the code in the README and the book.

use traitclaw::testing::ScriptedModel;
use traitclaw::{Agent, AgentBuilder};

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));

/// An agent on the model that `TRAITCLAW_MODEL` names or, so that no key is needed, on `script`.
pub fn agent_or_script(script: ScriptedModel) -> AgentBuilder {
    match std::env::var_os("TRAITCLAW_MODEL") {
        Some(_) => Agent::builder(),
        None => Agent::builder().model(script),
    }
}
