//! The two ways to a provider: straight on hyper, which costs least, or through reqwest where there
//! is a proxy or the user's own client.

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::{Body as _, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, ClientBuilder, Url, redirect};
use traitclaw_core::ModelError;

use super::connection::{Connection, Connector};
use super::failure::{Failure, broke_off};
use super::pool::Pool;
use crate::error::{causes, setup};

const USER_AGENT: &str = concat!("traitclaw/", env!("CARGO_PKG_VERSION"));

pub(super) enum Transport {
    Direct(Box<Connector>, Pool),
    Reqwest {
        client: Client,
        /// Whether it may have kept a connection, which it does not tell.
        has_answered: AtomicBool,
    },
}

/// Whether a request may go on a kept connection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reuse {
    Allowed,
    Avoided,
}

/// A URL, in the form that each transport takes.
pub(super) struct Route {
    url: Url,
    path: Uri,
}

pub(super) enum Body<'a> {
    /// The connection goes back to the pool at the end of the body, and is closed if that is unread.
    Direct(Incoming, Option<Box<Connection>>, &'a Pool),
    Reqwest(reqwest::Body),
}

impl Route {
    pub(super) fn new(url: Url) -> Result<Self, ModelError> {
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Self { path: uri(&format!("{}{query}", url.path()))?, url })
    }
}

impl Transport {
    pub(super) fn through(client: Client) -> Self {
        Self::Reqwest { client, has_answered: AtomicBool::new(false) }
    }

    /// The way to `origin`, which adds to `headers` what it does not send by itself.
    pub(super) fn new(
        origin: &str,
        connect_timeout: Duration,
        headers: &mut HeaderMap,
    ) -> Result<Self, ModelError> {
        let origin = uri(origin)?;
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        if !is_loopback(&origin) && Matcher::from_system().intercept(&origin).is_some() {
            return client(Client::builder().connect_timeout(connect_timeout)).map(Self::through);
        }
        if let Some(Ok(host)) = origin.authority().map(|host| host.as_str().parse()) {
            headers.entry(header::HOST).or_insert(host);
        }
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let connector = Connector::new(origin, connect_timeout)
            .map_err(|error| setup(format!("TLS cannot start: {error}")))?;
        Ok(Self::Direct(Box::new(connector), Pool::default()))
    }

    pub(super) async fn post(
        &self,
        route: &Route,
        headers: &HeaderMap,
        body: &Bytes,
        reuse: Reuse,
    ) -> Result<Response<Body<'_>>, Failure> {
        match self {
            Self::Direct(connector, pool) => {
                let mut request = Request::new(Full::new(body.clone()));
                (*request.method_mut(), *request.uri_mut()) = (Method::POST, route.path.clone());
                *request.headers_mut() = headers.clone();
                send(request, connector, pool, reuse).await
            }
            Self::Reqwest { client, has_answered } => {
                let mut request = reqwest::Request::new(Method::POST, route.url.clone());
                *request.headers_mut() = headers.clone();
                *request.body_mut() = Some(body.clone().into());
                let response = client.execute(request).await.map_err(reqwest::Error::without_url);
                match (has_answered.swap(response.is_ok(), Relaxed), response) {
                    (_, Ok(response)) => Ok(Response::from(response).map(Body::Reqwest)),
                    (_, Err(error)) if error.is_connect() => {
                        Err(Failure::Unreachable(error.into()))
                    }
                    (true, Err(error)) if !error.is_timeout() => Err(Failure::Stale(error.into())),
                    (_, Err(error)) => Err(Failure::Unanswered(error.into())),
                }
            }
        }
    }
}

/// Builds a client that sends a request once, and only to its address.
pub(crate) fn client(builder: ClientBuilder) -> Result<Client, ModelError> {
    // A redirect would take the key and the prompt to an address that nobody configured.
    let builder = builder.redirect(redirect::Policy::none()).retry(reqwest::retry::never());
    builder.build().map_err(|error| setup(format!("the HTTP client: {}", causes(&error))))
}

async fn send<'a>(
    mut request: Request<Full<Bytes>>,
    connector: &Connector,
    pool: &'a Pool,
    reuse: Reuse,
) -> Result<Response<Body<'a>>, Failure> {
    loop {
        let kept = if reuse == Reuse::Allowed { pool.take() } else { None };
        let (mut connection, was_kept) = match kept {
            Some(connection) => (connection, true),
            // Boxed, or every request would carry the room that connecting needs.
            None => (Box::pin(connector.connect()).await.map_err(Failure::Unreachable)?, false),
        };
        let mut response = pin!(connection.sender.try_send_request(request));
        match poll_fn(|cx| connection.poll_for(cx, |cx| response.as_mut().poll(cx))).await {
            Ok(response) => {
                return Ok(response.map(|body| Body::Direct(body, Some(connection), pool)));
            }
            Err(mut error) => match (error.take_message(), error.into_error()) {
                // The server had closed it while it was kept.
                (Some(unsent), _) if was_kept => request = unsent,
                (_, error) if was_kept && !error.is_parse() => {
                    return Err(Failure::Stale(error.into()));
                }
                (_, error) => return Err(Failure::Unanswered(error.into())),
            },
        }
    }
}

impl Body<'_> {
    /// The next bytes, or none at the end.
    pub(super) fn poll_chunk(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Bytes>, ModelError>> {
        let frame = match self {
            Self::Reqwest(body) => {
                ready!(Pin::new(body).poll_frame(cx)).transpose().map_err(broke_off)
            }
            Self::Direct(body, held, pool) => {
                let Some(connection) = held else { return Poll::Ready(Ok(None)) };
                let frame =
                    ready!(connection.poll_for(cx, |cx| Pin::new(&mut *body).poll_frame(cx)));
                let has_ended = frame.is_none() || body.is_end_stream();
                if let Some(mut connection) = held.take_if(|_| has_ended)
                    && connection.is_free()
                {
                    pool.keep(connection);
                }
                frame.transpose().map_err(broke_off)
            }
        };
        // Trailers are the only other kind of frame.
        Poll::Ready(Ok(frame?.map(|frame| frame.into_data().unwrap_or_default())))
    }
}

fn uri(text: &str) -> Result<Uri, ModelError> {
    text.parse().map_err(|error| setup(format!("HTTP does not allow the base URL: {error}")))
}

fn is_loopback(origin: &Uri) -> bool {
    let host = origin.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
