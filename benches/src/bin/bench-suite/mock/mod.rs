//! A provider on 127.0.0.1 that keeps no state and does what the model's name says.
//!
//! It shares a core with the client, so it searches a request rather than parsing it.

mod anthropic;
mod chat;
mod gemini;
mod responses;
mod script;
mod wire;

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memchr::memmem;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

/// The first byte of a TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

/// Bytes of requests and responses so far, before encryption.
pub(crate) static MOVED: AtomicUsize = AtomicUsize::new(0);

/// Serves HTTP and HTTPS on one port until the process ends, with `cert.pem` and `key.pem` of `folder`.
pub(crate) fn start(folder: &Path) -> Result<u16, Box<dyn Error>> {
    let chain = vec![CertificateDer::from_pem_file(folder.join("cert.pem"))?];
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem"))?;
    let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let tls = Arc::new(
        tls.with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?,
    );

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        socket.listen(16_384)
    })?;
    let port = listener.local_addr()?.port();
    std::thread::spawn(move || runtime.block_on(accept(listener, tls.into())));
    Ok(port)
}

async fn accept(listener: TcpListener, tls: TlsAcceptor) {
    loop {
        let (socket, _) = listener.accept().await.expect("enough open files for the mock");
        let tls = tls.clone();
        tokio::spawn(async move {
            socket.set_nodelay(true)?;
            let mut first = [0];
            socket.peek(&mut first).await?;
            match first {
                [TLS_HANDSHAKE] => {
                    Box::pin(async { converse(tls.accept(socket).await?).await }).await
                }
                _ => converse(socket).await,
            }
        });
    }
}

async fn converse(mut socket: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    let mut request = Vec::with_capacity(4096);
    while socket.read_buf(&mut request).await? > 0 {
        let Some((head, body)) = split(&request) else { continue };
        let response = script::respond(head, body);
        MOVED.fetch_add(request.len(), Relaxed);
        request.clear();
        for (pause, bytes) in response.into_bursts() {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            MOVED.fetch_add(bytes.len(), Relaxed);
            socket.write_all(bytes.as_bytes()).await?;
            socket.flush().await?;
        }
    }
    Ok(())
}

/// The head and body of a request that has arrived whole.
fn split(request: &[u8]) -> Option<(&str, &[u8])> {
    let (head, body) = request.split_at(memmem::find(request, b"\r\n\r\n")? + 4);
    let head = str::from_utf8(head).ok()?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    (body.len() >= length.unwrap_or(0)).then_some((head, body))
}
