use super::paging;
use crate::text::shorten_with_hint;
use crate::{Content, ToolContext};

/// Brings a result within the limits, and says in it what was left out.
pub(super) fn cap(content: &mut Vec<Content>, cx: &ToolContext) {
    let limits = &cx.gate().limits;
    let mut media_room = limits.max_media_bytes;
    for piece in content.iter_mut() {
        let Some(media) = piece.as_media() else { continue };
        match media_room.checked_sub(media.size()) {
            Some(room) => media_room = room,
            None => {
                *piece = format!(
                    "[{media:?} left out: over the limit of {} bytes]",
                    limits.max_media_bytes
                )
                .into()
            }
        }
    }
    let with_separators: usize =
        content.iter().filter_map(Content::as_text).map(|text| text.len() + 1).sum();
    if with_separators.saturating_sub(1) > limits.max_result_bytes {
        let whole = Content::join_text(content);
        let hint = paging::keep(&whole, cx).unwrap_or_default();
        let text = shorten_with_hint(&whole, limits.max_result_bytes, &hint).into_owned();
        content.retain(|piece| piece.as_media().is_some());
        content.insert(0, Content::Text(text));
    }
}
