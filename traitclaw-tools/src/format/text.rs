//! Text files as people save them: with a byte-order mark, in UTF-16, with any line ending.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memmem};
use traitclaw_core::internal::text::head;

/// How much of a file decides what kind of text it is.
const START_BYTES: usize = 16 << 10;

/// The text of `file` as UTF-8 with no byte-order mark, in lines that end in `\n` or `\r\n`.
/// Bytes that are not UTF-8 pass through. Gives nothing for binary data.
pub(crate) fn reader(mut file: impl Read) -> io::Result<Option<impl Read>> {
    let mut start = Vec::with_capacity(START_BYTES);
    let length = file.by_ref().take(START_BYTES as u64).read_to_end(&mut start)?;
    if is_binary(&start) {
        return Ok(None);
    }
    let ends_in_cr = memchr(b'\n', &start).is_none()
        && memchr(b'\r', &start[..length.min(START_BYTES - 2)]).is_some();
    // Most files are short, and asking again for their end would be one system call in four.
    let rest = file.take(if length < START_BYTES { 0 } else { u64::MAX });
    let mut decoder = DecodeReaderBytesBuilder::new();
    let decoded = decoder.utf8_passthru(true).strip_bom(true).build(Cursor::new(start).chain(rest));
    Ok(Some(Lines { decoded, ends_in_cr }))
}

/// All of the [text](reader) of `file`, with U+FFFD for what is not UTF-8.
pub(crate) fn read_all(file: impl Read) -> io::Result<Option<String>> {
    let (Some(mut text), mut bytes) = (reader(file)?, Vec::new()) else { return Ok(None) };
    text.read_to_end(&mut bytes)?;
    Ok(Some(String::from_utf8_lossy(&bytes).into()))
}

struct Lines<R> {
    decoded: R,
    ends_in_cr: bool,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoded.read(buffer)?;
        if self.ends_in_cr {
            let endings = buffer[..length].iter_mut().filter(|byte| **byte == b'\r');
            endings.for_each(|byte| *byte = b'\n');
        }
        Ok(length)
    }
}

/// Whether `bytes` have a NUL character near their start. One further on is a flaw in a text.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(START_BYTES)];
    match Encoding::for_bom(start) {
        Some((encoding, _)) if encoding != UTF_8 => start.chunks(2).any(|unit| unit == [0, 0]),
        _ => memchr(0, start).is_some(),
    }
}

/// `line` without its ending.
pub(crate) fn trim_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// One line for a model, with a mark if it has more than `max_bytes`.
pub(crate) fn show_line(line: &[u8], max_bytes: usize) -> Cow<'_, str> {
    let line = trim_ending(line);
    if line.len() <= max_bytes {
        return String::from_utf8_lossy(line);
    }
    // A few bytes over, so that the last character kept is whole.
    let start = String::from_utf8_lossy(&line[..line.len().min(max_bytes + 3)]);
    format!("{} [... line cut]", head(&start, max_bytes)).into()
}

/// The line ending that most lines of `text` have.
pub(crate) fn usual_ending(text: &[u8]) -> &'static str {
    match (memchr_iter(b'\n', text).count(), memmem::find_iter(text, "\r\n").count()) {
        (0, _) if text.contains(&b'\r') => "\r",
        (all, crlf) if crlf * 2 > all => "\r\n",
        _ => "\n",
    }
}

/// `text` with `ending` in the place of each bare `\n`.
pub(crate) fn with_ending(text: &str, ending: &str) -> String {
    text.split("\r\n").map(|part| part.replace('\n', ending)).collect::<Vec<_>>().join("\r\n")
}

/// A whole text file that can be written back as it was saved.
pub(crate) struct TextFile {
    /// UTF-8, or the file's own bytes where it has no byte-order mark.
    pub(crate) text: Vec<u8>,
    mark: Option<&'static Encoding>,
}

impl TextFile {
    /// Gives nothing for binary data.
    pub(crate) fn decode(mut bytes: Vec<u8>) -> Option<Self> {
        let mark = Encoding::for_bom(&bytes);
        match mark {
            None => {}
            Some((encoding, length)) if encoding == UTF_8 => drop(bytes.drain(..length)),
            Some((encoding, length)) => {
                let text =
                    encoding.decode_without_bom_handling_and_without_replacement(&bytes[length..]);
                bytes = text?.into_owned().into_bytes();
            }
        }
        (!is_binary(&bytes)).then(|| Self { text: bytes, mark: mark.map(|(encoding, _)| encoding) })
    }

    pub(crate) fn has_mark(&self) -> bool {
        self.mark.is_some()
    }

    /// `text` in this file's encoding.
    pub(crate) fn encode<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let Some(encoding) = self.mark else { return text.into() };
        if encoding == UTF_8 {
            return ["\u{feff}".as_bytes(), text].concat().into();
        }
        let order = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        let text = String::from_utf8_lossy(text);
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(order).collect()
    }
}
