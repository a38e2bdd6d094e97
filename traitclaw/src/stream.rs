use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures_util::Stream;
use futures_util::future::BoxFuture;
use traitclaw_core::{CancellationToken, Event, Output};

use crate::{Request, RunError, lock};

/// The events of a run. The last item is [`Event::Finished`] or the error.
///
/// The run moves only while this is polled, and dropping it cancels the run.
#[must_use = "a stream does nothing until it is polled"]
pub struct EventStream {
    run: Option<BoxFuture<'static, Result<Output, RunError>>>,
    end: Option<Result<Output, RunError>>,
    arriving: Arc<Mutex<Arriving>>,
    ready: VecDeque<Event>,
    cancellation: CancellationToken,
}

#[derive(Default)]
struct Arriving {
    events: VecDeque<Event>,
    /// Set only while the reader sleeps, so events made during a poll wake no one.
    reader: Option<Waker>,
}

impl EventStream {
    pub(crate) fn new(request: Request) -> Self {
        let arriving = Arc::new(Mutex::new(Arriving::default()));
        let cancellation = request
            .cancellation
            .as_ref()
            .map_or_else(CancellationToken::new, CancellationToken::child_token);
        let queue = Arc::downgrade(&arriving);
        let request = request.cancel_on(cancellation.clone()).on_event(move |event| {
            let Some(queue) = queue.upgrade() else { return };
            let mut queue = lock(&queue);
            queue.events.push_back(event);
            if let Some(reader) = queue.reader.take() {
                reader.wake();
            }
        });
        Self {
            run: Some(request.into_future()),
            end: None,
            arriving,
            ready: VecDeque::new(),
            cancellation,
        }
    }

    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<Event, RunError>> {
        std::future::poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Stops the run. Read on to the error, which carries it.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }
}

impl Stream for EventStream {
    type Item = Result<Event, RunError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if let (true, Some(run)) = (this.ready.is_empty(), &mut this.run) {
            lock(&this.arriving).reader = None;
            if let Poll::Ready(end) = run.as_mut().poll(cx) {
                (this.run, this.end) = (None, Some(end));
            }
            let mut arriving = lock(&this.arriving);
            std::mem::swap(&mut arriving.events, &mut this.ready);
            if this.ready.is_empty() && this.run.is_some() {
                arriving.reader = Some(cx.waker().clone());
                return Poll::Pending;
            }
        }
        Poll::Ready(match this.ready.pop_front() {
            Some(event) => Some(Ok(event)),
            None => this.end.take().map(|end| end.map(|output| Event::Finished(Box::new(output)))),
        })
    }
}
