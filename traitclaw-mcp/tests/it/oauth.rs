//! What the conformance suite does not cover of signing in: keeping tokens and secrets.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;
use traitclaw_core::Values;
use traitclaw_mcp::{McpServer, McpServers, OAuth, ServerConfig};

use crate::support::{assert_has, listen_app, names, tools};

fn origin(headers: &HeaderMap) -> String {
    format!("http://{}", headers["host"].to_str().unwrap())
}

/// Our server behind an authorization server that lets everyone in, and counts the tokens that it
/// is asked for. It calls itself `issuer`, if that is given.
async fn guarded_server(issuer: Option<&'static str>) -> (String, Arc<AtomicU32>) {
    let mcp = tools::server().http().authenticate(|request| async move {
        match request.headers.get("authorization") {
            Some(token) if token == "Bearer issued" => Ok(Values::default()),
            _ => Err((StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")])),
        }
    });
    let resource = async |headers: HeaderMap| {
        let origin = origin(&headers);
        Json(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}))
    };
    let metadata = async move |headers: HeaderMap| {
        let origin = origin(&headers);
        Json(json!({
            "issuer": issuer.unwrap_or(&origin),
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }))
    };
    let authorize = async |Query(query): Query<HashMap<String, String>>| {
        Redirect::to(&format!("{}?code=c&state={}", query["redirect_uri"], query["state"]))
    };
    let asked = Arc::<AtomicU32>::default();
    let token = async |State(asked): State<Arc<AtomicU32>>| {
        asked.fetch_add(1, SeqCst);
        Json(json!({"access_token": "issued", "token_type": "Bearer"}))
    };
    let app = Router::new()
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/register", post(async || Json(json!({"client_id": "id", "redirect_uris": []}))))
        .route("/authorize", get(authorize))
        .route("/token", post(token).with_state(asked.clone()))
        .merge(mcp.router().unwrap());
    (format!("{}/mcp", listen_app(app).await), asked)
}

#[tokio::test]
async fn a_person_signs_in_once_and_the_token_is_kept_for_its_owner() {
    let ((url, _), folder) = (guarded_server(None).await, tempfile::tempdir().unwrap());
    let sign_ins = Arc::new(AtomicU32::new(0));
    for _ in 0..2 {
        let sign_ins = sign_ins.clone();
        let servers = McpServers::new([("s", ServerConfig::http(&url))]);
        let servers = servers.sign_in(folder.path(), move |_, page| {
            sign_ins.fetch_add(1, SeqCst);
            tokio::spawn(reqwest::get(page.to_owned()));
        });
        assert_eq!(names(&servers.start().await.unwrap()).await[0], "s__add");
    }
    assert_eq!(sign_ins.load(SeqCst), 1);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let file = folder.path().read_dir().unwrap().next().unwrap().unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[tokio::test]
async fn a_secret_goes_to_its_issuer_alone() {
    // Only ever compared: nothing is sent there.
    const ISSUER: &str = "https://login.example";
    let browser = || OAuth::browser(|page| drop(tokio::spawn(reqwest::get(page.to_owned()))));
    let flows = |issuer: &str| {
        let person = browser().client_id("id").client_secret("secret", issuer);
        [person, OAuth::client_credentials("id", "secret", issuer)]
    };
    for claimed in [None, Some(ISSUER)] {
        let (url, asked) = guarded_server(claimed).await;
        for oauth in flows(ISSUER) {
            let refused = McpServer::url(&url).oauth(oauth).connect().await.unwrap_err();
            assert_has(refused, "cannot sign in");
        }
        assert_eq!(asked.load(SeqCst), 0);
    }
    let (url, asked) = guarded_server(None).await;
    for oauth in flows(url.trim_end_matches("/mcp")) {
        McpServer::url(&url).oauth(oauth).connect().await.unwrap();
    }
    assert_eq!(asked.load(SeqCst), 2);
}
