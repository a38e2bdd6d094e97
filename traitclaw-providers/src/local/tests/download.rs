use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use traitclaw_core::ModelErrorKind;

use super::greet;
use super::tiny::{Tiny, open};
use crate::local::{LocalModel, Progress};

const PIECE: usize = 10_000;

/// A hub that sends weights from a second address, as Hugging Face does.
#[derive(Default)]
struct MockHub {
    folder: PathBuf,
    url: String,
    /// Hangs up after each piece of the weights.
    flaky: AtomicBool,
    ignores_ranges: AtomicBool,
    weights_sent: AtomicUsize,
    requests: AtomicUsize,
}

impl MockHub {
    async fn start(folder: &TempDir) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let hub = Arc::new(Self { folder: folder.path().into(), url, ..Self::default() });
        let server = Arc::clone(&hub);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                server.answer(BufReader::new(stream)).await;
            }
        });
        hub
    }

    fn model(&self, name: &str, cache: &TempDir) -> LocalModel {
        LocalModel::new(name).hub_url(&self.url).cache_dir(cache.path())
    }

    async fn answer(&self, mut stream: BufReader<TcpStream>) {
        self.requests.fetch_add(1, Ordering::SeqCst);
        let mut head = String::new();
        while stream.read_line(&mut head).await.unwrap() > 2 {}
        let path = head.split(' ').nth(1).unwrap();
        let name = path.rsplit('/').next().unwrap();
        let range = head.lines().find_map(|line| line.strip_prefix("range: bytes="));
        let range = range.filter(|_| !self.ignores_ranges.load(Ordering::SeqCst));
        let from: usize = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
        let is_weights = name == "model.safetensors";
        let (status, mut body) = match std::fs::read(self.folder.join(name)) {
            _ if path.starts_with("/gated/") => ("401 No".into(), vec![]),
            Err(_) => ("404 No".into(), vec![]),
            Ok(_) if path.starts_with("/old/") => {
                (format!("307 Moved\r\nlocation: {}", path.replace("/old/", "/acme/")), vec![])
            }
            Ok(_) if is_weights && !path.starts_with("/store/") => {
                let version = "x-repo-commit: c0ffee\r\nx-linked-etag: \"abc\"";
                (format!("302 Found\r\n{version}\r\nlocation: {}/store/{name}", self.url), vec![])
            }
            Ok(bytes) if from > 0 => ("206 Part".into(), bytes[from..].into()),
            Ok(bytes) => (format!("200 OK\r\nx-repo-commit: c0ffee\r\netag: W/\"{name}\""), bytes),
        };
        let length = body.len();
        let reply =
            format!("HTTP/1.1 {status}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
        if head.starts_with("HEAD") {
            body.clear();
        } else if is_weights {
            body.truncate(if self.flaky.load(Ordering::SeqCst) { PIECE } else { length });
            self.weights_sent.fetch_add(body.len(), Ordering::SeqCst);
        }
        stream.write_all(&[reply.into_bytes(), body].concat()).await.unwrap();
    }
}

async fn published() -> (TempDir, Arc<MockHub>, TempDir) {
    let (_, folder) = Tiny::LLAMA.model();
    let hub = MockHub::start(&folder).await;
    (folder, hub, TempDir::new().unwrap())
}

#[tokio::test]
async fn a_download_is_reported_and_then_needs_no_network() {
    let (folder, hub, cache) = published().await;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&seen);
    let model = hub.model("old/tiny", &cache).on_progress(move |p| record.lock().unwrap().push(p));
    let reply = greet(&model).await.unwrap();
    assert_eq!(reply, greet(&open(folder.path())).await.unwrap());

    let size = hub.weights_sent.load(Ordering::SeqCst) as u64;
    let whole =
        Progress::Downloading { file: "model.safetensors".into(), done: size, total: Some(size) };
    let seen = seen.lock().unwrap().clone();
    assert!(seen.contains(&whole) && seen.contains(&Progress::Loading { done: 2, total: 2 }));
    assert_eq!(seen.last(), Some(&Progress::Ready));

    let requests = hub.requests.load(Ordering::SeqCst);
    assert_eq!(greet(&hub.model("old/tiny", &cache)).await.unwrap(), reply);
    assert_eq!(hub.requests.load(Ordering::SeqCst), requests);
}

#[tokio::test]
async fn a_broken_download_resumes() {
    for ignores_ranges in [false, true] {
        let (folder, hub, cache) = published().await;
        hub.flaky.store(true, Ordering::SeqCst);
        let error = hub.model("acme/tiny", &cache).load().await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::Connection);

        hub.flaky.store(false, Ordering::SeqCst);
        hub.ignores_ranges.store(ignores_ranges, Ordering::SeqCst);
        hub.model("acme/tiny", &cache).load().await.unwrap();
        let original = std::fs::read(folder.path().join("model.safetensors")).unwrap();
        let copy = cache.path().join("models--acme--tiny/snapshots/c0ffee/model.safetensors");
        assert!(std::fs::read(copy).unwrap() == original);
        let sent_twice = hub.weights_sent.load(Ordering::SeqCst) - original.len();
        assert_eq!(sent_twice < PIECE, !ignores_ranges, "{sent_twice}");
    }
}

#[tokio::test]
async fn two_models_share_one_download() {
    let (folder, hub, cache) = published().await;
    let (a, b) = (hub.model("acme/tiny", &cache), hub.model("acme/tiny", &cache));
    tokio::try_join!(a.load(), b.load()).unwrap();
    let size = folder.path().join("model.safetensors").metadata().unwrap().len();
    assert_eq!(hub.weights_sent.load(Ordering::SeqCst) as u64, size);
}

#[tokio::test]
async fn a_gguf_file_is_fetched_alone_and_refusals_say_why() {
    let (folder, hub, cache) = published().await;
    Tiny::LLAMA.save_gguf(&folder.path().join("tiny.gguf"), candle_core::quantized::GgmlDType::F16);
    hub.model("acme/tiny/f16/tiny.gguf", &cache).load().await.unwrap();
    assert_eq!(hub.requests.load(Ordering::SeqCst), 2);
    for (name, words) in
        [("acme/tiny/other.gguf", "found no other.gguf"), ("gated/tiny", "HF_TOKEN")]
    {
        let error = hub.model(name, &cache).load().await.unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}
