use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// One piece of a prompt or of a tool's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// The text of a JSON value.
    Json(String),
    /// An image.
    Image(Media),
    /// A document, such as a PDF.
    Document(Media),
}

impl Content {
    /// An image from its media type (`image/png`) and bytes.
    pub fn image(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::Image(Media::new(media_type, bytes))
    }

    /// A PDF from its bytes.
    pub fn pdf(bytes: impl AsRef<[u8]>) -> Self {
        Self::Document(Media::new("application/pdf", bytes))
    }

    /// The text, if this is text or JSON.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Json(text) => Some(text),
            Self::Image(_) | Self::Document(_) => None,
        }
    }

    /// The bytes and their type, if this is an image or a document.
    pub fn as_media(&self) -> Option<&Media> {
        match self {
            Self::Image(media) | Self::Document(media) => Some(media),
            Self::Text(_) | Self::Json(_) => None,
        }
    }

    /// The text of all the pieces, one a line.
    pub fn join_text(pieces: &[Content]) -> Cow<'_, str> {
        let mut texts = pieces.iter().filter_map(Self::as_text);
        let first = Cow::Borrowed(texts.next().unwrap_or_default());
        texts.fold(first, |all, text| all + "\n" + text)
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// The bytes of an image or document. Cheap to clone.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Media {
    media_type: String,
    // Every provider, MCP and the journal want base64, so it is encoded once.
    base64: Arc<str>,
}

impl Media {
    /// From a media type and raw bytes.
    pub fn new(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(media_type, STANDARD.encode(bytes))
    }

    /// From a media type and bytes that are already in standard base64.
    pub fn from_base64(media_type: impl Into<String>, base64: impl Into<Arc<str>>) -> Self {
        Self { media_type: media_type.into(), base64: base64.into() }
    }

    /// The media type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The bytes in standard base64.
    pub fn base64(&self) -> &str {
        &self.base64
    }

    /// The size in bytes, to within two.
    pub fn size(&self) -> usize {
        self.base64.len() / 4 * 3
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.media_type, self.size())
    }
}

/// What a user says to an agent: text, or text with images and documents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt(pub Vec<Content>);

impl Prompt {
    /// A prompt that starts with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(vec![Content::Text(text.into())])
    }

    /// Adds text, an image or a document.
    pub fn with(mut self, content: impl Into<Content>) -> Self {
        self.0.push(content.into());
        self
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}
