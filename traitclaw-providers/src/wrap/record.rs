use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use async_trait::async_trait;
use serde::Serialize;
use traitclaw_core::internal::Secrets;
use traitclaw_core::internal::lock;
use traitclaw_core::{Deltas, Model, ModelError, ModelInfo, ModelRequest, Reply};

use super::recording::{Asked, Exchange, FORMAT, Header, Outcome, keys, to_json, trouble};

/// Writes a model's replies to a file, for [`Replay`](crate::Replay).
///
/// The file holds the replies, and only fingerprints of the requests. It has no address, header,
/// prompt or tool result, and the providers' keys in the environment are taken out of the replies.
pub struct Record<M> {
    model: M,
    path: PathBuf,
    secrets: Secrets,
    file: Mutex<Option<File>>,
}

impl<M: Model> Record<M> {
    /// Records `model` at `path`. A file that is there is replaced when the first reply comes.
    pub fn new(model: M, path: impl Into<PathBuf>) -> Self {
        Self { model, path: path.into(), secrets: keys(), file: Mutex::new(None) }
    }

    /// Keeps one more secret out of the file, should the model repeat it.
    pub fn hide(mut self, secret: &str) -> Self {
        self.secrets.add_any(secret);
        self
    }

    fn append(&self, exchange: &Exchange) -> std::io::Result<()> {
        let mut file = lock(&self.file);
        let file = match &mut *file {
            Some(file) => file,
            None => {
                self.path.parent().map(fs::create_dir_all).transpose()?;
                let file = file.insert(File::create(&self.path)?);
                self.write_line(
                    file,
                    &Header { format: FORMAT, model: self.model.info().clone() },
                )?;
                file
            }
        };
        self.write_line(file, exchange)
    }

    fn write_line(&self, file: &mut File, line: &impl Serialize) -> std::io::Result<()> {
        file.write_all((self.secrets.hide(&to_json(line)) + "\n").as_bytes())
    }
}

#[async_trait]
impl<M: Model> Model for Record<M> {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        self.model.check(request)
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        let result = self.model.reply(request, deltas).await;
        let outcome = result.clone().map_or_else(Outcome::Error, Outcome::Reply);
        let exchange = Exchange { request: Asked::of(request, &self.secrets), outcome };
        self.append(&exchange).map_err(|error| trouble(&self.path, error))?;
        result
    }
}
