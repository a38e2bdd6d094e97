//! What the conformance suite does not cover of signing in: keeping tokens.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;
use traitclaw_core::Values;
use traitclaw_mcp::{McpServers, ServerConfig};

use crate::support::{listen_app, names, tools};

fn origin(headers: &HeaderMap) -> String {
    format!("http://{}", headers["host"].to_str().unwrap())
}

/// Our server behind an authorization server that lets everyone in.
async fn guarded_server() -> String {
    let mcp = tools::server().http().values(|request| async move {
        match request.headers.get("authorization") {
            Some(token) if token == "Bearer issued" => Ok(Values::default()),
            _ => Err((StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")])),
        }
    });
    let resource = async |headers: HeaderMap| {
        let origin = origin(&headers);
        Json(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}))
    };
    let metadata = async |headers: HeaderMap| {
        let origin = origin(&headers);
        Json(json!({
            "issuer": origin,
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
    let app = Router::new()
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/register", post(async || Json(json!({"client_id": "id", "redirect_uris": []}))))
        .route("/authorize", get(authorize))
        .route(
            "/token",
            post(async || Json(json!({"access_token": "issued", "token_type": "Bearer"}))),
        )
        .merge(mcp.router().unwrap());
    format!("{}/mcp", listen_app(app).await)
}

#[tokio::test]
async fn a_person_signs_in_once_and_the_token_is_kept_for_its_owner() {
    let (url, folder) = (guarded_server().await, tempfile::tempdir().unwrap());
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
