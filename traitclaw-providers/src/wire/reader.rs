//! From the bytes of a response to a [`Reply`], within the limits on its size.

use std::borrow::Cow;

use traitclaw_core::{
    Citation, Delta, Deltas, ModelError, ModelErrorKind, Part, PartKind, Reply, ToolCall,
};

use super::fault;
use super::json::Raw;
use super::sse::{Event, Sse};

/// Most calls or other blocks that a stream may open.
pub(crate) const MAX_BLOCKS: usize = 4096;
/// How many times the limit on a reply its stream may be, since events are mostly wrapping.
const STREAM_FACTOR: usize = 64;

/// How one protocol reads a reply.
pub(crate) trait Reader: Default + Send {
    /// Reads a reply that came in one piece.
    fn whole(body: &str, sink: &mut Sink<'_, '_>) -> Result<Reply, ModelError>;

    /// Reads the JSON object of one event.
    fn event(&mut self, data: &str, sink: &mut Sink<'_, '_>) -> Result<(), ModelError>;

    /// The reply, or none if the stream broke off before the protocol's end.
    fn finish(self, sink: &mut Sink<'_, '_>) -> Option<Reply>;
}

/// Passes on a reply's pieces, and counts what is kept of it.
pub(crate) struct Sink<'a, 'd> {
    deltas: Option<&'a mut Deltas<'d>>,
    pub(crate) origin: &'a str,
    /// Bytes kept so far.
    pub(crate) kept: usize,
    /// Whether the event that ends the stream has come.
    pub(crate) ended: bool,
}

impl Sink<'_, '_> {
    /// Appends `piece` to `all`, and returns its text.
    pub(crate) fn append<'t>(&mut self, piece: Raw<'_>, all: &'t mut String) -> &'t str {
        let start = all.len();
        piece.append_to(all);
        self.kept += all.len() - start;
        &all[start..]
    }

    pub(crate) fn text(&mut self, piece: Raw<'_>, all: &mut String) {
        let piece = self.append(piece, all);
        self.send(Delta::Text(piece));
    }

    pub(crate) fn reasoning(&mut self, piece: Raw<'_>, all: &mut String) {
        let piece = self.append(piece, all);
        self.send(Delta::Reasoning(piece));
    }

    pub(crate) fn call(&mut self, call: &ToolCall) {
        self.send(Delta::Call(call));
    }

    pub(crate) fn send(&mut self, delta: Delta<'_>) {
        let is_empty = matches!(delta, Delta::Text("") | Delta::Reasoning(""));
        if let Some(deltas) = self.deltas.as_mut().filter(|_| !is_empty) {
            deltas(delta);
        }
    }

    /// A part with JSON that only this provider is sent again.
    pub(crate) fn native(&self, kind: PartKind, json: impl Into<String>) -> Part {
        Part::from(kind).with_native(self.origin, json)
    }

    pub(crate) fn maybe_native(&self, kind: PartKind, json: Option<String>) -> Part {
        match json {
            Some(json) => self.native(kind, json),
            None => kind.into(),
        }
    }
}

pub(crate) fn citation(url: Raw<'_>, title: Raw<'_>, quote: Raw<'_>) -> Part {
    let mut citation = Citation::default();
    (citation.url, citation.title) = (url.some_text(), title.some_text());
    citation.quote = quote.some_text();
    PartKind::Citation(citation).into()
}

/// Fails when a stream that has `open` blocks may not open another.
pub(crate) fn allow_block(open: usize) -> Result<(), ModelError> {
    if open < MAX_BLOCKS {
        return Ok(());
    }
    let message = format!("it has more than {MAX_BLOCKS} calls or other blocks");
    Err(ModelError::new(ModelErrorKind::BadReply, message))
}

pub(crate) fn not_a_reply(body: &str) -> ModelError {
    let message = format!("it is not of this protocol; check the provider and base URL: {body}");
    ModelError::new(ModelErrorKind::BadReply, message)
}

/// No protocol's reply or stream starts with a tag.
fn is_page(start: &[u8]) -> bool {
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    start.trim_ascii_start().starts_with(b"<")
}

/// Not a kind that is retried: a sign-in page or a wrong address gives the same page again.
fn web_page(body: &str) -> ModelError {
    let cause = "it is a web page; sign in to the network or proxy, or check the base URL";
    ModelError::new(ModelErrorKind::BadReply, format!("{cause}: {}", body.trim()))
}

/// One response as it is being received.
pub(crate) struct Reception<'a, 'd, R> {
    form: Form<R>,
    sink: Sink<'a, 'd>,
    received: usize,
    /// Whether more than white space has come.
    has_begun: bool,
    limit: usize,
}

enum Form<R> {
    Whole(bytes::Bytes, Vec<u8>),
    Stream(Sse, R),
}

impl<'a, 'd, R: Reader> Reception<'a, 'd, R> {
    pub(crate) fn new(
        is_stream: bool,
        origin: &'a str,
        limit: usize,
        deltas: Option<&'a mut Deltas<'d>>,
    ) -> Self {
        let form = match is_stream {
            true => Form::Stream(Sse::default(), R::default()),
            false => Form::Whole(bytes::Bytes::new(), Vec::new()),
        };
        let sink = Sink { deltas, origin, kept: 0, ended: false };
        Self { form, sink, received: 0, has_begun: false, limit }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.sink.ended
    }

    pub(crate) fn feed(&mut self, chunk: bytes::Bytes) -> Result<(), ModelError> {
        self.received = self.received.saturating_add(chunk.len());
        if !self.has_begun {
            self.has_begun = !chunk.trim_ascii().is_empty();
            // Whatever its content type. As a stream it would seem to have broken off.
            if is_page(&chunk) {
                self.form = Form::Whole(bytes::Bytes::new(), Vec::new());
            }
        }
        let size = match &mut self.form {
            // A reply that comes in one chunk is read where it lies.
            Form::Whole(first, more) => {
                if self.received == chunk.len() {
                    *first = chunk;
                } else {
                    more.extend_from_slice(&std::mem::take(first));
                    more.extend_from_slice(&chunk);
                }
                self.received
            }
            Form::Stream(sse, reader) => {
                sse.feed(&chunk, |event| read_event(event, reader, &mut self.sink))?;
                sse.held().max(self.sink.kept).max(self.received / STREAM_FACTOR)
            }
        };
        if size > self.limit {
            let message = format!("it is over the limit of {} bytes (max_reply_bytes)", self.limit);
            return Err(ModelError::new(ModelErrorKind::BadReply, message));
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Reply, ModelError> {
        let sink = &mut self.sink;
        match self.form {
            Form::Whole(first, more) => {
                let body = text(if more.is_empty() { &first } else { &more });
                if is_page(body.as_bytes()) {
                    return Err(web_page(&body));
                }
                R::whole(body.trim_start_matches('\u{feff}'), sink)
            }
            Form::Stream(mut sse, mut reader) => {
                // Some servers leave out the last blank line. Half an event is a broken stream.
                let last = sse.feed(b"\n\n", |event| read_event(event, &mut reader, sink));
                let reply = match last {
                    Ok(()) => reader.finish(sink),
                    Err(error) if error.kind == ModelErrorKind::BadReply => None,
                    Err(error) => return Err(error),
                };
                let message = "the stream broke off before the end of the reply";
                reply.ok_or_else(|| ModelError::new(ModelErrorKind::Connection, message))
            }
        }
    }
}

fn read_event(
    event: &Event,
    reader: &mut impl Reader,
    sink: &mut Sink<'_, '_>,
) -> Result<(), ModelError> {
    match &event.data[..] {
        _ if sink.ended => {}
        data if event.is_error => return Err(fault::in_reply(&text(data))),
        data @ [b'{', ..] => reader.event(&text(data), sink)?,
        data => sink.ended = data == b"[DONE]",
    }
    Ok(())
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
