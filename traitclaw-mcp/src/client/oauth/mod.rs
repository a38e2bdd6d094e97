//! OAuth for servers over HTTP. rmcp does discovery, registration, PKCE and refresh; this decides
//! when to sign in, reaches the user, and keeps the tokens.

mod authorizer;
mod browser;
mod exchange;
mod store;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub(super) use authorizer::{Authorizer, MOST_SIGN_INS, Refusal};
use futures_util::future::BoxFuture;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Visit = Arc<dyn Fn(String) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// How to sign in to a server. Nothing happens until the server asks for it.
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    flow: Flow,
    client_id: Option<String>,
    client_secret: Option<String>,
    metadata_url: Option<String>,
    issuer: Option<String>,
    scopes: Vec<String>,
    folder: Option<PathBuf>,
    private_network: bool,
}

#[derive(Clone)]
enum Flow {
    Browser {
        port: u16,
        show: Arc<dyn Fn(&str) + Send + Sync>,
    },
    Redirect {
        uri: String,
        visit: Visit,
    },
    ClientSecret,
    #[cfg(feature = "oauth-jwt")]
    PrivateKey {
        pem: Vec<u8>,
        algorithm: rmcp::transport::JwtSigningAlgorithm,
    },
    Enterprise(IdentityProvider),
    Workload(PathBuf),
}

/// A company's identity provider, at which the user has already signed in.
#[derive(Clone)]
pub struct IdentityProvider {
    /// Its issuer identifier.
    pub issuer: String,
    /// Its token endpoint.
    pub token_endpoint: String,
    /// This program's client id there.
    pub client_id: String,
    /// The user's ID token.
    pub id_token: String,
}

impl OAuth {
    fn new(flow: Flow) -> Self {
        Self {
            flow,
            client_id: None,
            client_secret: None,
            metadata_url: None,
            issuer: None,
            scopes: Vec::new(),
            folder: None,
            private_network: false,
        }
    }

    /// A person signs in with a browser on this machine. `show` gets the page to open, and the
    /// browser is sent back to a free port of 127.0.0.1.
    pub fn browser(show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self::browser_on_port(0, show)
    }

    /// Like [`browser`](Self::browser), for a client that is registered with the redirect URI
    /// `http://127.0.0.1:PORT/callback`.
    pub fn browser_on_port(port: u16, show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self::new(Flow::Browser { port, show: Arc::new(show) })
    }

    /// A person signs in through your own web app. `visit` gets the page to send them to, and
    /// returns the whole URL under `redirect_uri` that they came back to, or `None` if they did not.
    pub fn redirect<F: Future<Output = Option<String>> + Send + 'static>(
        redirect_uri: impl Into<String>,
        visit: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self {
        let visit: Visit = Arc::new(move |page| Box::pin(visit(page)));
        Self::new(Flow::Redirect { uri: redirect_uri.into(), visit })
    }

    /// The program signs in as itself, with a secret that goes to the authorization server
    /// [`issuer`](Self::issuer) alone.
    pub fn client_credentials(
        id: impl Into<String>,
        secret: impl Into<String>,
        issuer: impl Into<String>,
    ) -> Self {
        Self::new(Flow::ClientSecret).client_id(id).client_secret(secret, issuer)
    }

    /// The program signs in as itself, with a private key in PEM form.
    #[cfg(feature = "oauth-jwt")]
    pub fn private_key(
        id: impl Into<String>,
        pem: impl Into<Vec<u8>>,
        algorithm: crate::JwtSigningAlgorithm,
    ) -> Self {
        Self::new(Flow::PrivateKey { pem: pem.into(), algorithm }).client_id(id)
    }

    /// The user's sign-in at their company is exchanged for a token. `id` is this program's client
    /// id at the server's authorization server.
    pub fn enterprise(id: impl Into<String>, provider: IdentityProvider) -> Self {
        Self::new(Flow::Enterprise(provider)).client_id(id)
    }

    /// The program signs in with the JWT that its platform keeps in `token_file`, as Kubernetes
    /// does. The file is read at each sign-in, and goes to the authorization server `issuer` alone.
    pub fn workload(
        id: impl Into<String>,
        token_file: impl Into<PathBuf>,
        issuer: impl Into<String>,
    ) -> Self {
        Self::new(Flow::Workload(token_file.into())).client_id(id).issuer(issuer)
    }

    /// The id of a client that is already registered. Without one, the client registers itself.
    pub fn client_id(self, id: impl Into<String>) -> Self {
        Self { client_id: Some(id.into()), ..self }
    }

    /// The secret of [`client_id`](Self::client_id), and the [`issuer`](Self::issuer) that gave it
    /// out. It is sent to no other.
    pub fn client_secret(self, secret: impl Into<String>, issuer: impl Into<String>) -> Self {
        Self { client_secret: Some(secret.into()), ..self }.issuer(issuer)
    }

    /// The URL of this client's metadata document, which is its id wherever those are accepted.
    pub fn client_metadata_url(self, url: impl Into<String>) -> Self {
        Self { metadata_url: Some(url.into()), ..self }
    }

    /// Refuses any other authorization server than this, whichever the MCP server names. Write it
    /// as its metadata does, such as `https://login.example`.
    pub fn issuer(self, issuer: impl Into<String>) -> Self {
        Self { issuer: Some(issuer.into()), ..self }
    }

    /// The scopes to ask for. Default: those that the server asks for.
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { scopes: scopes.into_iter().map(Into::into).collect(), ..self }
    }

    /// Keeps tokens in this folder, readable by their owner alone. Default: in memory.
    pub fn keep_tokens_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Lets the server name an authorization server at a private address, such as 10.0.0.9.
    pub fn allow_private_network(self) -> Self {
        Self { private_network: true, ..self }
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

impl fmt::Debug for IdentityProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdentityProvider").field("issuer", &self.issuer).finish_non_exhaustive()
    }
}
