//! What many tools do with their arguments and their results.

use traitclaw_core::ToolContext;

/// An optional argument, unless it is blank. Models fill in blanks for what they mean to leave out.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

/// An argument that only some actions need, and that this one does.
pub(crate) fn required<'a>(name: &str, value: &'a Option<String>) -> Result<&'a str, String> {
    given(value).map(str::trim).ok_or_else(|| format!("This action needs `{name}`."))
}

/// The one of `known` that `name` means, in any letter case.
pub(crate) fn choose<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Result<&'a str, String> {
    let (name, known): (_, Vec<_>) = (name.trim(), known.collect());
    let exact = known.iter().find(|known| **known == name);
    let found = exact.or_else(|| known.iter().find(|known| known.eq_ignore_ascii_case(name)));
    found.copied().ok_or_else(|| {
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        format!("There is no {what} {name:?}. There are: {known}.")
    })
}

/// The lines, or `otherwise` if there are none.
pub(crate) fn lines_or(lines: impl IntoIterator<Item = String>, otherwise: &str) -> String {
    let lines: Vec<_> = lines.into_iter().collect();
    if lines.is_empty() { otherwise.into() } else { lines.join("\n") }
}

/// How much text a result may have so that the gate cuts nothing, with room for a closing note.
pub(crate) fn room_for_text(cx: &ToolContext) -> usize {
    let cap = cx.gate().limits.max_result_bytes;
    cap - (cap / 4).min(1024)
}
