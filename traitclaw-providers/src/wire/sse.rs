//! Server-sent events, from chunks that may end at any byte.

use traitclaw_core::ModelError;

#[derive(Default)]
pub(crate) struct Sse {
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    after_cr: bool,
    event: Event,
}

#[derive(Default)]
pub(crate) struct Event {
    pub(crate) data: Vec<u8>,
    pub(crate) is_error: bool,
}

impl Sse {
    /// Gives `read` each event that `chunk` completes.
    pub(crate) fn feed(
        &mut self,
        mut chunk: &[u8],
        mut read: impl FnMut(&Event) -> Result<(), ModelError>,
    ) -> Result<(), ModelError> {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
                chunk = &chunk[1..];
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else {
                self.partial.extend_from_slice(chunk);
                break;
            };
            let mut line = &chunk[..end];
            if !self.partial.is_empty() {
                self.partial.extend_from_slice(line);
                line = &self.partial;
            }
            if line.is_empty() {
                if !self.event.data.is_empty() {
                    read(&self.event)?;
                }
                self.event.data.clear();
                self.event.is_error = false;
            } else {
                self.event.add(line);
            }
            self.partial.clear();
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
        Ok(())
    }

    /// The bytes held of an event that is not complete.
    pub(crate) fn held(&self) -> usize {
        self.partial.len() + self.event.data.len()
    }
}

impl Event {
    fn add(&mut self, line: &[u8]) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            if !self.data.is_empty() {
                self.data.push(b'\n');
            }
            self.data.extend_from_slice(data.trim_ascii());
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        }
    }
}
