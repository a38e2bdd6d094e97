//! OpenAI Chat Completions, and the many servers that follow it.

mod calls;
mod rare;
mod reply;
mod request;
mod usage;

use super::Target;

pub(crate) struct Chat(pub(crate) Target);

/// The longest call id that OpenAI takes.
const MAX_ID_BYTES: usize = 40;

fn is_nine_alphanumerics(id: &str) -> bool {
    id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
