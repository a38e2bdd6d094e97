//! Reading the part of a result that the cap left out.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Deserialize;

use crate::text::{head, shorten};
use crate::{
    ArgumentError, Conversation, ErasedTool, PreparedCall, ToolContext, ToolDefinition, ToolError,
    ToolOutput, ToolPolicy,
};

/// Set once the conversation holds a result.
const ANY_KEPT: &str = "traitclaw.results";
/// Most that is kept of one result.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// What a page leaves free under the cap, for the line that says where the next begins.
const FOOTER_BYTES: usize = 80;

/// The tool with which a model reads a capped result in full, page by page.
///
/// An agent offers it from the first capped result of a conversation on.
#[derive(Debug, Clone, Copy)]
pub struct ReadResult;

impl ReadResult {
    /// The tool's name.
    pub const NAME: &str = "ReadResult";

    /// Whether `conversation` holds a result to read.
    pub fn is_needed(conversation: &Conversation) -> bool {
        conversation.has(ANY_KEPT)
    }
}

#[derive(Deserialize)]
struct Page {
    id: String,
    #[serde(default)]
    offset: usize,
}

#[diagnostic::do_not_recommend]
impl ErasedTool for ReadResult {
    fn definition(&self) -> ToolDefinition {
        let mut definition = ToolDefinition::new(
            Self::NAME,
            "Read one page of a tool result that was too long to show whole.",
            r#"{"type":"object","properties":{"id":{"description":"The id given where the result was cut","type":"string"},"offset":{"description":"The byte to start at","type":"integer","minimum":0}},"required":["id"]}"#,
        );
        definition.policy = ToolPolicy::new().read_only();
        definition
    }

    fn prepare(
        &self,
        arguments: &str,
        cx: &ToolContext,
    ) -> Result<Box<dyn PreparedCall + '_>, ArgumentError> {
        let (page, cx): (Page, _) = (serde_json::from_str(arguments)?, cx.clone());
        Ok(Box::new(async move { page.read(&cx) }))
    }
}

impl Page {
    fn read(&self, cx: &ToolContext) -> Result<ToolOutput, ToolError> {
        let whole: String =
            cx.conversation().load(&key(&self.id))?.ok_or("No result has that id.")?;
        let start = whole.floor_char_boundary(self.offset);
        let page = head(
            &whole[start..],
            cx.gate().limits.max_result_bytes.saturating_sub(FOOTER_BYTES).max(4),
        );
        let end = start + page.len();
        Ok(ToolOutput::text(match whole.len() - end {
            0 => page.to_owned(),
            more => format!("{page}\n[{more} more bytes from offset {end}]"),
        }))
    }
}

/// Keeps the whole of a result that is being capped, and gives the words that say how to read it.
pub(super) fn keep(whole: &str, cx: &ToolContext) -> Option<String> {
    if !cx.gate().keeps_capped_results {
        return None;
    }
    // By content, so that the same result reads the same, is seen to repeat, and is kept once.
    let id = format!("{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(whole));
    if !cx.conversation().has(&key(&id)) {
        cx.conversation().save(&key(&id), &shorten(whole, MAX_KEPT_BYTES)).ok()?;
        cx.conversation().save(ANY_KEPT, &true).ok()?;
    }
    Some(format!("; ReadResult with id \"{id}\" has them"))
}

fn key(id: &str) -> String {
    format!("{ANY_KEPT}.{id}")
}
