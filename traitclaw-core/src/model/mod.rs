mod error;
mod reply;
mod request;
mod server_tools;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
pub use error::*;
pub use reply::*;
pub use request::*;
use serde::{Deserialize, Serialize};
pub use server_tools::*;
pub use settings::*;

/// A language model behind any protocol. Retry, fallback and recording are models that wrap one.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// The model's name and what it can do.
    fn info(&self) -> &ModelInfo;

    /// Refuses tools or settings that this model cannot honour. `build` calls it, with no messages.
    fn check(&self, _request: &ModelRequest<'_>) -> Result<(), ModelError> {
        Ok(())
    }

    /// Asks for one reply. If [`ModelRequest::stream`] is set, each piece also goes to `deltas` as
    /// it arrives. Dropping the future ends the request.
    async fn reply(
        &self, // Put `#[async_trait]` on your `impl`.

        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError>;
}

#[async_trait]
impl<M: Model + ?Sized> Model for Arc<M> {
    fn info(&self) -> &ModelInfo {
        (**self).info()
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        (**self).check(request)
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        (**self).reply(request, deltas).await
    }
}

/// A model's name and what it can do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The provider, as in `provider:name`.
    pub provider: String,
    /// The provider's name for the model.
    pub name: String,
    /// Most tokens of a request and its reply, where known.
    pub context_window: Option<u32>,
    /// Whether it honours [`Settings::output_schema`] in a request with no tools.
    pub native_output: bool,
    /// Whether it honours [`Settings::output_schema`] and still calls tools.
    pub native_output_with_tools: bool,
    /// Whether it takes only an output schema that is strict in
    /// [`Dialect::AnthropicStrict`](crate::schema::Dialect::AnthropicStrict): no map, no recursion.
    pub strict_output_only: bool,
    /// Whether it honours [`Settings::tool_search`].
    pub native_tool_search: bool,
}

impl ModelInfo {
    /// A model of which only the name is known.
    pub fn new(provider: impl Into<String>, name: impl Into<String>) -> Self {
        Self { provider: provider.into(), name: name.into(), ..Self::default() }
    }
}

impl std::fmt::Display for ModelInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.provider, self.name)
    }
}
