//! From the bytes of a file or a response to what a model can read.

pub(crate) mod html;
pub(crate) mod notebook;
pub(crate) mod pdf;
pub(crate) mod text;

/// The media type of an image that every provider takes, from its first bytes.
pub(crate) fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Providers refuse larger images, and one in the history would fail every later request.
pub(crate) const MAX_IMAGE_BYTES: u64 = 5_000_000 / 4 * 3;
