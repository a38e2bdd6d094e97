//! Our definitions and results in the protocol's forms.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::{
    CallToolResult, ContentBlock, JsonObject, ResourceContents, Tool, ToolAnnotations,
};
use traitclaw_core::schema::Dialect;
use traitclaw_core::{Content, Media, Permission, ToolDefinition, ToolResult, ToolSet};

/// The entries of `tools/list`, made once for each set.
pub(super) fn listing(tools: &ToolSet) -> Arc<[Tool]> {
    tools.memo().get_or_insert_with(0, || {
        let entries = tools.definitions().filter_map(|tool| {
            entry(tool).inspect_err(|error| tracing::error!(%error, "a tool is left out")).ok()
        });
        entries.collect()
    })
}

fn entry(tool: &ToolDefinition) -> Result<Tool, Box<dyn std::error::Error>> {
    let input: JsonObject = serde_json::from_str(&Dialect::Mcp.rewrite(tool)?.text)?;
    let policy = tool.policy;
    let read_only = policy.read_only || policy.permission == Permission::ReadOnly;
    let hints = ToolAnnotations::new().read_only(read_only).idempotent(policy.idempotent);
    let mut hints = hints.destructive(!read_only);
    // An absent hint means "perhaps", which is all that a lesser permission tells us.
    hints.open_world_hint = (policy.permission == Permission::FullAccess).then_some(true);
    let mut entry = Tool::new(tool.name.clone(), tool.description.clone(), input).annotate(hints);
    entry.output_schema = output_schema(tool).map(Arc::new);
    Ok(entry)
}

/// Only an object's schema is published: most clients take no other.
fn output_schema(tool: &ToolDefinition) -> Option<JsonObject> {
    let text = tool.output_schema.clone()?;
    let schema: JsonObject = serde_json::from_str(&text).ok()?;
    if schema.get("type")? != "object" {
        return None;
    }
    let tidy = Dialect::Mcp.rewrite(&ToolDefinition::new(tool.name.clone(), "", text)).ok()?;
    serde_json::from_str(&tidy.text).ok()
}

pub(super) fn result(result: ToolResult) -> CallToolResult {
    let mut json = result.content.iter().filter_map(|piece| match piece {
        Content::Json(text) => Some(text),
        _ => None,
    });
    let structured = match (json.next(), json.next()) {
        (Some(only), None) if only.starts_with('{') => serde_json::from_str(only).ok(),
        _ => None,
    };
    let failed = result.is_error();
    let blocks = result.content.into_iter().enumerate().map(|(at, piece)| match piece {
        Content::Text(text) | Content::Json(text) => ContentBlock::text(text),
        Content::Image(image) => ContentBlock::image(image.base64(), image.media_type()),
        Content::Document(media) => document(&media, format!("tool://{}/{at}", result.name)),
        other => ContentBlock::text(format!("{other:?}")),
    });
    if failed {
        return CallToolResult::error(blocks.collect());
    }
    let mut sent = CallToolResult::success(blocks.collect());
    sent.structured_content = structured;
    sent
}

fn document(media: &Media, uri: String) -> ContentBlock {
    let kind = media.media_type();
    if kind.starts_with("audio/") {
        return ContentBlock::audio(media.base64(), kind);
    }
    let is_text = kind.starts_with("text/") || kind.ends_with("json");
    let text = is_text.then(|| String::from_utf8(STANDARD.decode(media.base64()).ok()?).ok());
    let contents = match text.flatten() {
        Some(text) => ResourceContents::text(text, uri),
        None => ResourceContents::blob(media.base64(), uri),
    };
    ContentBlock::resource(contents.with_mime_type(kind))
}
