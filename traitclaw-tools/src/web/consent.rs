//! A URL or a query can carry data out, so the first one to each receiver needs approval.

use traitclaw_core::{Access, Permission, ToolContext};

/// Who gets a request, as the conversation remembers it.
pub(super) struct Receiver(pub(super) String);

impl Receiver {
    fn key(&self) -> String {
        format!("traitclaw.fetched:{}", self.0)
    }

    /// Adds to `access` what sending to this receiver needs.
    pub(super) fn guard(&self, mut access: Access, cx: &ToolContext) -> Access {
        if cx.conversation().has(&self.key()) {
            return access;
        }
        let because = format!("nothing has been sent to {} yet", self.0);
        if cx.gate().mode() > Permission::ReadOnly {
            return access.needing(Permission::FullAccess, because);
        }
        // While planning, a need for more would be refused unasked, though nothing is changed.
        access.ask = Some(because);
        access
    }

    /// Notes that the gate has let a request through.
    pub(super) fn remember(&self, cx: &ToolContext) -> serde_json::Result<()> {
        cx.conversation().save(&self.key(), &true)
    }
}
