//! Gemini's `generateContent`.

mod options;
mod reply;
mod request;

use serde::Deserialize;

use super::{Json, Target};
use crate::catalog;

pub(crate) struct Gemini {
    target: Target,
    /// Whether the model is from before Gemini 3. An alias such as `-latest` is not.
    is_old: bool,
}

impl Gemini {
    pub(crate) fn new(target: Target) -> Self {
        let version = catalog::version(&target.info.name, "gemini-");
        Self { is_old: version.is_some_and(|version| version < (3, 0)), target }
    }
}

/// The native state of a text, a thought or a call.
#[derive(Default, Deserialize)]
struct Kept {
    signature: Option<String>,
    /// A call's id goes back only if Gemini gave it.
    id: Option<String>,
}

impl Kept {
    fn into_native(self) -> Option<String> {
        let Self { signature, id } = self;
        (signature.is_some() || id.is_some())
            .then(|| Json::object(|o| _ = o.optional("signature", signature).optional("id", id)))
    }
}
