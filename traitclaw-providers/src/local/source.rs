//! From a model's name to its files on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use traitclaw_core::ModelError;

use super::hub::{Hub, Repository};
use super::{DEFAULT_MODEL, OnProgress, json, setup, unreadable};

const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

pub(super) enum Files {
    Gguf(PathBuf),
    Safetensors(Checkpoint),
}

/// A model as the `transformers` library saves it.
pub(super) struct Checkpoint {
    pub config: PathBuf,
    pub tokenizer: PathBuf,
    pub tokenizer_config: Value,
    pub chat_template: String,
    pub weights: Vec<PathBuf>,
}

pub(super) async fn locate(
    name: &str,
    hub: &Hub,
    on_progress: &OnProgress,
) -> Result<Files, ModelError> {
    let path = Path::new(name);
    if path.is_file() {
        return Ok(Files::Gguf(path.into()));
    }
    let mut place = if path.is_dir() {
        if let Some(file) = only_gguf(path)? {
            return Ok(Files::Gguf(file));
        }
        Place::Folder(path)
    } else {
        let (id, file) = split_repository(name).ok_or_else(|| {
            setup(format!(
                "`{name}` is not a folder, a file or a Hugging Face repository such as \
                 `{DEFAULT_MODEL}`"
            ))
        })?;
        let mut place = Place::Hub(hub.repository(id, on_progress)?);
        if let Some(file) = file {
            return Ok(Files::Gguf(place.require(name, file).await?));
        }
        place
    };
    place.checkpoint(name).await.map(Files::Safetensors)
}

enum Place<'a> {
    Folder(&'a Path),
    Hub(Repository<'a>),
}

impl Place<'_> {
    async fn checkpoint(&mut self, name: &str) -> Result<Checkpoint, ModelError> {
        let config = self.require(name, "config.json").await?;
        // Refuses a model of another family before its weights are downloaded.
        super::architecture::Architecture::from_config(&config)?;
        let tokenizer = self.require(name, "tokenizer.json").await?;
        let tokenizer_config: Value =
            json::read(&self.require(name, "tokenizer_config.json").await?)?;
        let chat_template = match tokenizer_config["chat_template"].as_str() {
            Some(template) => template.to_owned(),
            None => {
                json::read_text(&self.find("chat_template.jinja").await?.ok_or_else(|| {
                    setup(format!(
                        "`{name}` has no chat template; choose an instruction-tuned model"
                    ))
                })?)?
            }
        };
        let weights = self.weights(name).await?;
        Ok(Checkpoint { config, tokenizer, tokenizer_config, chat_template, weights })
    }

    async fn weights(&mut self, name: &str) -> Result<Vec<PathBuf>, ModelError> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }

        if self.on_disk(WEIGHTS_INDEX).is_none()
            && let Some(whole) = self.find(WEIGHTS).await?
        {
            return Ok(vec![whole]);
        }
        let index = self.find(WEIGHTS_INDEX).await?.ok_or_else(|| missing(name, WEIGHTS))?;
        let index: Index = json::read(&index)?;
        let mut shards = Vec::new();
        for shard in index.weight_map.values().collect::<BTreeSet<_>>() {
            if !is_plain_name(shard) {
                return Err(setup(format!("{WEIGHTS_INDEX} names `{shard}`, outside its folder")));
            }
            shards.push(self.require(name, shard).await?);
        }
        Ok(shards)
    }

    fn on_disk(&self, file: &str) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(file)).filter(|path| path.is_file()),
            Self::Hub(repository) => repository.cached(file),
        }
    }

    async fn find(&mut self, file: &str) -> Result<Option<PathBuf>, ModelError> {
        match (self.on_disk(file), self) {
            (None, Self::Hub(repository)) => repository.download(file).await,
            (found, _) => Ok(found),
        }
    }

    async fn require(&mut self, name: &str, file: &str) -> Result<PathBuf, ModelError> {
        self.find(file).await?.ok_or_else(|| missing(name, file))
    }
}

fn missing(name: &str, file: &str) -> ModelError {
    setup(format!(
        "found no {file} in `{name}`; name a folder or repository with safetensors weights, or a \
         GGUF file as `path/file.gguf` or `owner/name/file.gguf`"
    ))
}

/// The GGUF file of a folder that has just one, and no other model.
fn only_gguf(folder: &Path) -> Result<Option<PathBuf>, ModelError> {
    if folder.join(WEIGHTS).exists() || folder.join(WEIGHTS_INDEX).exists() {
        return Ok(None);
    }
    let entries = std::fs::read_dir(folder).map_err(unreadable(folder))?;
    let mut files = entries.flatten().map(|entry| entry.path()).filter(|path| is_gguf(path));
    match (files.next(), files.next()) {
        (_, Some(_)) => {
            Err(setup(format!("{} has several GGUF files; name one", folder.display())))
        }
        (only, None) => Ok(only),
    }
}

fn is_gguf(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
}

/// Splits `owner/name` or `owner/name/file.gguf`.
fn split_repository(name: &str) -> Option<(&str, Option<&str>)> {
    if !name.split('/').all(is_plain_name) {
        return None;
    }
    let mut slashes = name.match_indices('/').map(|(at, _)| at);
    match (slashes.next(), slashes.next(), is_gguf(name)) {
        (Some(_), None, false) => Some((name, None)),
        (_, Some(at), true) => Some((&name[..at], Some(&name[at + 1..]))),
        _ => None,
    }
}

/// Whether `name` is safe as one step of both a path and a URL.
pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
