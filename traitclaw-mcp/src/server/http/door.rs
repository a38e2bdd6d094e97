//! Who is let in.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use axum::extract::connect_info::Connected;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::serve::IncomingStream;
use futures_util::future::BoxFuture;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use traitclaw_core::Values;

use super::owner::User;

type Authenticate = dyn Fn(Parts) -> BoxFuture<'static, Result<Values, Response>> + Send + Sync;
type FindConversation = dyn Fn(&Parts) -> Option<String> + Send + Sync;

/// A request must pass both `proof` and `authenticate`. A door is never served with neither.
#[derive(Default)]
pub(super) struct Door {
    pub(super) proof: Option<Proof>,
    pub(super) authenticate: Option<Box<Authenticate>>,
    pub(super) conversation: Option<Box<FindConversation>>,
}

/// What a request must show.
pub(super) enum Proof {
    /// This token in its `Authorization` header.
    Token(String),
    /// That a program of this user sent it.
    User(User),
    /// This query in its URL.
    Query(String),
}

/// What the door found out about a request.
#[derive(Clone)]
pub(in crate::server) struct Admission {
    pub(in crate::server) values: Values,
    pub(in crate::server) conversation: Option<String>,
}

impl Door {
    pub(super) fn is_guarded(&self) -> bool {
        self.proof.is_some() || self.authenticate.is_some()
    }

    pub(super) async fn admit(&self, request: &Parts) -> Result<Admission, Box<Response>> {
        if let Some(proof) = self.proof.as_ref().filter(|proof| !proof.is_in(request)) {
            return Err(proof.refusal().into());
        }
        let values = match &self.authenticate {
            Some(authenticate) => authenticate(request.clone()).await?,
            None => Values::default(),
        };
        let conversation = self.conversation.as_ref().and_then(|key| key(request));
        Ok(Admission { values, conversation })
    }
}

impl Proof {
    /// What only the user who listens at `address` can show, with nothing to set up.
    pub(super) fn of_owner(address: SocketAddr) -> Self {
        User::listening_at(address).map_or_else(Self::secret_query, Self::User)
    }

    fn secret_query() -> Self {
        Self::Query(format!("token={}", uuid::Uuid::new_v4().simple()))
    }

    fn is_in(&self, request: &Parts) -> bool {
        let (secret, sent) = match self {
            Self::Token(token) => (token, bearer(request)),
            Self::Query(query) => (query, request.uri.query()),
            Self::User(user) => {
                let peer = request.extensions.get::<ConnectInfo<Peer>>();
                return peer.is_some_and(|peer| peer.user == Some(*user));
            }
        };
        !secret.is_empty()
            && sent.is_some_and(|sent| sent.as_bytes().ct_eq(secret.as_bytes()).into())
    }

    fn refusal(&self) -> Response {
        let message = match self {
            Self::Token(_) => {
                let message = "Send this server's token as `Authorization: Bearer TOKEN`.";
                let challenge = [(WWW_AUTHENTICATE, "Bearer")];
                return (StatusCode::UNAUTHORIZED, challenge, message).into_response();
            }
            Self::User(_) => "Without a token, this server is only for the user who started it.",
            Self::Query(_) => "Use the whole URL that this server gave when it started.",
        };
        // Not 401, at which a client would try to sign in.
        (StatusCode::FORBIDDEN, message).into_response()
    }
}

fn bearer(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The other end of a connection.
#[derive(Clone)]
pub(super) struct Peer {
    /// Whose it is, if it is on this machine.
    user: Option<User>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Peer {
    fn connect_info(incoming: IncomingStream<'_, TcpListener>) -> Self {
        // Here, since `tap_io` would give the listener a type that cannot be named.
        drop(incoming.io().set_nodelay(true));
        let local = incoming.io().local_addr().ok();
        Self { user: local.and_then(|local| User::connected(*incoming.remote_addr(), local)) }
    }
}

#[cfg(test)]
mod tests {
    use super::Proof;

    #[test]
    fn where_users_cannot_be_told_apart_the_url_has_a_secret() {
        let proof = Proof::secret_query();
        let Proof::Query(query) = &proof else { unreachable!() };
        let admits = |uri: &str| {
            proof.is_in(&axum::http::Request::get(uri).body(()).unwrap().into_parts().0)
        };
        assert!(admits(&format!("/mcp?{query}")));
        assert!(!admits("/mcp") && !admits("/mcp?") && !admits("/mcp?token="));
    }
}
