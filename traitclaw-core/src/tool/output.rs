use std::any::Any;

use serde::{Deserialize, Serialize};

use super::finite::Finite;
use crate::{Content, ToolError};

/// A tool's result: any mix of text, JSON, images and documents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput(pub Vec<Content>);

impl ToolOutput {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    /// A value as JSON. An infinite number or NaN in it is an error.
    pub fn json(value: &impl Serialize) -> Result<Self, ToolError> {
        Ok(Content::Json(serde_json::to_string(&Finite(value))?).into())
    }

    /// An image from its media type (`image/png`) and bytes.
    pub fn image(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Content::image(media_type, bytes).into()
    }

    /// Adds a piece.
    pub fn with(mut self, content: impl Into<Content>) -> Self {
        self.0.push(content.into());
        self
    }
}

impl<T: Into<Content>> From<T> for ToolOutput {
    fn from(content: T) -> Self {
        Self(vec![content.into()])
    }
}

impl From<serde_json::Value> for ToolOutput {
    fn from(value: serde_json::Value) -> Self {
        match value {
            serde_json::Value::String(text) => Self::text(text),
            value => Content::Json(value.to_string()).into(),
        }
    }
}

/// What a tool may return: any `Serialize` type.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "cannot be sent to a model",
    note = "put `#[derive(serde::Serialize)]` on it, or return a `String` or a `ToolOutput`"
)]
pub trait IntoToolOutput {
    /// Strings become text, [`ToolOutput`] and [`Content`] stay as they are, the rest becomes JSON.
    fn into_tool_output(self) -> Result<ToolOutput, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + 'static> IntoToolOutput for T {
    fn into_tool_output(mut self) -> Result<ToolOutput, ToolError> {
        let any: &mut dyn Any = &mut self;
        if let Some(text) = any.downcast_mut::<String>() {
            return Ok(ToolOutput::text(std::mem::take(text)));
        }
        if let Some(output) = any.downcast_mut::<ToolOutput>() {
            return Ok(std::mem::take(output));
        }
        if let Some(pieces) = any.downcast_mut::<Vec<Content>>() {
            return Ok(ToolOutput(std::mem::take(pieces)));
        }
        if let Some(content) = any.downcast_ref::<Content>() {
            return Ok(content.clone().into());
        }
        if any.is::<()>() {
            return Ok(ToolOutput::text("Done."));
        }
        let json = serde_json::to_string(&Finite(&self))?;
        Ok(if json.starts_with('"') {
            Content::Text(serde_json::from_str(&json)?)
        } else {
            Content::Json(json)
        }
        .into())
    }
}
