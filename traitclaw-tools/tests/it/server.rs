//! An HTTP server on loopback that records its requests.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

pub(crate) struct Server {
    pub(crate) port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Answers each request with what `answer` gives for its path and this server's port.
    pub(crate) async fn start(answer: impl Fn(&str, u16) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (port, requests) = (server.port, server.requests.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (mut stream, mut request) = (BufReader::new(stream), String::new());
                while stream.read_line(&mut request).await.unwrap() > 2 {}
                let length = request
                    .lines()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut request).await.unwrap();
                let response = answer(request.split([' ', '?']).nth(1).unwrap(), port);
                requests.lock().unwrap().push(request);
                stream.write_all(&response).await.ok();
            }
        });
        server
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

pub(crate) fn response(status: u16, header: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\n{header}\r\n\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

pub(crate) fn page(kind: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    response(200, &format!("content-type: {kind}"), body)
}
