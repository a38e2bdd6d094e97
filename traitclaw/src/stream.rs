use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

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
    mailbox: Arc<Mailbox>,
    /// The mailbox, as what wakes the run.
    run_waker: Waker,
    /// The mailbox's `reader`, to be compared without a lock.
    reader: Waker,
    ready: VecDeque<Event>,
    cancellation: CancellationToken,
}

/// Takes the run's events and wake-ups, so that a run is polled once for each delta and not again
/// to learn that it still waits.
struct Mailbox {
    /// None once the stream is dropped, since a tool's spawned work may go on reporting.
    events: Mutex<Option<VecDeque<Event>>>,
    reader: Mutex<Waker>,
    woken: AtomicBool,
    /// Events that are made during a poll are collected at its end, and need wake no one.
    polling: AtomicBool,
}

impl Mailbox {
    fn post(self: &Arc<Self>, event: Event) {
        let mut events = lock(&self.events);
        let Some(queue) = &mut *events else { return };
        queue.push_back(event);
        let is_awaited = !self.polling.load(Relaxed);
        drop(events);
        if is_awaited {
            self.wake_by_ref();
        }
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.woken.swap(true, AcqRel) {
            lock(&self.reader).wake_by_ref();
        }
    }
}

impl EventStream {
    pub(crate) fn new(request: Request) -> Self {
        let mailbox = Arc::new(Mailbox {
            events: Mutex::new(Some(VecDeque::new())),
            reader: Mutex::new(Waker::noop().clone()),
            woken: AtomicBool::new(true),
            polling: AtomicBool::new(false),
        });
        let cancellation = request
            .cancellation
            .as_ref()
            .map_or_else(CancellationToken::new, CancellationToken::child_token);
        let listener = mailbox.clone();
        let request =
            request.cancel_on(cancellation.clone()).on_event(move |event| listener.post(event));
        Self {
            run: Some(request.into_future()),
            end: None,
            run_waker: mailbox.clone().into(),
            reader: Waker::noop().clone(),
            mailbox,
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

    /// Moves the run on if anything has woken it, and collects its events.
    fn advance(&mut self, reader: &Waker) {
        let (Some(run), mailbox) = (&mut self.run, &*self.mailbox) else { return };
        if !self.reader.will_wake(reader) {
            self.reader.clone_from(reader);
            lock(&mailbox.reader).clone_from(reader);
        }
        if !(mailbox.woken.load(Acquire) && mailbox.woken.swap(false, AcqRel)) {
            return;
        }
        mailbox.polling.store(true, Relaxed);
        if let Poll::Ready(end) = run.as_mut().poll(&mut Context::from_waker(&self.run_waker)) {
            (self.run, self.end) = (None, Some(end));
        }
        // Under the lock, so that each event is either taken now or wakes the reader.
        if let Some(events) = &mut *lock(&mailbox.events) {
            mailbox.polling.store(false, Relaxed);
            std::mem::swap(events, &mut self.ready);
        }
    }
}

impl Drop for EventStream {
    fn drop(&mut self) {
        *lock(&self.mailbox.events) = None;
        *lock(&self.mailbox.reader) = Waker::noop().clone();
    }
}

impl Stream for EventStream {
    type Item = Result<Event, RunError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if this.ready.is_empty() {
            this.advance(cx.waker());
            if this.ready.is_empty() && this.run.is_some() {
                return Poll::Pending;
            }
        }
        Poll::Ready(match this.ready.pop_front() {
            Some(event) => Some(Ok(event)),
            None => this.end.take().map(|end| end.map(|output| Event::Finished(Box::new(output)))),
        })
    }
}
