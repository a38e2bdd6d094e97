//! OpenAI Responses, used without state on the server.

mod item;
mod reply;
mod request;

use super::Target;

pub(crate) struct Responses(pub(crate) Target);
