//! Connections: their reuse, their end, and TLS.

use std::sync::Arc;
use std::time::Duration;

use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::runtime::Builder;
use traitclaw_core::ModelErrorKind;
use traitclaw_providers::{ConnectOptions, connect};

use crate::server::{Answer, Ending, Server};
use crate::support::Protocol::{Anthropic, Chat};
use crate::support::{OBAN, ask, run_with};

fn connections(server: &Server) -> Vec<usize> {
    server.received().iter().map(|request| request.connection).collect()
}

#[tokio::test]
async fn one_connection_serves_replies_streams_and_errors() {
    let answers =
        [Chat.says("Hi."), Chat.calls(OBAN, true), Answer::json(400, "No."), Chat.says("Hi.")];
    let server = Server::start(answers).await;
    let model = server.model(Chat.spec());
    for (stream, works) in [(false, true), (true, true), (false, false), (false, true)] {
        assert_eq!(ask(&*model, stream).await.result.is_ok(), works);
    }
    assert_eq!(connections(&server), [0; 4]);
    let host = server.url.replace("http://", "\nhost: ");
    assert!(
        server.last().head.contains(&host) && server.last().head.contains("user-agent: traitclaw/")
    );
}

#[tokio::test]
async fn connections_that_the_server_closed_cost_no_retry() {
    let server = Server::start([Chat.says("Hi.").ending(Ending::Closed)]).await;
    let model = server.model(Chat.spec());
    for _ in 0..3 {
        let (a, b, c) = tokio::join!(ask(&*model, false), ask(&*model, false), ask(&*model, false));
        assert!([a, b, c].iter().all(|heard| heard.result.is_ok()));
    }
    assert_eq!(server.received().len(), 9);
}

#[tokio::test]
async fn a_connection_left_in_the_middle_of_a_reply_is_not_used_again() {
    let server =
        Server::start([Answer::stream(": hi\n\n").ending(Ending::Silent), Chat.says("Hi.")]).await;
    let model = server.model(Chat.spec());
    let arrived = async {
        while server.received().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! { _ = ask(&*model, true) => panic!("the server is silent"), () = arrived => {} }
    assert_eq!(ask(&*model, false).await.result.unwrap().text(), "Hi.");
    assert_eq!(connections(&server), [0, 1]);
}

#[tokio::test]
async fn an_unused_connection_is_closed_in_time() {
    let server = Server::start([Chat.says("Hi.")]).await;
    let model = server.model(Chat.spec());
    for seconds in [60, 100, 0] {
        ask(&*model, false).await.result.unwrap();
        tokio::time::pause();
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        tokio::time::resume();
    }
    assert_eq!(connections(&server), [0, 0, 1]);
}

#[test]
fn a_model_serves_runtimes_that_are_idle_or_gone() {
    let serving = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let server = serving.block_on(Server::start([Chat.says("Hi.")]));
    let model =
        connect(Chat.spec(), server.options().idle_timeout(Duration::from_secs(20))).unwrap();
    let use_a_runtime = || {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(ask(&*model, false)).result.unwrap();
        runtime
    };
    let idle = use_a_runtime();
    drop(use_a_runtime());
    drop(idle);
    use_a_runtime();
    assert_eq!(connections(&server), [0, 1, 2]);
}

#[tokio::test]
async fn a_login_in_the_url_becomes_a_header() {
    let server = Server::start([Chat.says("Hi.")]).await;
    let options = server.options().api_key("").base_url(server.url.replace("//", "//ann:p%40ss@"));
    for options in [options.clone(), options.http_client(reqwest::Client::builder().no_proxy())] {
        ask(&*connect(Chat.spec(), options).unwrap(), false).await.result.unwrap();
        let head = server.last().head;
        assert!(
            head.contains("authorization: Basic YW5uOnBAc3M=\r") && !head.contains("ann:"),
            "{head}"
        );
    }
}

#[tokio::test]
async fn the_users_client_follows_no_redirect() {
    let elsewhere = Server::start([Anthropic.says("Hi.")]).await;
    let server = Server::start([Answer::json(307, "").header("location", &elsewhere.url)]).await;
    let options = server.options().http_client(reqwest::Client::builder().no_proxy());
    let error = ask(&*connect(Anthropic.spec(), options).unwrap(), false).await.result.unwrap_err();
    assert_eq!((error.kind, elsewhere.received().len()), (ModelErrorKind::Setup, 0));
}

#[tokio::test]
async fn a_server_that_never_shakes_hands_is_given_up_on() {
    let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", mute.local_addr().unwrap());
    let options = ConnectOptions::new().base_url(&url).max_retries(0);
    let model = connect("vllm:m", options.connect_timeout(Duration::from_millis(200))).unwrap();
    let error = ask(&*model, false).await.result.unwrap_err();
    assert!(
        error.is_transient() && error.message.contains(&format!("cannot reach {url}")),
        "{error}"
    );
}

/// Elsewhere the system's roots cannot be replaced through a variable.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn tls_admits_only_a_trusted_certificate_for_the_host() {
    if let Ok(urls) = std::env::var("TRAITCLAW_TEST_OTHER_URL") {
        for (url, is_right) in urls.split(' ').zip([true, false, false]) {
            let model =
                connect("vllm:m", ConnectOptions::new().base_url(url).max_retries(0)).unwrap();
            match ask(&*model, false).await.result {
                Ok(_) => assert!(is_right),
                Err(error) => {
                    assert!(!is_right && error.message.contains("certificate"), "{error}")
                }
            }
        }
        return;
    }
    let (mut roots, mut servers) = (String::new(), Vec::new());
    for (host, is_trusted) in [("127.0.0.1", true), ("127.0.0.1", false), ("other.example", true)] {
        let made = rcgen::generate_simple_self_signed([host.into()]).unwrap();
        roots.extend(is_trusted.then(|| made.cert.pem()));
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let tls = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![made.cert.into()], key).unwrap());
        servers.push(Server::start_with([Chat.says("Hi.")], Some(tls.into())).await);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, roots).unwrap();
    let urls = Vec::from_iter(servers.iter().map(|server| &*server.url)).join(" ");
    let variables =
        [("SSL_CERT_FILE", file.path().to_str().unwrap()), ("TRAITCLAW_TEST_OTHER_URL", &urls)];
    run_with("transport::tls_admits_only_a_trusted_certificate_for_the_host", &variables).await;
    assert_eq!(Vec::from_iter(servers.iter().map(|server| server.received().len())), [1, 0, 0]);
}

#[tokio::test]
async fn a_request_on_a_new_connection_is_sent_once() {
    let unanswered = Answer::json(200, "").ending(Ending::Unanswered);
    let server = Server::start([Chat.says("Hi.").header("connection", "close"), unanswered]).await;
    let model = server.model(Chat.spec());
    ask(&*model, false).await.result.unwrap();
    ask(&*model, false).await.result.unwrap_err();
    assert_eq!(connections(&server), [0, 1]);
}
