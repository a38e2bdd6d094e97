use serde_json::{Value, json};
use traitclaw_core::Decision;

use crate::harness::Project;
use crate::server::{Server, page, response};

const ARTICLE: &str = "<title>Tides</title><script>track()</script><nav>Home</nav>\
    <main><h1>Caf&eacute;</h1><p>See <a href='next'>more</a>.<pre><code>a &lt; b</code></pre></main>";

fn long_text() -> String {
    (0..9000).map(|n| format!("line {n} 雪\n")).collect()
}

async fn site() -> (Server, Project) {
    let server = Server::start(|path, port| match path {
        "/docs/article" => page("text/html", ARTICLE),
        "/latin" => page("text/html", b"<meta charset='iso-8859-1'>caf\xe9"),
        "/text" => page("text/plain", "<b>plain</b>"),
        "/pdf" => page("application/pdf", crate::pdf::pdf(&["BT /F 9 Tf (tide) Tj ET"], "")),
        "/long" => page("text/plain", long_text()),
        "/huge" => page("text/plain", vec![b'x'; 11 << 20]),
        "/deep" => page("text/html", "<div>".repeat(500_000)),
        "/binary" => page("application/zip", "PK\0\0"),
        "/moved" => response(301, "location: /text", ""),
        "/loop" => response(302, "location: /loop", ""),
        "/to-file" => response(302, "location: file:///nothing", ""),
        "/to-other" => response(302, &format!("location: http://localhost:{port}/text"), ""),
        _ => response(404, "x: y", ""),
    });
    let project = Project::new(&[]).options(|workspace| workspace.allow_private_addresses(true));
    (server.await, project.under(json!({"allow": ["WebFetch(domain:127.0.0.1)"]})))
}

fn at(server: &Server, path: &str) -> Value {
    json!({"url": server.url(path)})
}

#[tokio::test]
async fn a_page_comes_as_readable_markdown() {
    let (server, project) = site().await;
    let link = server.url("/docs/next");
    let markdown = format!("Title: Tides\n\n# Café\n\nSee [more]({link}).\n\n```\na < b\n```");
    for (path, text) in [
        ("/docs/article", &*markdown),
        ("/latin", "café"),
        ("/moved", "<b>plain</b>"),
        ("/pdf", "--- page 1 ---\ntide\n"),
    ] {
        assert_eq!(project.ok("WebFetch", at(&server, path)).await, text);
    }
}

#[tokio::test]
async fn the_pages_of_a_long_text_add_up_to_it_and_take_one_request() {
    let (server, project) = site().await;
    let mut whole = String::new();
    for page in 1..=4 {
        let text = project.ok("WebFetch", json!({"url": server.url("/long"), "page": page})).await;
        whole += text.split_once(&format!("\n[Page {page} of 4.")).unwrap().0;
    }
    assert_eq!(whole, long_text());
    project
        .fails("WebFetch", json!({"url": server.url("/long"), "page": 5}), "last one is 4")
        .await;
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn what_cannot_be_read_is_named() {
    let (server, project) = site().await;
    for (path, word) in [
        ("/missing", "404"),
        ("/huge", "larger than the limit"),
        ("/deep", "nested"),
        ("/binary", "binary"),
        ("/loop", "redirects more than"),
        ("/to-file", "Only http and https"),
    ] {
        project.fails("WebFetch", at(&server, path), word).await;
    }
    project.fails("WebFetch", json!({"url": " "}), "not a URL").await;
}

#[tokio::test]
async fn private_addresses_are_refused_in_any_mode() {
    let (server, _) = site().await;
    let project = Project::new(&[]).under(json!({"mode": "full-access", "allow": ["WebFetch"]}));
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = format!("http://{host}:{}/text", server.port);
        project.fails("WebFetch", json!({"url": url}), "not a public address").await;
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn each_domain_is_asked_about_once() {
    let (server, project) = site().await;
    project.under(json!({})).fails("WebFetch", at(&server, "/text"), "needs approval").await;
    assert!(server.requests().is_empty());
    let project = project.under(json!({})).deciding(Decision::Approve);
    project.ok("WebFetch", at(&server, "/text")).await;
    project.ok("WebFetch", at(&server, "/latin")).await;
    assert_eq!(project.asked().len(), 1);
}

#[tokio::test]
async fn a_redirect_is_no_way_round_the_rules() {
    let (server, project) = site().await;
    let denied =
        project.under(json!({"mode": "full-access", "deny": ["WebFetch(domain:localhost)"]}));
    for project in [&project, &denied] {
        project.fails("WebFetch", at(&server, "/to-other"), "not approved").await;
    }
    assert_eq!(server.requests().len(), 2);
    project.under(json!({"allow": ["WebFetch"]})).ok("WebFetch", at(&server, "/to-other")).await;
}
