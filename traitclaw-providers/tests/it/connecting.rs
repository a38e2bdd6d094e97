//! Addresses, keys and the user's own additions.

use serde_json::json;
use traitclaw_core::{Effort, Message, ModelErrorKind};
use traitclaw_providers::{ConnectOptions, connect, provider_names};

use crate::server::{Answer, KEY, Server};
use crate::support::Protocol::{Chat, Gemini};
use crate::support::{PROTOCOLS, ask, request, run_with, send};

#[tokio::test]
async fn each_provider_gets_its_path_and_its_key_header() {
    let cases = [
        ("openai:m", "/v1/", "/v1/responses", "authorization: Bearer"),
        (
            " OpenAI_Chat : m\r\n",
            "/v1/chat/completions",
            "/v1/chat/completions",
            "authorization: Bearer",
        ),
        ("anthropic:m", "", "/v1/messages", "x-api-key:"),
        ("anthropic:m", "/gateway/v1\r\n", "/gateway/v1/messages", "x-api-key:"),
        (
            "gemini:models/m",
            "",
            "/v1beta/models/m:streamGenerateContent?alt=sse",
            "x-goog-api-key:",
        ),
        (
            "gemini:../m?",
            "/v1",
            "/v1/models/..%2Fm%3F:streamGenerateContent?alt=sse",
            "x-goog-api-key:",
        ),
        ("ollama:qwen3:8b", "", "/v1/chat/completions", "authorization: Bearer"),
        ("azure:m", "/", "/openai/v1/chat/completions", "api-key:"),
        ("azure:m", "/models?api-version=1", "/models/chat/completions?api-version=1", "api-key:"),
    ];
    let server = Server::start([Chat.says("Hi.")]).await;
    for (spec, base, path, header) in cases {
        let options = server.options().base_url(format!("{}{base}", server.url));
        ask(&*connect(spec, options.api_key(format!("\u{feff}{KEY}\r\n"))).unwrap(), true).await;
        let head = server.last().head;
        assert!(head.starts_with(&format!("POST {path} ")), "{head}");
        assert!(
            head.contains(&format!("\n{header} {KEY}\r")) && head.matches(KEY).count() == 1,
            "{head}"
        );
    }
}

#[test]
fn mistakes_name_their_cure() {
    let keyless = || ConnectOptions::new().api_key("");
    let local = || keyless().base_url("http://127.0.0.1:1");
    let cases = [
        ("antropic:m", local(), "did you mean `anthropic`"),
        ("gpt-5", local(), "provider:name"),
        ("openai", local(), "openai:NAME"),
        ("groq:m", keyless().base_url("https://api.groq.com/openai/v1"), "GROQ_API_KEY"),
        ("ollama:m", keyless().base_url("localhost:1"), "http://"),
        ("openai:m", local().api_key("sk-1\nx-evil: 1"), "more than one line"),
        ("openai:m", local().header("x-note", "a\r\nx-evil: 1"), "x-note"),
        ("openai:m", local().body_field("stream", true), "`stream`"),
    ];
    for (spec, options, cure) in cases {
        let error = connect(spec, options).err().unwrap().to_string();
        assert!(error.contains(cure) && !error.contains("evil"), "{error}");
    }
}

#[tokio::test]
async fn an_echoed_key_is_scrubbed() {
    let echo = format!("Bad key {KEY} or tenant-secret or pass-word");
    let answers = [
        Answer::json(401, json!({"error": echo})),
        Answer::json(200, &echo),
        Answer::stream(format!("event: error\ndata: {echo}\n\n")),
    ];
    for (protocol, answer) in PROTOCOLS.into_iter().flat_map(|p| answers.clone().map(|a| (p, a))) {
        let server = Server::start([answer.header("x-request-id", KEY)]).await;
        let options = server.options().header("x-tenant-token", "Bearer tenant-secret");
        let options = options.base_url(server.url.replace("//", "//me:pass-word@"));
        let error = ask(&*connect(protocol.spec(), options.clone()).unwrap(), true)
            .await
            .result
            .unwrap_err();
        let shown = format!("{error} {error:?} {options:?}");
        assert!(shown.contains("Bad key *** or *** or ***"), "{shown}");
        assert!(![KEY, "tenant-secret", "pass-word"].iter().any(|s| shown.contains(s)), "{shown}");
    }
}

#[tokio::test]
async fn an_echoed_signature_or_cookie_is_scrubbed_and_so_is_a_url_at_the_cut() {
    let (cookies, url) = ("id=first-cookie; b=2", format!("http://me:{}@host", "pw".repeat(4000)));
    let echo = format!("Bad signed-value or {cookies} for {url}");
    let server = Server::start([Answer::json(401, json!({"error": echo}))]).await;
    let options = server.options().header("x-signature", "signed-value").header("cookie", cookies);
    let model = connect(PROTOCOLS[0].spec(), options).unwrap();
    let error = ask(&*model, false).await.result.unwrap_err();
    assert_eq!(error.message, "Bad *** or *** for http://***@host");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([Chat.says("Hi.")]).await;
    for (protocol, status) in PROTOCOLS.into_iter().zip([301, 302, 307, 308]) {
        let server =
            Server::start([Answer::json(status, "").header("location", &elsewhere.url)]).await;
        let error = ask(&*server.model(protocol.spec()), false).await.result.unwrap_err();
        assert!(error.kind == ModelErrorKind::Setup && error.message.contains(&elsewhere.url));
    }
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn a_provider_reads_only_its_own_variables() {
    if let Ok(other) = std::env::var("TRAITCLAW_TEST_OTHER_URL") {
        ask(&*connect("openai-chat:m", ConnectOptions::new()).unwrap(), false)
            .await
            .result
            .unwrap();
        for provider in
            provider_names().filter(|name| !name.starts_with("openai") && *name != "local")
        {
            let options = ConnectOptions::new().base_url(&other);
            ask(&*connect(&format!("{provider}:m"), options).unwrap(), false).await;
        }
        return;
    }
    let (openai, other) =
        (Server::start([Chat.says("Hi.")]).await, Server::start([Chat.says("Hi.")]).await);
    let variables = [
        ("OPENAI_API_KEY", KEY),
        ("OPENAI_BASE_URL", &openai.url),
        ("TRAITCLAW_TEST_OTHER_URL", &other.url),
    ];
    run_with("connecting::a_provider_reads_only_its_own_variables", &variables).await;
    assert!(openai.received().len() == 1 && openai.last().head.contains(KEY));
    assert!(other.received().len() > 10 && other.received().iter().all(|r| !r.head.contains(KEY)));
}

#[tokio::test]
async fn the_proxy_variables_serve_all_but_loopback() {
    if let Ok(direct) = std::env::var("TRAITCLAW_TEST_OTHER_URL") {
        // The first is the same server, under an address that does not count as loopback.
        for url in [direct.replace("127.0.0.1", "0.0.0.0"), direct] {
            let model = connect("vllm:m", ConnectOptions::new().base_url(url)).unwrap();
            ask(&*model, false).await.result.unwrap();
        }
        return;
    }
    let (proxy, direct) =
        (Server::start([Chat.says("Hi.")]).await, Server::start([Chat.says("Hi.")]).await);
    let variables = [("HTTP_PROXY", &*proxy.url), ("TRAITCLAW_TEST_OTHER_URL", &direct.url)];
    run_with("connecting::the_proxy_variables_serve_all_but_loopback", &variables).await;
    assert!(proxy.last().head.starts_with("POST http://0.0.0.0:"));
    assert_eq!((proxy.received().len(), direct.received().len()), (1, 1));
}

#[tokio::test]
async fn body_fields_merge_and_the_users_client_is_used() {
    let server = Server::start([Gemini.says("Hi.")]).await;
    let client = reqwest::Client::builder().no_proxy().user_agent("mine");
    let options = (server.options().http_client(client))
        .body_field(
            "generationConfig",
            json!({"topK": 3, "topP": null, "thinkingConfig": {"includeThoughts": false}}),
        )
        .body_field("tools", json!([{"codeExecution": {}}]));
    let history = [Message::user("Go.")];
    let mut request = request(&history, false);
    let settings = request.settings.to_mut();
    (settings.top_p, settings.reasoning) = (Some(0.5), Some(Effort::Low));
    send(&*connect(Gemini.spec(), options).unwrap(), &request).await.result.unwrap();

    let sent = server.last();
    let expected =
        json!({"topK": 3, "thinkingConfig": {"includeThoughts": false, "thinkingLevel": "low"}});
    assert_eq!(sent.json()["generationConfig"], expected);
    assert_eq!(sent.json()["tools"][1], json!({"codeExecution": {}}));
    assert!(
        sent.head.contains("user-agent: mine")
            && sent.body.matches("generationConfig").count() == 1
    );
}
