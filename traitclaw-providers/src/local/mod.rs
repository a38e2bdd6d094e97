//! The embedded model: a small language model that runs inside the program, on the CPU.

mod architecture;
mod chat;
mod dialect;
mod engine;
mod grammar;
mod hub;
mod json;
mod network;
mod prompt;
mod prose;
mod sampler;
mod source;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;
mod worker;
mod writer;

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, OnceCell};
use traitclaw_core::{Delta, Deltas, Model, ModelError, ModelInfo, ModelRequest, Reply, ToolSet};

use self::engine::Engine;
use self::hub::Hub;
use self::prompt::Job;
use self::prose::Piece;
use crate::error::{setup, unsupported};

/// The repository of the model that [`LocalModel::default`] runs.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const DEFAULT_MODEL_WINDOW: u32 = 8192;

/// How far a [`LocalModel`] is with getting ready.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// A file is being fetched. A resumed download starts above zero.
    Downloading {
        /// The file's name in its repository.
        file: String,
        /// Bytes on disk so far.
        done: u64,
        /// The file's size, if the server gave it.
        total: Option<u64>,
    },
    /// The weights are being read into memory.
    Loading {
        /// Layers read so far.
        done: u64,
        /// Layers in all.
        total: u64,
    },
    /// The model can answer.
    Ready,
}

pub(crate) type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

/// A Llama or Qwen model that runs in this process.
///
/// Making one does no I/O: the weights are fetched and read at the first request, or by
/// [`load`](Self::load). Clones share the weights, and their requests take turns.
///
/// ```no_run
/// # async fn example() -> Result<(), traitclaw_core::ModelError> {
/// use traitclaw_providers::local::LocalModel;
///
/// let model = LocalModel::default().on_progress(|progress| eprintln!("{progress:?}"));
/// model.load().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct LocalModel {
    info: ModelInfo,
    hub: Hub,
    on_progress: OnProgress,
    window_limit: u32,
    loaded: Arc<OnceCell<Loaded>>,
}

struct Loaded {
    info: ModelInfo,
    engine: Arc<Mutex<Engine>>,
}

impl LocalModel {
    /// The model in a folder, a `.gguf` file, a Hugging Face repository (`owner/name`) or a GGUF
    /// file of one (`owner/name/file.gguf`). An empty name means [`DEFAULT_MODEL`].
    pub fn new(source: impl Into<String>) -> Self {
        let source = Some(source.into()).filter(|source| !source.is_empty());
        let mut info = ModelInfo::new("local", source.unwrap_or_else(|| DEFAULT_MODEL.into()));
        info.context_window = (info.name == DEFAULT_MODEL).then_some(DEFAULT_MODEL_WINDOW);
        info.native_output = true;
        Self {
            info,
            hub: Hub::default(),
            on_progress: Arc::new(|_| {}),
            window_limit: u32::MAX,
            loaded: Arc::default(),
        }
    }

    /// Calls `report`, from any thread, as the download and the load go on.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Arc::new(report);
        self
    }

    /// Keeps downloads in this folder, not in the usual Hugging Face cache.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.hub.cache = Some(folder.into());
        self
    }

    /// Downloads from this mirror of Hugging Face. It is not sent your Hugging Face token.
    pub fn hub_url(mut self, url: impl Into<String>) -> Self {
        self.hub.mirror = Some(url.into());
        self
    }

    /// Narrows the context window, which bounds the memory that the attention cache takes.
    pub fn context_window(mut self, tokens: u32) -> Self {
        self.window_limit = tokens;
        self.info.context_window = Some(self.info.context_window.unwrap_or(tokens).min(tokens));
        self
    }

    /// Fetches and reads the weights now, if that is not yet done. Dropping the future stops the
    /// work, and the next try goes on from what was downloaded.
    pub async fn load(&self) -> Result<(), ModelError> {
        self.loaded().await.map(drop)
    }

    async fn loaded(&self) -> Result<&Loaded, ModelError> {
        let load = || async {
            let files = source::locate(&self.info.name, &self.hub, &self.on_progress).await?;
            let engine =
                worker::run(move |caller| Engine::load(&files, caller), |p| (self.on_progress)(p))
                    .await?;
            let mut info = self.info.clone();
            let window = u32::try_from(engine.context_window()).unwrap_or(u32::MAX);
            info.context_window = Some(window.min(self.window_limit));
            (self.on_progress)(Progress::Ready);
            Ok(Loaded { info, engine: Arc::new(Mutex::new(engine)) })
        };
        self.loaded.get_or_try_init(load).await
    }
}

impl Default for LocalModel {
    fn default() -> Self {
        Self::new(DEFAULT_MODEL)
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalModel")
            .field("source", &self.info.name)
            .field("loaded", &self.loaded.initialized())
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Model for LocalModel {
    fn info(&self) -> &ModelInfo {
        self.loaded.get().map_or(&self.info, |loaded| &loaded.info)
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        prompt::check(request)
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        let job = Job::new(request, self.window_limit)?;
        let mut engine = Arc::clone(&self.loaded().await?.engine).lock_owned().await;
        let forward = |piece| match &piece {
            _ if !request.stream => {}
            Piece::Text(text) => deltas(Delta::Text(text)),
            Piece::Reasoning(text) => deltas(Delta::Reasoning(text)),
            Piece::Call(call) => deltas(Delta::Call(call)),
        };
        worker::run(move |caller| engine.reply(&job, caller), forward).await
    }
}

/// What the default model is told of `tools`, for the benchmark of unconstrained decoding.
#[doc(hidden)]
pub fn tool_prompt(tools: &ToolSet) -> Result<String, ModelError> {
    let mut request = ModelRequest::new(&[]);
    request.tools = Cow::Borrowed(tools);
    Ok(Job::new(&request, u32::MAX)?.tool_instructions())
}

fn unreadable<E: fmt::Display>(path: &std::path::Path) -> impl Fn(E) -> ModelError {
    move |cause| setup(format!("cannot read {}: {cause}", path.display()))
}
