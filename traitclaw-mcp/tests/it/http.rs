use axum::http::StatusCode;
use axum::http::request::Parts;
use serde_json::{Value, json};
use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, Values, async_trait};
use traitclaw_mcp::{McpError, McpServer, ToolServer};

use crate::support::{
    ERAS, assert_has, call, eventually, listen, listen_app, names, registry, tools,
};

/// A request of 2026-07-28, from a client that can show forms.
pub(crate) fn post(url: &str, method: &str, mut params: Value) -> reqwest::RequestBuilder {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    let request = reqwest::Client::new()
        .post(url)
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", method);
    let request = params["name"].as_str().into_iter().fold(request, |r, n| r.header("mcp-name", n));
    request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

async fn status_with(url: &str, header: &str, value: &str) -> u16 {
    post(url, "tools/list", json!({})).header(header, value).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn host_and_origin_are_checked() {
    let server = tools::server().http().allow_host("mcp.example");
    let url = listen(server.allow_origin("https://app.example:443")).await;
    for (header, value, status) in [
        ("host", "other.example", 403),
        ("host", "mcp.example", 200),
        ("origin", "https://other.example", 403),
        ("origin", "null", 403),
        ("origin", "http://localhost:6274", 200),
        ("origin", "https://app.example", 200),
    ] {
        assert_eq!(status_with(&url, header, value).await, status, "{header}: {value}");
    }
}

#[tokio::test]
async fn a_request_over_the_limit_is_refused() {
    let url = listen(tools::server().http().max_request_bytes(1000)).await;
    let request = post(&url, "tools/list", json!({"padding": "x".repeat(1000)}));
    assert_eq!(request.send().await.unwrap().status(), 413);
}

#[tokio::test]
async fn any_other_address_than_loopback_needs_a_token() {
    for server in [tools::server().http(), tools::server().http().token(" ")] {
        assert!(matches!(server.bind("0.0.0.0:0").await, Err(McpError::TokenNeeded(_))));
    }
}

#[tokio::test]
async fn a_token_is_required_once_it_is_set() {
    let url = listen(tools::server().http().token("sesame")).await;
    assert_eq!(status_with(&url, "authorization", "Bearer sesam").await, 401);
    assert_has(McpServer::http(&url).await.unwrap_err(), "give it a valid bearer token");
    McpServer::url(&url).bearer("sesame\n").connect().await.unwrap();
}

#[tokio::test]
async fn a_router_is_mounted_only_with_a_way_to_tell_who_is_let_in() {
    assert!(matches!(tools::server().http().router::<()>(), Err(McpError::Unguarded)));
    for (token, status) in [("sesame", 200), ("", 401)] {
        let app = tools::server().http().token(token).router().unwrap();
        let url = format!("{}/mcp", listen_app(app).await);
        assert_eq!(status_with(&url, "host", "localhost").await, 401);
        assert_eq!(status_with(&url, "authorization", &format!("Bearer {token}")).await, status);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs root, to start a client as another user"]
async fn without_a_token_only_the_same_user_is_let_in() {
    const CLIENT: &str = r#"exec 3<>"/dev/tcp/127.0.0.1/$0"
        printf 'PUT /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n\r\n' >&3
        head -n 1 <&3"#;
    let answer_to = async |user: u32, url: &str| {
        let port = reqwest::Url::parse(url).unwrap().port().unwrap().to_string();
        let mut client = tokio::process::Command::new("bash");
        let ran = client.args(["-c", CLIENT, &port]).uid(user).current_dir("/").output().await;
        String::from_utf8(ran.unwrap().stdout).unwrap()
    };
    let (root, nobody, past_the_door) = (0, 65534, "405 Method Not Allowed");
    let url = listen(tools::server().http()).await;
    assert_has(answer_to(root, &url).await, past_the_door);
    assert_has(answer_to(nobody, &url).await, "403 Forbidden");
    let url = listen(tools::server().http().token("sesame")).await;
    assert_has(answer_to(nobody, &url).await, past_the_door);
}

struct User(String);

/// Name the user
#[derive(Tool)]
struct WhoAmI {
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for WhoAmI {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        Ok(self.cx.value::<User>()?.0.clone())
    }
}

fn user(request: &Parts) -> Option<String> {
    Some(request.headers.get("x-user")?.to_str().ok()?.into())
}

#[tokio::test]
async fn each_request_has_its_own_values_and_each_user_their_own_state() {
    for era in ERAS {
        let server = ToolServer::new(vec![Box::new(WhoAmI), Box::new(tools::Count)]).http();
        let server = server.conversation(user).authenticate(|request| async move {
            let mut values = Values::default();
            values.insert(User(user(&request).ok_or(StatusCode::UNAUTHORIZED)?));
            Ok::<_, StatusCode>(values)
        });
        let app = axum::Router::new().nest("/api", server.router().unwrap());
        let url = format!("{}/api/mcp", listen_app(app).await);
        for name in ["ada", "bo"] {
            let client = McpServer::url(&url).revision(era).header("x-user", name);
            let tools = registry(client.connect()).await;
            assert_eq!(call(&tools, "who_am_i", json!({})).await.text(), name);
            assert_eq!(call(&tools, "count", json!({})).await.text(), "1");
            assert_eq!(call(&tools, "count", json!({})).await.text(), "2");
        }
        assert!(matches!(McpServer::http(url).await, Err(McpError::Authorization { .. })));
    }
}

#[tokio::test]
async fn clients_without_a_session_share_no_state() {
    let tools = registry(McpServer::http(listen(tools::server().http()).await)).await;
    for _ in 0..2 {
        assert_eq!(call(&tools, "count", json!({})).await.text(), "1");
    }
}

#[tokio::test]
async fn a_server_that_is_restarted_is_used_again() {
    for era in ERAS {
        // Keeps the port from other tests while no server has it. Only Linux lets two share it.
        let keeper = tokio::net::TcpSocket::new_v4().unwrap();
        keeper.set_reuseaddr(true).unwrap();
        keeper.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = &*keeper.local_addr().unwrap().to_string();
        let _keeper = cfg!(target_os = "linux").then_some(keeper);

        let bound = tools::server().http().token("t").bind(address).await.unwrap();
        let (url, first) = (bound.url(), tokio::spawn(bound.serve()));
        let client = McpServer::url(format!("{url}?key=hunter2")).bearer("t");
        let tools = registry(client.revision(era).connect()).await;
        first.abort();
        first.await.unwrap_err();
        // A child that another test is starting shares the listener for a moment.
        eventually("it is down", || std::net::TcpStream::connect(address).is_err()).await;
        let down = call(&tools, "count", json!({})).await;
        assert_has(down.text(), "cannot be reached");
        assert!(!down.text().contains("hunter2"));
        assert_eq!(names(&tools).await.len(), 6);

        let upgraded = ToolServer::new(vec![Box::new(tools::Count)]);
        tokio::spawn(upgraded.http().token("t").bind(address).await.unwrap().serve());
        assert_eq!(call(&tools, "count", json!({})).await.text(), "1", "{era:?}");
        assert_eq!(names(&tools).await, ["count"]);
    }
}
