//! Who may approve a call, and what "always" has approved.

use crate::internal::panic::caught;
use crate::permission::{Verdict, allows, rules_for};
use crate::{Access, Decision, Gate, Need, Pending, Rule, ToolContext, ToolDefinition};

/// Where a conversation keeps what was approved with "always".
const GRANTS: &str = "traitclaw.grants";

impl Gate {
    /// The verdict, less the questions that "always" has answered.
    pub(super) fn judge(&self, tool: &ToolDefinition, access: &Access) -> Verdict {
        let granted =
            || self.authority(tool, access).lineage().flat_map(Gate::grants).collect::<Vec<_>>();
        match self.verdict(tool, access) {
            Verdict::Ask(_) if allows(&granted(), tool, access) => Verdict::Allow,
            verdict => verdict,
        }
    }

    /// The outermost gate whose mode or rules hold the call back. Only its approver, or one above,
    /// may let the call through: a sub-agent's own must not widen its parent's permissions.
    pub(super) fn authority(&self, tool: &ToolDefinition, access: &Access) -> &Gate {
        let mut unmarked = tool.clone();
        unmarked.policy.approval = false;
        let objects = |gate: &&Gate| gate.permissions.judge(&unmarked, access) != Verdict::Allow;
        self.lineage().filter(objects).last().unwrap_or(self)
    }

    /// Asks the nearest approver. With none, or if it panics or the run is cancelled, the call waits.
    pub(super) async fn ask(&self, pending: &Pending, cx: &ToolContext) -> Decision {
        let Some(approver) = &self.nearest_with_approver().approver else { return Decision::Later };
        let decision = caught(async {
            match pending.need {
                Need::Approval => approver.approve(pending, cx).await,
                Need::Answer => approver.answer(pending, cx).await,
            }
        });
        tokio::select! {
            biased;
            () = cx.gate().cancelled() => Decision::Later,
            decision = decision => decision.unwrap_or(Decision::Later),
        }
    }

    /// Approves calls like this one for the rest of the conversation of whoever was asked.
    pub(super) fn grant(&self, tool: &ToolDefinition, access: &Access) {
        let asked = self.authority(tool, access).nearest_with_approver();
        if let Err(error) =
            asked.conversation.save(GRANTS, &[asked.grants(), rules_for(tool, access)].concat())
        {
            tracing::warn!(%error, "an approval could not be remembered, and will be asked for again");
        }
    }

    fn grants(&self) -> Vec<Rule> {
        self.conversation.load(GRANTS).ok().flatten().unwrap_or_default()
    }

    /// With none, the outermost gate, whose caller decides.
    fn nearest_with_approver(&self) -> &Gate {
        self.lineage().find(|gate| gate.approver.is_some() || gate.parent.is_none()).unwrap_or(self)
    }
}
