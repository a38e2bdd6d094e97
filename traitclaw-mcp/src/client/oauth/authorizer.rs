//! Signing in to one server, each time that it refuses what we have.

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use reqwest::Url;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    ClientCredentialsConfig, CredentialStore, OAuthClientConfig, WWWAuthenticateParams,
};
use rmcp::transport::streamable_http_client::StreamableHttpError;
use tokio::sync::{Mutex, OnceCell};

use super::browser::Callback;
use super::exchange::Exchange;
use super::store::TokenStore;
use super::{Failure, Flow, OAuth};
use crate::McpError;
use crate::error::explain;

/// How often one request may lead to signing in: once, and once more for wider scopes.
pub(crate) const MOST_SIGN_INS: u32 = 2;

/// A server would not take a request with our credentials, so the request had no effect.
pub(crate) struct Refusal {
    /// Its `WWW-Authenticate` header.
    challenge: Option<String>,
}

impl Refusal {
    pub(crate) fn of(error: &DynamicTransportError) -> Option<Self> {
        let error = error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>()?;
        let challenge = error.auth_challenge().map(String::from);
        let refused = match error {
            StreamableHttpError::Auth(AuthError::AuthorizationRequired) => true,
            // rmcp has only this text for a 401 without a challenge.
            StreamableHttpError::UnexpectedServerResponse(text) => text.starts_with("HTTP 401"),
            _ => challenge.is_some(),
        };
        refused.then_some(Self { challenge })
    }
}

pub(crate) struct Authorizer {
    settings: OAuth,
    server: String,
    url: String,
    store: TokenStore,
    client: OnceCell<AuthClient<reqwest::Client>>,
    /// The scopes asked for so far. Held while signing in, so that a person is asked only once.
    scopes: Mutex<BTreeSet<String>>,
    generation: AtomicU64,
}

impl Authorizer {
    pub(crate) fn new(settings: OAuth, server: &str, url: &str) -> Self {
        Self {
            server: server.into(),
            url: url.into(),
            store: TokenStore::new(url, settings.folder.as_deref()),
            client: OnceCell::new(),
            scopes: Mutex::new(settings.scopes.iter().cloned().collect()),
            generation: AtomicU64::new(0),
            settings,
        }
    }

    /// How often we have signed in.
    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    /// `http`, sending our token and refreshing it.
    pub(crate) async fn client(
        &self,
        http: reqwest::Client,
    ) -> Result<AuthClient<reqwest::Client>, McpError> {
        let made = self.client.get_or_try_init(|| async {
            let mut manager = self.manager().await?;
            if manager.initialize_from_store().await?
                && let (Some(id), Some(secret)) =
                    (&self.settings.client_id, &self.settings.client_secret)
            {
                // The store has no secret, and a refresh needs it.
                let client = OAuthClientConfig::new(id, &self.url).with_client_secret(secret);
                manager.configure_client(client)?;
            }
            Ok::<_, AuthError>(AuthClient::new(http, manager))
        });
        made.await.cloned().map_err(|error| self.failed(&error))
    }

    pub(crate) async fn sign_in(&self, refusal: Refusal, generation: u64) -> Result<(), McpError> {
        let mut scopes = self.scopes.lock().await;
        if self.generation() == generation {
            let signed_in = self.run_flow(refusal.challenge.as_deref(), &mut scopes).await;
            let manager = signed_in.map_err(|error| self.failed(&*error))?;
            if let Some(client) = self.client.get() {
                *client.auth_manager.lock().await = manager;
            }
            self.generation.fetch_add(1, SeqCst);
        }
        Ok(())
    }

    async fn manager(&self) -> Result<AuthorizationManager, AuthError> {
        let mut manager = match self.settings.private_network {
            true => AuthorizationManager::new_allowing_private_addresses(&self.url).await?,
            false => AuthorizationManager::new(&self.url).await?,
        };
        manager.set_credential_store(self.store.clone());
        if let Some(issuer) = &self.settings.issuer {
            manager.set_expected_issuer(issuer)?;
        }
        Ok(manager)
    }

    /// Starts from discovery each time, since the server may have moved to another issuer.
    async fn run_flow(
        &self,
        challenge: Option<&str>,
        scopes: &mut BTreeSet<String>,
    ) -> Result<AuthorizationManager, Failure> {
        let mut manager = self.manager().await?;
        let metadata = manager.resolve_metadata_from_challenge(challenge).await?.metadata;
        manager.set_metadata(metadata.clone());
        let wanted =
            WWWAuthenticateParams::parse(challenge.unwrap_or_default(), &Url::parse(&self.url)?);
        if self.settings.scopes.is_empty() || wanted.is_insufficient_scope() {
            scopes.extend(self.store.load().await?.into_iter().flat_map(|had| had.granted_scopes));
            scopes.extend(match &wanted.scope {
                Some(scope) => scope.split_whitespace().map(String::from).collect(),
                None => manager.select_initial_scopes(&[]).await,
            });
        }
        let scopes: Vec<_> = scopes.iter().cloned().collect();
        let client_id = self.settings.client_id.clone().unwrap_or_default();
        let resource = Some(self.url.clone());
        let credentials = match &self.settings.flow {
            Flow::Browser { port, show } => {
                let callback = Callback::listen(*port).await?;
                let session = self.begin(manager, &callback.uri, scopes).await?;
                show(&session.auth_url);
                let came_back = callback.wait(&session.auth_url).await;
                return finish(session, came_back).await;
            }
            Flow::Redirect { uri, visit } => {
                let session = self.begin(manager, uri, scopes).await?;
                let came_back = visit(session.auth_url.clone()).await;
                return finish(session, came_back).await;
            }
            Flow::Enterprise(provider) => {
                let exchange =
                    Exchange { settings: &self.settings, url: &self.url, metadata, scopes };
                self.store.save(exchange.of_id_token(provider).await?).await?;
                return Ok(manager);
            }
            Flow::Workload(file) => {
                let exchange =
                    Exchange { settings: &self.settings, url: &self.url, metadata, scopes };
                self.store.save(exchange.of_workload_token(file).await?).await?;
                return Ok(manager);
            }
            Flow::ClientSecret => {
                let client_secret = self.settings.client_secret.clone().unwrap_or_default();
                ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes, resource }
            }
            #[cfg(feature = "oauth-jwt")]
            Flow::PrivateKey { pem, algorithm } => ClientCredentialsConfig::PrivateKeyJwt {
                client_id,
                signing_key: pem.clone(),
                signing_algorithm: *algorithm,
                token_endpoint_audience: metadata.issuer,
                scopes,
                resource,
            },
        };
        manager.validate_client_credentials_metadata(&credentials)?;
        manager.configure_client_credentials(&credentials)?;
        // rmcp's future for this is not `Send` when it can sign with a key, so it gets a thread.
        let runtime = tokio::runtime::Handle::current();
        let exchange = move || {
            runtime.block_on(manager.exchange_client_credentials(&credentials))?;
            Ok(manager)
        };
        tokio::task::spawn_blocking(exchange).await?
    }

    async fn begin(
        &self,
        manager: AuthorizationManager,
        redirect_uri: &str,
        scopes: Vec<String>,
    ) -> Result<AuthorizationSession, AuthError> {
        let mut request = AuthorizationRequest::new(redirect_uri)
            .with_client_name("TraitClaw")
            .with_scopes(scopes);
        request.client_id = self.settings.client_id.clone();
        request.client_secret = self.settings.client_secret.clone();
        request.client_metadata_url = self.settings.metadata_url.clone();
        AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)
    }

    fn failed(&self, error: &(dyn Error + 'static)) -> McpError {
        McpError::Authorization { server: self.server.clone(), reason: explain(error) }
    }
}

async fn finish(
    session: AuthorizationSession,
    came_back: Option<String>,
) -> Result<AuthorizationManager, Failure> {
    session.handle_callback_url(&came_back.ok_or("no one signed in")?).await?;
    Ok(session.auth_manager)
}
