//! Streamable HTTP, alone or as part of an axum app.

mod door;
mod owner;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::{TcpListener, ToSocketAddrs};
use traitclaw_core::{CancellationToken, Values};

pub(super) use self::door::Admission;
use self::door::{Door, Peer, Proof};
use super::ToolServer;
use super::session::Session;
use crate::McpError;

/// How long a conversation is kept for a client that has gone quiet.
pub(super) const IDLE: Duration = Duration::from_secs(3600);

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
        self.door.proof = Some(Proof::Token(token.as_ref().trim().into()));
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

    /// Decides who is let in: `check` turns a request away, or gives its typed values, such as the
    /// signed-in user. It comes after the [`token`](Self::token), if there is one.
    ///
    /// Tools, hooks and agents get them as `cx.value::<T>()`, and the request's head as
    /// `cx.value::<http::request::Parts>()`.
    pub fn authenticate<F, E>(mut self, check: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Values, E>> + Send + 'static,
        E: IntoResponse,
    {
        self.door.authenticate = Some(Box::new(move |request| {
            let checked = check(request);
            Box::pin(async move { checked.await.map_err(IntoResponse::into_response) })
        }));
        self
    }

    /// Says which requests belong together, for tools that keep state such as a shell.
    ///
    /// Clients of 2026-07-28 have no session, so without this each of their calls is a conversation
    /// of its own, and all those calls share one queue. Requests with the same key share state,
    /// approvals and a queue: give each user their own.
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
    /// It cannot know who reaches the app, so it needs a [`token`](Self::token) or
    /// [`authenticate`](Self::authenticate).
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Result<Router<S>, McpError> {
        if !self.door.is_guarded() {
            return Err(McpError::Unguarded);
        }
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
    ///
    /// With neither a token nor [`authenticate`](Self::authenticate), only programs of the user who
    /// runs this one are let in. Linux tells whose a connection is; where the system does not, the
    /// [URL](BoundServer::url) has a secret.
    pub async fn bind(mut self, address: impl ToSocketAddrs) -> Result<BoundServer, McpError> {
        let addresses: Vec<_> = tokio::net::lookup_host(address).await?.collect();
        if let Some(open) = addresses.iter().find(|at| !at.ip().to_canonical().is_loopback())
            && !matches!(&self.door.proof, Some(Proof::Token(token)) if !token.is_empty())
        {
            return Err(McpError::TokenNeeded(*open));
        }
        let listener = TcpListener::bind(&addresses[..]).await?;
        let (address, shutdown) = (listener.local_addr()?, self.config.cancellation_token.clone());
        if !self.door.is_guarded() {
            self.door.proof = Some(Proof::of_owner(address));
        }
        let url = match &self.door.proof {
            Some(Proof::Query(secret)) => format!("http://{address}/mcp?{secret}"),
            _ => format!("http://{address}/mcp"),
        };
        let router = self.allow_host(address.to_string()).router()?;
        Ok(BoundServer { listener, url, router, shutdown })
    }
}

type Endpoint = (Door, StreamableHttpService<Session, LocalSessionManager>);

async fn handle(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (door, service) = &*endpoint;
    let (mut head, body) = request.into_parts();
    match door.admit(&head).await {
        Ok(admission) => head.extensions.insert(admission),
        Err(refusal) => return *refusal,
    };
    service.handle(Request::from_parts(head, body)).await.into_response()
}

impl fmt::Debug for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpServer").field(&self.server).finish()
    }
}

/// A server that has its address, and is ready to [`serve`](Self::serve).
#[must_use = "requests wait until `serve`"]
pub struct BoundServer {
    listener: TcpListener,
    url: String,
    router: Router,
    shutdown: CancellationToken,
}

impl BoundServer {
    /// The URL for clients, with the port that was chosen if 0 was asked for.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Serves until [`HttpServer::shutdown`] says to stop, or this future is dropped.
    pub async fn serve(self) -> Result<(), McpError> {
        let stop = self.shutdown.drop_guard();
        let app = self.router.into_make_service_with_connect_info::<Peer>();
        let serving = axum::serve(self.listener, app);
        Ok(serving.with_graceful_shutdown(stop.token().clone().cancelled_owned()).await?)
    }
}

impl fmt::Debug for BoundServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BoundServer").field(&self.listener).finish()
    }
}
