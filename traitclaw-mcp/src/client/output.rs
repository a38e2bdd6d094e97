//! The end of what a server printed, for an error to show.

use std::sync::{Arc, Mutex};

use traitclaw_core::internal::lock;
use traitclaw_core::internal::text::tail;

use super::target::Target;

const SHOWN_BYTES: usize = 2000;

/// The last bytes that a server printed. A clone is a handle.
#[derive(Clone, Default)]
pub(super) struct Output(Arc<Mutex<Vec<u8>>>);

impl Output {
    pub(super) fn record(&self, bytes: &[u8]) {
        let mut kept = lock(&self.0);
        kept.extend_from_slice(bytes);
        // More is kept than is shown, so that a secret is still whole when it is looked for.
        let excess = kept.len().saturating_sub(4 * SHOWN_BYTES);
        kept.drain(..excess);
    }

    pub(super) fn end(&self, target: &Target) -> String {
        let text = target.hide_secrets(&String::from_utf8_lossy(&lock(&self.0)));
        let lines = text.lines().filter(|line| !line.contains("\"jsonrpc\""));
        tail(lines.collect::<Vec<_>>().join("\n").trim(), SHOWN_BYTES).into()
    }
}
