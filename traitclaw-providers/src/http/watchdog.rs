use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::task::coop::unconstrained;
use tokio::time::{Instant, Sleep};
use traitclaw_core::{ModelError, ModelErrorKind};

/// Ends a wait for a provider that has gone silent.
///
/// One timer serves a whole request. It is moved only when it fires, not for each chunk.
pub(super) struct Watchdog<'a> {
    timer: Pin<&'a mut Sleep>,
    pub(super) limit: Duration,
}

impl<'a> Watchdog<'a> {
    pub(super) fn new(timer: Pin<&'a mut Sleep>, limit: Duration) -> Self {
        Self { timer, limit }
    }

    pub(super) fn watch<T>(
        &mut self,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<Result<T, ModelError>>,
    ) -> impl Future<Output = Result<T, ModelError>> {
        let mut due = None;
        poll_fn(move |cx| {
            if let ready @ Poll::Ready(_) = poll(cx) {
                return ready;
            }
            let due = *due.get_or_insert_with(|| Instant::now() + self.limit);
            if due < self.timer.deadline() {
                self.timer.as_mut().reset(due);
            }
            loop {
                // A server that never lets up would use all the budget that the timer needs to fire.
                ready!(Pin::new(&mut unconstrained(self.timer.as_mut())).poll(cx));
                if self.timer.deadline() >= due {
                    let message = format!("nothing came for {:?} (idle_timeout)", self.limit);
                    return Poll::Ready(Err(ModelError::new(ModelErrorKind::Connection, message)));
                }
                self.timer.as_mut().reset(due);
            }
        })
    }
}
