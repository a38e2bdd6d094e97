//! A [`Model`] for any protocol, over HTTP.

mod connection;
mod endpoint;
mod failure;
mod pool;
mod refusal;
mod transport;
mod watchdog;

use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
pub(crate) use endpoint::Endpoint;
use hyper::header::{CONTENT_TYPE, HeaderMap};
use traitclaw_core::{Deltas, Model, ModelError, ModelInfo, ModelRequest, Reply};
use transport::Body;
pub(crate) use transport::client;
use watchdog::Watchdog;

use crate::wire::reader::Reception;
use crate::wire::{Protocol, body};

/// How long to wait for the end of the body after the end of the reply, to reuse the connection.
const LINGER: Duration = Duration::from_millis(200);

pub(crate) struct HttpModel<P> {
    protocol: P,
    endpoint: Endpoint,
    /// This model's place in a run's memo.
    slot: u64,
}

impl<P: Protocol> HttpModel<P> {
    pub(crate) fn new(protocol: P, endpoint: Endpoint) -> Self {
        static MODELS: AtomicU64 = AtomicU64::new(0);
        Self { protocol, endpoint, slot: MODELS.fetch_add(1, Ordering::Relaxed) }
    }

    async fn receive(
        &self,
        headers: &HeaderMap,
        body: &mut Body<'_>,
        watchdog: &mut Watchdog<'_>,
        deltas: Option<&mut Deltas<'_>>,
    ) -> Result<Reply, ModelError> {
        let is_stream = is_stream(headers, deltas.is_some());
        let (origin, limit) = (&self.protocol.target().origin, self.endpoint.max_reply_bytes);
        let mut reception = Reception::<P::Reader>::new(is_stream, origin, limit, deltas);
        while !reception.has_ended()
            && let Some(chunk) = watchdog.watch(|cx| body.poll_chunk(cx)).await?
        {
            reception.feed(chunk)?;
        }
        if reception.has_ended() {
            watchdog.limit = LINGER;
            _ = watchdog.watch(|cx| body.poll_chunk(cx)).await;
        }
        reception.finish()
    }
}

#[async_trait]
impl<P: Protocol> Model for HttpModel<P> {
    fn info(&self) -> &ModelInfo {
        &self.protocol.target().info
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        body::check(&self.protocol, request)
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        let endpoint = &self.endpoint;
        let body = body::encode(&self.protocol, self.slot, request)?;
        let timer = pin!(tokio::time::sleep(endpoint.idle_timeout));
        let mut watchdog = Watchdog::new(timer, endpoint.idle_timeout);
        let (head, mut body) = {
            let mut sending = pin!(endpoint.post(body, request.stream));
            let sent = watchdog.watch(|cx| sending.as_mut().poll(cx)).await;
            sent.map_err(|error| endpoint.scrub(error))?.into_parts()
        };
        let deltas = request.stream.then_some(deltas);
        let reply = match head.status.is_success() {
            true => self.receive(&head.headers, &mut body, &mut watchdog, deltas).await,
            false => Err(refusal::read(&head, &mut body, &mut watchdog).await),
        };
        reply.map_err(|error| endpoint.scrub(refusal::with_request_id(error, &head.headers)))
    }
}

/// A server may answer whole when asked for a stream, or the other way round.
fn is_stream(headers: &HeaderMap, asked: bool) -> bool {
    let kind = headers.get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let is = |name: &[u8]| kind.get(..name.len()).is_some_and(|k| k.eq_ignore_ascii_case(name));
    !is(b"application/json") && !is(b"text/html") && (asked || is(b"text/event-stream"))
}
