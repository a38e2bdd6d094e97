//! Trading a token from elsewhere for one that the server takes.

use std::path::Path;
use std::time::Duration;

use rmcp::transport::auth::enterprise::{
    EmaAuthorizationServer, EmaClientAuthentication, EmaExchangeRequest,
};
use rmcp::transport::auth::{AuthorizationMetadata, StoredCredentials, default_oauth_http_client};
use serde_json::{Value, from_value, json};

use super::{Failure, IdentityProvider, OAuth};

pub(super) struct Exchange<'a> {
    pub(super) settings: &'a OAuth,
    /// The MCP server's URL.
    pub(super) url: &'a str,
    pub(super) metadata: AuthorizationMetadata,
    pub(super) scopes: Vec<String>,
}

impl Exchange<'_> {
    pub(super) async fn of_id_token(
        self,
        provider: &IdentityProvider,
    ) -> Result<StoredCredentials, Failure> {
        let IdentityProvider { issuer, token_endpoint, client_id, id_token } = provider;
        let company = EmaAuthorizationServer::new(issuer, token_endpoint, client_id);
        let issuer =
            self.metadata.issuer.as_ref().ok_or("its authorization server has no issuer")?;
        let mut theirs =
            EmaAuthorizationServer::new(issuer, &self.metadata.token_endpoint, self.client_id());
        if let Some(secret) = &self.settings.client_secret {
            let secret = EmaClientAuthentication::ClientSecretBasic(from_value(json!(secret))?);
            theirs = theirs.with_client_authentication(secret);
        }
        let http = default_oauth_http_client()?;
        let request = EmaExchangeRequest::new_with_id_token(company, theirs, self.url, id_token);
        let token = request.with_scopes(&self.scopes).exchange(&http, &http).await?;
        self.credentials(token.access_token.secret())
    }

    /// The JWT bearer grant of RFC 7523, which rmcp lacks.
    pub(super) async fn of_workload_token(self, file: &Path) -> Result<StoredCredentials, Failure> {
        let assertion = std::fs::read_to_string(file)
            .map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        let scope = self.scopes.join(" ");
        let fields = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", assertion.trim()),
            ("client_id", self.client_id()),
            ("resource", self.url),
            ("scope", &scope),
        ];
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()))
            .finish();
        let http =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        let request = http.post(&self.metadata.token_endpoint).timeout(Duration::from_secs(30));
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let answer: Value = request.body(form).send().await?.json().await?;
        let token = answer["access_token"].as_str();
        self.credentials(
            token.ok_or(format!("the workload's token was refused: {}", answer["error"]))?,
        )
    }

    fn client_id(&self) -> &str {
        self.settings.client_id.as_deref().unwrap_or_default()
    }

    /// With no expiry: the exchange is made again once the server refuses the token.
    fn credentials(self, token: &str) -> Result<StoredCredentials, Failure> {
        let response = from_value(json!({"access_token": token, "token_type": "bearer"}))?;
        let kept =
            StoredCredentials::new(self.client_id().into(), Some(response), self.scopes, None);
        Ok(kept.with_issuer(self.metadata.issuer))
    }
}
