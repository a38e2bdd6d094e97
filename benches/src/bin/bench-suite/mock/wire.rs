//! An HTTP response, in bursts with pauses between them.

use std::fmt::{Display, Write};
use std::time::Duration;

pub(super) struct Response {
    bursts: Vec<(Duration, String)>,
    event: String,
}

impl Response {
    pub(super) fn whole(after: Duration, json: &str) -> Self {
        let length = json.len();
        Self::new(after, format_args!("application/json\r\ncontent-length: {length}\r\n\r\n{json}"))
    }

    pub(super) fn stream(after: Duration, events: impl FnOnce(&mut Self)) -> Self {
        let mut response =
            Self::new(after, "text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n");
        events(&mut response);
        response.chunk("");
        response
    }

    fn new(after: Duration, rest: impl Display) -> Self {
        let start = format!("HTTP/1.1 200 OK\r\ncontent-type: {rest}");
        Self { bursts: vec![(after, start)], event: String::new() }
    }

    /// An event with no name.
    pub(super) fn data(&mut self, data: impl Display) {
        self.chunk(format_args!("data: {data}\n\n"));
    }

    /// An event whose name is also the `type` of its object.
    pub(super) fn typed(&mut self, name: &str, fields: impl Display) {
        self.chunk(format_args!("event: {name}\ndata: {{\"type\":\"{name}\"{fields}}}\n\n"));
    }

    pub(super) fn pause(&mut self, time: Duration) {
        if !time.is_zero() {
            self.bursts.push((time, String::new()));
        }
    }

    /// Each event is a chunk of its own, as providers send them.
    fn chunk(&mut self, text: impl Display) {
        self.event.clear();
        write!(self.event, "{text}").unwrap();
        let (_, burst) = self.bursts.last_mut().unwrap();
        write!(burst, "{:x}\r\n{}\r\n", self.event.len(), self.event).unwrap();
    }

    pub(super) fn into_bursts(self) -> Vec<(Duration, String)> {
        self.bursts
    }
}
