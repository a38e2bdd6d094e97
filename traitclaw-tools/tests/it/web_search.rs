//! Each service is a mock that answers in the service's format.

use serde_json::json;
use traitclaw_core::Decision;
use traitclaw_tools::SearchBackend;

use crate::harness::Project;
use crate::server::{Server, page, response};

const DUCKDUCKGO: &str = r#"
    <div class="result result--ad"><a class="result__a" href="https://ads.example">Buy</a></div>
    <div class="result"><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F&amp;rut=1">Tides</a>
    <a class="result__snippet">High <b>water</b></a></div>"#;

async fn services() -> Server {
    Server::start(|path, _| {
        let hit = json!({"title": "Tides", "url": "https://a.example/", "content": "High\nwater", "description": "High water"});
        let pieces = json!({"title": [{"value": "Tides"}], "url": hit["url"], "extract": [{"value": "High "}, {"value": "water"}]});
        let answer = match path {
            "/duckduckgo" => return page("text/html", DUCKDUCKGO),
            "/blocked" => return page("text/html", "<form>Prove that you are human</form>"),
            "/moved" => return response(307, "location: /brave", ""),
            "/mwmbl" => json!([pieces, pieces]),
            "/search" => json!({"results": [hit, hit]}),
            "/brave" => json!({"type": "search", "web": {"results": [hit, hit]}}),
            "/empty" => json!({"type": "search"}),
            _ => return response(401, "x: y", "bad key k3y"),
        };
        page("application/json", answer.to_string())
    })
    .await
}

fn using(backend: SearchBackend) -> Project {
    let project = Project::new(&[]).options(|workspace| workspace.search_backend(backend));
    project.under(json!({"allow": ["WebSearch"]}))
}

#[tokio::test]
async fn every_service_gives_the_same_list() {
    let server = services().await;
    let blocked = SearchBackend::duckduckgo().at(server.url("/blocked"));
    for (backend, sent) in [
        (SearchBackend::duckduckgo().at(server.url("/duckduckgo")), "\r\n\r\nq=a%26b"),
        (blocked.or(SearchBackend::mwmbl().at(server.url("/mwmbl"))), "?s=a%26b"),
        (SearchBackend::searxng(&server.url("/")), "?q=a%26b&format=json"),
        (SearchBackend::brave("k3y").at(server.url("/brave")), "x-subscription-token: k3y"),
        (SearchBackend::tavily("k3y").at(server.url("/search")), "authorization: Bearer k3y"),
    ] {
        let text = using(backend).ok("WebSearch", json!({"query": "a&b", "max_results": 1})).await;
        assert_eq!(text, "1. Tides\nhttps://a.example/\nHigh water");
        assert!(server.requests().last().unwrap().contains(sent), "{sent}");
    }
}

#[tokio::test]
async fn a_failure_is_not_an_empty_list_and_shows_no_key() {
    let (server, query) = (services().await, json!({"query": "tides"}));
    let brave = |path| SearchBackend::brave("k3y").at(server.url(path));
    assert_eq!(using(brave("/empty")).ok("WebSearch", query.clone()).await, "No results found.");
    using(brave("/empty")).fails("WebSearch", json!({"query": " "}), "blank").await;
    using(brave("/moved")).fails("WebSearch", query.clone(), "307").await;
    let backend = SearchBackend::duckduckgo().at(server.url("/blocked")).or(brave("/refused"));
    let text = using(backend.clone()).fails("WebSearch", query, "Check the key").await;
    assert!(text.contains("blocks") && !format!("{text} {backend:?}").contains("k3y"));
}

#[tokio::test]
async fn no_query_is_sent_before_the_service_is_approved() {
    for mode in ["workspace-write", "read-only"] {
        let (server, query) = (services().await, json!({"query": "tides"}));
        let project = using(SearchBackend::searxng(&server.url("/"))).under(json!({"mode": mode}));
        project.fails("WebSearch", query.clone(), "search at 127.0.0.1").await;
        assert!(server.requests().is_empty());
        let project = project.deciding(Decision::Approve);
        project.ok("WebSearch", query.clone()).await;
        project.ok("WebSearch", query).await;
        let [asked] = &project.asked()[..] else { panic!("{:?}", project.asked()) };
        assert_eq!(asked.preview.as_deref(), Some("tides"));
    }
}
