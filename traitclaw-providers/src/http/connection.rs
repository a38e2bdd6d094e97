//! One of hyper's connections, moved on by the request that uses it.
//!
//! The usual way gives each connection a task. Every chunk then crosses from that task to the
//! run's, and on a runtime with several threads it wakes another thread.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio::task::coop::unconstrained;
use tower_service::Service;

use super::failure::BoxError;

/// A reply that is not streamed is silent for minutes, and routers forget a silent connection.
const KEEPALIVE: Duration = Duration::from_secs(15);
const KEEPALIVE_PROBES: u32 = 3;
/// Lets a long history go out in one system call, not in one for each 64 KiB.
const MAX_TLS_WRITE_BYTES: usize = 512 * 1024;

pub(super) struct Connector {
    connector: HttpsConnector<HttpConnector>,
    origin: Uri,
    timeout: Duration,
}

impl Connector {
    pub(super) fn new(origin: Uri, timeout: Duration) -> Result<Self, rustls::Error> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // Shared out among the host's addresses, so that a dead one does not take it all.
        tcp.set_connect_timeout(Some(timeout));
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
        // No probe is sent while data waits to be acknowledged.
        #[cfg(any(target_os = "android", target_os = "linux"))]
        tcp.set_tcp_user_timeout(Some(KEEPALIVE * KEEPALIVE_PROBES));

        let provider = CryptoProvider::get_default().cloned();
        let provider = provider.unwrap_or_else(|| aws_lc_rs::default_provider().into());
        let tls =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        // Loading the system's roots is most of the cost of starting.
        let tls = match origin.scheme_str() {
            Some("https") => tls.with_platform_verifier()?,
            _ => tls.with_root_certificates(RootCertStore::empty()),
        };
        let mut tls = tls.with_no_client_auth();
        tls.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self { connector: (tcp, tls).into(), origin, timeout })
    }

    pub(super) async fn connect(&self) -> Result<Box<Connection>, BoxError> {
        let connecting = self.connector.clone().call(self.origin.clone());
        let mut socket = (tokio::time::timeout(self.timeout, connecting).await)
            .map_err(|_| format!("no answer in {:?} (connect_timeout)", self.timeout))??;
        if let MaybeHttpsStream::Https(tls) = &mut socket {
            tls.inner_mut().get_mut().1.set_buffer_limit(Some(MAX_TLS_WRITE_BYTES));
        }
        let (sender, driver) = http1::handshake(socket).await?;
        Ok(Box::new(Connection { sender, driver: Some(driver) }))
    }
}

pub(super) struct Connection {
    pub(super) sender: SendRequest<Full<Bytes>>,
    /// None once it has closed: only dropping it fails what still waits for it.
    driver: Option<http1::Connection<MaybeHttpsStream<TokioIo<TcpStream>>, Full<Bytes>>>,
}

impl Connection {
    /// Polls for something that only this connection can bring: a response, or a chunk of one.
    pub(super) fn poll_for<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        // The task's waker is left only when it has to wait, or taking a chunk would wake it.
        let nobody = &mut Context::from_waker(Waker::noop());
        self.advance(nobody);
        if let ready @ Poll::Ready(_) = poll(nobody) {
            return ready;
        }
        self.advance(cx);
        // Out of budget, tokio would put off what has just come, and then wake nobody.
        pin!(unconstrained(poll_fn(poll))).poll(nobody)
    }

    /// Whether its last exchange is over, and the server is not known to have closed it.
    pub(super) fn is_free(&mut self) -> bool {
        if !self.sender.is_ready() {
            self.advance(&mut Context::from_waker(Waker::noop()));
        }
        self.driver.is_some() && self.sender.is_ready()
    }

    fn advance(&mut self, cx: &mut Context<'_>) {
        // An error also reaches the response or the body that it cuts short.
        if self.driver.as_mut().is_some_and(|driver| Pin::new(driver).poll(cx).is_ready()) {
            self.driver = None;
        }
    }
}
