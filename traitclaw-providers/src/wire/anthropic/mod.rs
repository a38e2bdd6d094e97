//! Anthropic Messages.

mod block;
mod options;
mod reply;
mod request;

use super::Target;
use crate::catalog::{self, Version};

pub(crate) struct Anthropic {
    target: Target,
    /// None for a model that is not Claude, on a server that mimics Anthropic.
    version: Option<Version>,
}

impl Anthropic {
    pub(crate) fn new(target: Target) -> Self {
        Self { version: catalog::version(&target.info.name, "claude-"), target }
    }
}
