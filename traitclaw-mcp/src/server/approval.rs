//! Approvals and tools' questions, put to the client's user by elicitation.

use async_trait::async_trait;
use serde_json::json;
use traitclaw_core::internal::text::plain;
use traitclaw_core::{Approver, Decision, Pending, ToolContext};

use crate::{Caller, CallerError, ElicitationAnswer};

/// The name under which approval is asked for.
pub(super) const QUESTION: &str = "approval";

#[async_trait]
impl Approver for Caller {
    async fn approve(&self, pending: &Pending, _: &ToolContext) -> Decision {
        let Pending { call, reason, preview, .. } = pending;
        let what = preview.as_deref().unwrap_or(&call.arguments);
        let message = plain(&format!("Allow `{}`? {reason}.\n\n{what}", call.name)).into_owned();
        // Accepting is the approval, so there is nothing that must be filled in.
        let always = json!({
            "type": "boolean",
            "title": "Allow calls like this from now on",
            "default": false,
        });
        let form = json!({"type": "object", "properties": {"always": always}});
        match self.elicit(QUESTION, message, form).await {
            Ok(ElicitationAnswer::Accept(fields)) if fields["always"] == true => {
                Decision::ApproveAlways
            }
            Ok(ElicitationAnswer::Accept(_)) => Decision::Approve,
            Ok(_) => Decision::deny("the user did not approve it"),
            Err(error @ CallerError::Unsupported(_)) => {
                Decision::Deny(format!("it needs approval ({reason}), and {error} to ask by"))
            }
            Err(error) => Decision::Deny(error.to_string()),
        }
    }

    async fn answer(&self, pending: &Pending, _: &ToolContext) -> Decision {
        let fields = json!({"answer": {"type": "string", "title": "Your answer"}});
        let form = json!({"type": "object", "properties": fields, "required": ["answer"]});
        match self.elicit("answer", &pending.reason, form).await {
            Ok(ElicitationAnswer::Accept(fields)) => {
                Decision::answer(fields["answer"].as_str().unwrap_or_default())
            }
            Ok(_) => Decision::deny("The user did not answer."),
            Err(error) => Decision::Deny(format!("No one can be asked: {error}")),
        }
    }
}
