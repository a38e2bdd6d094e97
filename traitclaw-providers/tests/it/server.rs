//! An HTTP server on loopback that gives scripted answers and keeps what it was sent.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;
use traitclaw_core::Model;
use traitclaw_providers::{ConnectOptions, connect};

pub(crate) const KEY: &str = "sk-test-0123456789";

#[derive(Clone)]
pub(crate) struct Answer {
    status: u16,
    headers: String,
    chunks: Vec<Vec<u8>>,
    ending: Ending,
}

#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Clean,
    /// The connection is closed after the whole answer, unannounced.
    Closed,
    Dropped,
    Silent,
    /// The connection is closed before any of the answer.
    Unanswered,
}

impl Answer {
    pub(crate) fn new(status: u16, content_type: &str, body: impl ToString) -> Self {
        let (headers, chunks) = (String::new(), vec![body.to_string().into_bytes()]);
        Self { status, headers, chunks, ending: Ending::Clean }.header("content-type", content_type)
    }

    pub(crate) fn json(status: u16, body: impl ToString) -> Self {
        Self::new(status, "application/json", body)
    }

    pub(crate) fn stream(body: impl ToString) -> Self {
        Self::new(200, "text/event-stream", body)
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// Cuts the body into HTTP chunks of random sizes.
    pub(crate) fn cut(mut self, random: &mut fastrand::Rng, most: usize) -> Self {
        let body = std::mem::take(&mut self.chunks).concat();
        let mut rest = &body[..];
        while let Some(chunk) = rest.split_off(..random.usize(1..=most)) {
            self.chunks.push(chunk.to_vec());
        }
        self.chunks.push(rest.to_vec());
        self
    }
}

/// The body of a stream of these events.
pub(crate) fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

#[derive(Clone)]
pub(crate) struct Received {
    /// The request line and the headers.
    pub(crate) head: String,
    pub(crate) body: String,
    /// Which of the server's connections it came on, from 0.
    pub(crate) connection: usize,
}

impl Received {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {}", self.body))
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    received: Arc<Mutex<Vec<Received>>>,
    task: JoinHandle<()>,
}

impl Server {
    /// The last answer is repeated.
    pub(crate) async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self::start_with(answers, None).await
    }

    pub(crate) async fn start_with(
        answers: impl IntoIterator<Item = Answer>,
        tls: Option<TlsAcceptor>,
    ) -> Self {
        let answers: Arc<[Answer]> = answers.into_iter().collect();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let log = received.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).unwrap();
                let (number, answers, log, tls) =
                    (connections.len(), answers.clone(), log.clone(), tls.clone());
                connections.spawn(async move {
                    match tls {
                        Some(tls) => {
                            serve(tls.accept(socket).await.ok()?, number, answers, log).await
                        }
                        None => serve(socket, number, answers, log).await,
                    }
                });
            }
        });
        Self { url, received, task }
    }

    pub(crate) fn options(&self) -> ConnectOptions {
        ConnectOptions::new().base_url(&self.url).api_key(KEY).max_retries(0)
    }

    pub(crate) fn model(&self, spec: &str) -> Arc<dyn Model> {
        connect(spec, self.options()).unwrap()
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub(crate) fn last(&self) -> Received {
        self.received.lock().unwrap().last().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    connection: usize,
    answers: Arc<[Answer]>,
    log: Arc<Mutex<Vec<Received>>>,
) -> Option<()> {
    let mut socket = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while socket.read_line(&mut head).await.ok()? > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
        let mut body = vec![0; length.parse().ok()?];
        socket.read_exact(&mut body).await.ok()?;
        let answer = {
            let mut log = log.lock().unwrap();
            log.push(Received { head, body: String::from_utf8(body).unwrap(), connection });
            &answers[log.len().min(answers.len()) - 1]
        };
        if matches!(answer.ending, Ending::Unanswered) {
            return None;
        }
        let Answer { status, headers, .. } = answer;
        let mut bytes =
            format!("HTTP/1.1 {status} X\r\n{headers}transfer-encoding: chunked\r\n\r\n")
                .into_bytes();
        for chunk in answer.chunks.iter().filter(|chunk| !chunk.is_empty()) {
            bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        socket.write_all(&bytes).await.ok()?;
        match answer.ending {
            Ending::Clean => socket.write_all(b"0\r\n\r\n").await.ok()?,
            Ending::Closed => return socket.write_all(b"0\r\n\r\n").await.ok(),
            Ending::Dropped | Ending::Unanswered => return None,
            Ending::Silent => std::future::pending().await,
        }
    }
}
