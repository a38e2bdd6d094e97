//! What a user says, put to the hooks before any of it is kept.

use traitclaw_core::driver::Gate;
use traitclaw_core::{Conversation, Event, Prompt, Refusal};

use crate::Request;

impl Request {
    /// Lets the hooks change or refuse the request's prompt, if it has one.
    pub(super) async fn screen_prompt(&mut self) -> Result<(), Refusal> {
        let has_hooks = !self.agent.0.options.hooks.is_empty() || self.parent.is_some();
        if has_hooks && self.prompt.is_some() { Box::pin(self.ask_hooks()).await } else { Ok(()) }
    }

    async fn ask_hooks(&mut self) -> Result<(), Refusal> {
        let gate = self.gate_for_prompts();
        let Some(prompt) = &mut self.prompt else { return Ok(()) };
        let verdict = gate.before_prompt(prompt);
        let Some(time) = gate.limits.max_time else { return verdict.await };
        let late = |_| Err("the time was up before a hook had passed the prompt".into());
        tokio::time::timeout(time, verdict).await.unwrap_or_else(late)
    }

    /// The hooks and values of a request whose run has not begun.
    pub(super) fn gate_for_prompts(&self) -> Gate {
        let mut gate = self.gate_with_values(Conversation::new());
        gate.parent.clone_from(&self.parent);
        gate.cancellation.clone_from(&self.cancellation);
        gate.listener.clone_from(&self.listener);
        gate
    }
}

/// The inbox messages that the hooks pass, as they leave them.
pub(super) async fn screen_messages(gate: &Gate, messages: Vec<Prompt>) -> Vec<Prompt> {
    let mut passed = Vec::new();
    for mut message in messages {
        match gate.before_prompt(&mut message).await {
            Ok(()) => passed.push(message),
            Err(refusal) => {
                tracing::warn!("a hook refused a message from the inbox");
                gate.emit(|| Event::MessageRefused { reason: refusal.to_string() });
            }
        }
    }
    passed
}
