//! A server's content in the forms that a model takes.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};
use traitclaw_core::{Content, Media};

pub(super) fn from_result(result: CallToolResult) -> Vec<Content> {
    let news = result.structured_content.filter(|value| adds_to(value, &result.content));
    let blocks = result.content.into_iter().map(from_block);
    blocks.chain(news.map(|value| Content::Json(value.to_string()))).collect()
}

/// Whether structured content says anything that the blocks do not. Most servers send both, with
/// the same values, and a model should not pay for them twice.
fn adds_to(structured: &Value, blocks: &[ContentBlock]) -> bool {
    let mut said = HashSet::new();
    for block in blocks {
        leaves(json!(block), &mut said);
        let parsed = block.as_text().and_then(|block| serde_json::from_str(&block.text).ok());
        parsed.into_iter().for_each(|value| leaves(value, &mut said));
    }
    let known = said.len();
    leaves(structured.clone(), &mut said);
    blocks.is_empty() || said.len() > known
}

fn leaves(value: Value, found: &mut HashSet<Value>) {
    match value {
        Value::Array(items) => items.into_iter().for_each(|item| leaves(item, found)),
        Value::Object(fields) => fields.into_iter().for_each(|(_, field)| leaves(field, found)),
        leaf => drop(found.insert(leaf)),
    }
}

pub(super) fn from_block(block: ContentBlock) -> Content {
    match block {
        ContentBlock::Text(block) => Content::Text(block.text),
        ContentBlock::Image(block) => from_bytes(&block.mime_type, block.data),
        ContentBlock::Audio(block) => from_bytes(&block.mime_type, block.data),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                Content::Text(format!("[Resource {uri}]\n{text}"))
            }
            other => from_resource(other),
        },
        other => Content::Json(json!(other).to_string()),
    }
}

pub(super) fn from_resource(resource: ResourceContents) -> Content {
    match resource {
        ResourceContents::TextResourceContents { text, .. } => Content::Text(text),
        ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
            match from_bytes(mime_type.as_deref().unwrap_or("application/octet-stream"), blob) {
                Content::Text(text) => Content::Text(format!("[Resource {uri}]\n{text}")),
                media => media,
            }
        }
        other => Content::Json(json!(other).to_string()),
    }
}

/// A provider refuses a whole request over one piece of media that it cannot read, and the piece
/// stays in the history, so only what they all take is passed on as media.
fn from_bytes(media_type: &str, mut base64: String) -> Content {
    base64.retain(|c| !c.is_ascii_whitespace());
    let Ok(bytes) = STANDARD.decode(&base64) else {
        return format!("[{media_type} left out: the server's data is not base64]").into();
    };
    match media_type.to_ascii_lowercase().replace("/jpg", "/jpeg").as_str() {
        image @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp") if !bytes.is_empty() => {
            Content::Image(Media::from_base64(image, base64))
        }
        pdf @ "application/pdf" if !bytes.is_empty() => {
            Content::Document(Media::from_base64(pdf, base64))
        }
        _ => match std::str::from_utf8(&bytes) {
            Ok(text) if !text.contains('\0') && !media_type.starts_with("audio/") => text.into(),
            _ => format!("[{media_type}, {} bytes, which cannot be shown]", bytes.len()).into(),
        },
    }
}
