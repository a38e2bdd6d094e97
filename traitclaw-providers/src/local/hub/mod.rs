//! Downloads from Hugging Face into the cache that its own tools use.
//!
//! The `hf-hub` crate starts a broken download afresh, which is costly at gigabytes a file.

mod cache;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use reqwest::header::{LOCATION, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use tokio::io::AsyncWriteExt;
use traitclaw_core::{ModelError, ModelErrorKind};

use self::cache::{link, lock, open_at, size, unwritable};
use super::source::is_plain_name;
use super::{OnProgress, Progress};
use crate::address::variable;
use crate::error::{causes, setup};

const SILENCE_LIMIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const MAX_BREAKS: usize = 5;
const REPORT_EVERY_BYTES: u64 = 1 << 20;

/// What the user chose; the rest comes from Hugging Face's usual variables.
#[derive(Clone, Default)]
pub(super) struct Hub {
    pub cache: Option<PathBuf>,
    pub mirror: Option<String>,
}

impl Hub {
    pub(super) fn repository<'a>(
        &self,
        id: &'a str,
        on_progress: &'a OnProgress,
    ) -> Result<Repository<'a>, ModelError> {
        let home = variable("HF_HOME").map(PathBuf::from).or_else(|| {
            let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
            Some(caches.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("huggingface"))
        });
        let cache = (self.cache.clone())
            .or_else(|| variable("HF_HUB_CACHE").map(PathBuf::from))
            .or_else(|| Some(home.as_ref()?.join("hub")))
            .ok_or_else(|| setup("there is no home folder to download to; set HF_HOME"))?;
        let (endpoint, token) = match &self.mirror {
            Some(mirror) => (mirror.clone(), None),
            None => (
                variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
                variable("HF_TOKEN").or_else(|| fs::read_to_string(home?.join("token")).ok()),
            ),
        };
        let folder = cache.join(format!("models--{}", id.replace('/', "--")));
        let commit = fs::read_to_string(folder.join("refs/main")).ok();
        let commit = commit.map(|text| text.trim().to_owned()).filter(|text| is_plain_name(text));
        let endpoint = endpoint.trim_end_matches('/').to_owned();
        Ok(Repository { id, endpoint, token, folder, commit, on_progress })
    }
}

pub(super) struct Repository<'a> {
    id: &'a str,
    endpoint: String,
    token: Option<String>,
    folder: PathBuf,
    /// Fixed by the first file, so that all the files are of one version.
    commit: Option<String>,
    on_progress: &'a OnProgress,
}

impl Repository<'_> {
    pub(super) fn cached(&self, file: &str) -> Option<PathBuf> {
        Some(self.snapshot(self.commit.as_ref()?, file)).filter(|path| path.is_file())
    }

    /// `None` if the repository has no such file.
    pub(super) async fn download(&mut self, file: &str) -> Result<Option<PathBuf>, ModelError> {
        let offline = variable("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_lowercase();
        if matches!(offline.as_str(), "1" | "true" | "yes" | "on") {
            let id = self.id;
            return Err(setup(format!(
                "{file} of `{id}` is not downloaded, and HF_HUB_OFFLINE is set"
            )));
        }
        let Some((commit, hash)) = self.identify(file).await? else { return Ok(None) };
        self.commit = Some(commit.clone());

        let blob = self.folder.join("blobs").join(&hash);
        let partial = self.folder.join("blobs").join(format!("{hash}.incomplete"));
        let path = self.snapshot(&commit, file);
        let reference = self.folder.join("refs/main");
        for folder in [&blob, &path, &reference].into_iter().filter_map(|path| path.parent()) {
            fs::create_dir_all(folder).map_err(unwritable(folder))?;
        }
        fs::write(&reference, &commit).map_err(unwritable(&reference))?;

        let _lock = lock(&self.folder.join("blobs").join(format!("{hash}.lock"))).await?;
        if !blob.is_file() {
            self.fetch_through_breaks(file, &partial).await?;
            fs::rename(&partial, &blob).map_err(unwritable(&blob))?;
        }
        if !path.is_file() {
            link(&hash, file, &path).map_err(unwritable(&path))?;
        }
        Ok(Some(path))
    }

    /// The repository's commit and the file's hash, which only the hub's own answer has.
    async fn identify(&self, file: &str) -> Result<Option<(String, String)>, ModelError> {
        let client = client(Policy::none())?;
        let mut url = self.url(file);
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(self.request(&client, Method::HEAD, &url)).await?;
            if response.status() == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            let header = |name: &str| response.headers().get(name)?.to_str().ok();
            if let Some(moved) = header(LOCATION.as_str()).filter(|to| to.starts_with('/')) {
                url = format!("{}{moved}", response.url().origin().ascii_serialization());
                continue;
            }
            let hash = header("x-linked-etag").or_else(|| header("etag"));
            let hash = hash.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
            if let (Some(commit), Some(hash)) = (header("x-repo-commit"), hash)
                && is_plain_name(commit)
                && is_plain_name(hash)
            {
                return Ok(Some((commit.into(), hash.into())));
            }
            break;
        }
        Err(setup(format!("the server gave no version of {file}; is it a Hugging Face hub?")))
    }

    async fn fetch_through_breaks(&self, file: &str, partial: &Path) -> Result<(), ModelError> {
        let client = client(Policy::limited(MAX_REDIRECTS))?;
        let mut breaks = 0;
        loop {
            let before = size(partial);
            match self.fetch(&client, file, partial).await {
                Err(error)
                    if error.is_transient() && size(partial) > before && breaks < MAX_BREAKS =>
                {
                    breaks += 1;
                }
                outcome => return outcome,
            }
        }
    }

    async fn fetch(&self, client: &Client, file: &str, partial: &Path) -> Result<(), ModelError> {
        // Asking for the last byte again keeps the range valid when the file is already whole.
        let resume_at = size(partial).saturating_sub(1);
        let mut request = self.request(client, Method::GET, &self.url(file));
        if resume_at > 0 {
            request = request.header(RANGE, format!("bytes={resume_at}-"));
        }
        let mut response = self.send(request).await?;
        let mut done = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT => resume_at,
            status => return Err(self.refused(status)),
        };
        let total = response.content_length().map(|rest| done.saturating_add(rest));
        let report =
            |done| (self.on_progress)(Progress::Downloading { file: file.into(), done, total });

        let mut out =
            tokio::fs::File::from_std(open_at(partial, done).map_err(unwritable(partial))?);
        let mut reported = done;
        report(done);
        let ending = loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    out.write_all(&chunk).await.map_err(unwritable(partial))?;
                    done += chunk.len() as u64;
                    if done - reported >= REPORT_EVERY_BYTES {
                        reported = done;
                        report(done);
                    }
                }
                ending => break ending,
            }
        };
        out.flush().await.map_err(unwritable(partial))?;
        ending.map_err(|cause| self.broken(cause))?;
        report(done);
        out.sync_all().await.map_err(unwritable(partial))
    }

    fn request(&self, client: &Client, method: Method, url: &str) -> RequestBuilder {
        let request = client.request(method, url).header("accept-encoding", "identity");
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = request.send().await.map_err(|cause| self.broken(cause))?;
        match response.status() {
            status if status.as_u16() < 400 || status == StatusCode::NOT_FOUND => Ok(response),
            status => Err(self.refused(status)),
        }
    }

    fn refused(&self, status: StatusCode) -> ModelError {
        let (kind, advice) = match status.as_u16() {
            401 | 403 => {
                (ModelErrorKind::Setup, "; check the name, and set HF_TOKEN if it is gated")
            }
            429 => (ModelErrorKind::RateLimit, ""),
            500.. => (ModelErrorKind::Overloaded, ""),
            _ => (ModelErrorKind::Setup, ""),
        };
        let mut error = ModelError::new(kind, format!("cannot download `{}`{advice}", self.id));
        error.status = Some(status.as_u16());
        error
    }

    fn broken(&self, cause: reqwest::Error) -> ModelError {
        let cause = causes(&cause.without_url());
        let message = format!("cannot download `{}`: {cause}; the next try resumes", self.id);
        ModelError::new(ModelErrorKind::Connection, message)
    }

    fn url(&self, file: &str) -> String {
        let revision = self.commit.as_deref().unwrap_or("main");
        format!("{}/{}/resolve/{revision}/{file}", self.endpoint, self.id)
    }

    fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(file)
    }
}

fn client(redirects: Policy) -> Result<Client, ModelError> {
    let builder = Client::builder().connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT);
    builder.redirect(redirects).build().map_err(setup)
}
