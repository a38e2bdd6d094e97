use std::fmt;
use std::time::Duration;

use serde_json::{Map, Value};
use traitclaw_core::ModelError;
use traitclaw_core::internal::text::hide_url_credentials;

use crate::RequestLimit;

/// How to reach a provider. What is unset comes from its environment variables and its preset.
///
/// ```
/// use traitclaw_providers::{ConnectOptions, connect};
///
/// let options = ConnectOptions::new().base_url("http://10.0.0.7:8000/v1").max_retries(5);
/// let model = connect("vllm:Qwen/Qwen3-8B", options)?;
/// # Ok::<(), traitclaw_core::ModelError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ConnectOptions {
    pub(crate) base_url: Option<String>,
    pub(crate) api_key: Option<String>,
    pub(crate) max_retries: u32,
    pub(crate) limit: Option<RequestLimit>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body_fields: Map<String, Value>,
    pub(crate) http_client: Option<Result<reqwest::Client, ModelError>>,
    pub(crate) connect_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_reply_bytes: usize,
    pub(crate) prompt_caching: bool,
    pub(crate) strict_tools: bool,
    pub(crate) context_window: Option<u32>,
    pub(crate) native_output: Option<bool>,
    pub(crate) native_tool_search: Option<bool>,
    #[cfg(feature = "local")]
    pub(crate) on_progress: Option<crate::local::OnProgress>,
}

impl ConnectOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            base_url: None,
            api_key: None,
            max_retries: crate::wrap::DEFAULT_RETRIES,
            limit: None,
            headers: Vec::new(),
            body_fields: Map::new(),
            http_client: None,
            connect_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(600),
            max_reply_bytes: 32 << 20,
            prompt_caching: true,
            strict_tools: false,
            context_window: None,
            native_output: None,
            native_tool_search: None,
            #[cfg(feature = "local")]
            on_progress: None,
        }
    }

    /// Sets the provider's address. Its key goes there and nowhere else.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sets the key. An empty one sends none, whatever the environment holds.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Sets how often a request that may work later is sent again. The default is 3.
    pub fn max_retries(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// Counts each request, retries included, against a limit that other models may share.
    pub fn limit(self, limit: RequestLimit) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Adds a header to every request, in place of any other of that name.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a field to the body of every request.
    ///
    /// An object is merged into the request's own field of that name, and null removes one. The
    /// elements of `tools` are added to the agent's tools.
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.body_fields.insert(name.into(), value.into());
        self
    }

    /// Sends requests with a client of your own making, and so with its proxies, roots and connect
    /// timeout. It is built to follow no redirect. Clones of these options share it.
    pub fn http_client(self, client: reqwest::ClientBuilder) -> Self {
        Self { http_client: Some(crate::http::client(client)), ..self }
    }

    /// Sets how long connecting may take. The default is 10 seconds.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// Sets how long the provider may be silent. The default is 10 minutes, since a reply that is
    /// not streamed is silent until it is whole.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// Sets the most bytes of one reply. The default is 32 MiB.
    pub fn max_reply_bytes(self, max_reply_bytes: usize) -> Self {
        Self { max_reply_bytes, ..self }
    }

    /// Sets whether to ask for prompt caching where it has to be asked for. The default is on.
    pub fn prompt_caching(self, prompt_caching: bool) -> Self {
        Self { prompt_caching, ..self }
    }

    /// Has OpenAI or Anthropic hold a call's arguments to the tool's schema, for as many tools as
    /// their limits allow. The default is off.
    pub fn strict_tools(self, strict_tools: bool) -> Self {
        Self { strict_tools, ..self }
    }

    /// Sets the model's context window, in tokens.
    pub fn context_window(self, tokens: u32) -> Self {
        Self { context_window: Some(tokens), ..self }
    }

    /// Sets whether the model honours an output schema, with tools and without.
    pub fn native_output(self, native: bool) -> Self {
        Self { native_output: Some(native), ..self }
    }

    /// Sets whether the provider searches for deferred tools itself.
    pub fn native_tool_search(self, native: bool) -> Self {
        Self { native_tool_search: Some(native), ..self }
    }

    /// Calls `report`, from any thread, as the embedded model is downloaded and loaded.
    #[cfg(feature = "local")]
    pub fn on_progress(
        self,
        report: impl Fn(crate::local::Progress) + Send + Sync + 'static,
    ) -> Self {
        Self { on_progress: Some(std::sync::Arc::new(report)), ..self }
    }
}

impl Default for ConnectOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out the key and the values of headers and body fields.
impl fmt::Debug for ConnectOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectOptions")
            .field("base_url", &self.base_url.as_deref().map(hide_url_credentials))
            .field("max_retries", &self.max_retries)
            .finish_non_exhaustive()
    }
}
