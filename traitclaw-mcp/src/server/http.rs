//! Streamable HTTP, and who is let in.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::future::BoxFuture;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::{TcpListener, ToSocketAddrs};
use traitclaw_core::{CancellationToken, Values};

use super::ToolServer;
use super::session::Session;
use crate::McpError;

/// How long a conversation is kept for a client that has gone quiet.
pub(super) const IDLE: Duration = Duration::from_secs(3600);

type FindValues = dyn Fn(Parts) -> BoxFuture<'static, Result<Values, Response>> + Send + Sync;
type FindConversation = dyn Fn(&Parts) -> Option<String> + Send + Sync;

/// Sets up a [`ToolServer`] for streamable HTTP.
///
/// By default a request must name a loopback host, may come from no web page but a local one, and
/// may have 4 MiB.
#[must_use = "nothing is served until `bind` or `router`"]
pub struct HttpServer {
    server: ToolServer,
    config: StreamableHttpServerConfig,
    door: Door,
}

#[derive(Default)]
struct Door {
    token: Option<String>,
    values: Option<Box<FindValues>>,
    conversation: Option<Box<FindConversation>>,
}

/// What the door found out about a request.
#[derive(Clone)]
pub(super) struct Admission {
    pub(super) values: Values,
    pub(super) conversation: Option<String>,
}

impl HttpServer {
    pub(super) fn new(server: ToolServer) -> Self {
        let local = ["localhost", "127.0.0.1", "[::1]"].into_iter();
        let origins =
            local.flat_map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
        let config = StreamableHttpServerConfig::default()
            .with_allowed_origins(origins)
            .with_json_response(true)
            .with_max_request_body_bytes(4 << 20);
        Self { server, config, door: Door::default() }
    }

    /// Lets in only requests with `Authorization: Bearer TOKEN`. An empty token lets in none.
    pub fn token(mut self, token: impl AsRef<str>) -> Self {
        self.door.token = Some(token.as_ref().trim().into());
        self
    }

    /// Also takes requests whose `Host` is this name, or `name:port`.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.config.allowed_hosts.push(host.into());
        self
    }

    /// Also takes requests from web pages of this origin, such as `https://app.example:443`.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.config.allowed_origins.push(origin.into());
        self
    }

    /// The largest request that is read.
    pub fn max_request_bytes(mut self, bytes: usize) -> Self {
        self.config.max_request_body_bytes = bytes;
        self
    }

    /// Finds each request's typed values, such as the signed-in user, or turns the request away.
    ///
    /// Tools, hooks and agents get them as `cx.value::<T>()`, and the request's head as
    /// `cx.value::<http::request::Parts>()`.
    pub fn values<F, E>(mut self, find: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Values, E>> + Send + 'static,
        E: IntoResponse,
    {
        self.door.values = Some(Box::new(move |request| {
            let found = find(request);
            Box::pin(async move { found.await.map_err(IntoResponse::into_response) })
        }));
        self
    }

    /// Says which requests belong together, for tools that keep state such as a shell.
    ///
    /// Clients of 2026-07-28 have no session, so without this each of their calls is a conversation
    /// of its own. Requests with the same key share state and approvals: give each user their own.
    pub fn conversation(
        mut self,
        key: impl Fn(&Parts) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.door.conversation = Some(Box::new(key));
        self
    }

    /// Ends every session and open stream once `shutdown` is cancelled.
    pub fn shutdown(mut self, shutdown: CancellationToken) -> Self {
        self.config.cancellation_token = shutdown.child_token();
        self
    }

    /// The server as a router with the one route `/mcp`, to `merge` or `nest` into your app.
    ///
    /// Where the app is served with `ConnectInfo<SocketAddr>`, a request from another machine needs
    /// a [`token`](Self::token) or a [`values`](Self::values) function to let it in.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Result<Router<S>, McpError> {
        self.server.tools().check()?;
        let server = Arc::new(self.server);
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE);
        let session = move || Ok(Session::new(server.clone()));
        let service = StreamableHttpService::new(session, Arc::new(sessions), self.config);
        let endpoint = axum::routing::any(handle).with_state(Arc::new((self.door, service)));
        Ok(Router::new().route("/mcp", endpoint))
    }

    /// Listens on `address`. One that is not loopback needs a [`token`](Self::token).
    pub async fn bind(self, address: impl ToSocketAddrs) -> Result<BoundServer, McpError> {
        let addresses: Vec<_> = tokio::net::lookup_host(address).await?.collect();
        if let Some(open) = addresses.iter().find(|address| !is_loopback(address))
            && self.door.token.as_ref().is_none_or(String::is_empty)
        {
            return Err(McpError::TokenNeeded(*open));
        }
        let listener = TcpListener::bind(&addresses[..]).await?;
        let (address, shutdown) = (listener.local_addr()?, self.config.cancellation_token.clone());
        let router = self.allow_host(address.to_string()).router()?;
        Ok(BoundServer { listener, address, router, shutdown })
    }
}

fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

type Endpoint = (Door, StreamableHttpService<Session, LocalSessionManager>);

async fn handle(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (door, service) = &*endpoint;
    let (mut head, body) = request.into_parts();
    if let Some(refusal) = door.refusal(&head) {
        return refusal;
    }
    let values = match &door.values {
        Some(find) => match find(head.clone()).await {
            Ok(values) => values,
            Err(refusal) => return refusal,
        },
        None => Values::default(),
    };
    let conversation = door.conversation.as_ref().and_then(|key| key(&head));
    head.extensions.insert(Admission { values, conversation });
    service.handle(Request::from_parts(head, body)).await.into_response()
}

impl Door {
    fn refusal(&self, request: &Parts) -> Option<Response> {
        let let_in = match &self.token {
            Some(token) => bearer(request).is_some_and(|sent| {
                !token.is_empty() && sent.as_bytes().ct_eq(token.as_bytes()).into()
            }),
            None => {
                let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
                self.values.is_some() || peer.is_none_or(|peer| is_loopback(&peer.0))
            }
        };
        let message = "Send this server's token as `Authorization: Bearer TOKEN`.";
        (!let_in).then(|| {
            (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], message).into_response()
        })
    }
}

fn bearer(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl fmt::Debug for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpServer").field(&self.server).finish()
    }
}

/// A server that has its address, and is ready to [`serve`](Self::serve).
#[derive(Debug)]
#[must_use = "requests wait until `serve`"]
pub struct BoundServer {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    shutdown: CancellationToken,
}

impl BoundServer {
    /// The URL for clients, with the port that was chosen if 0 was asked for.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// Serves until [`HttpServer::shutdown`] says to stop, or this future is dropped.
    pub async fn serve(self) -> Result<(), McpError> {
        let stop = self.shutdown.drop_guard();
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, self.router);
        Ok(serving.with_graceful_shutdown(stop.token().clone().cancelled_owned()).await?)
    }
}
