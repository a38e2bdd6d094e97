//! Clicks through the page in headless Chromium, over WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use traitclaw::providers::reqwest;

struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

async fn post(url: String, body: Value) -> anyhow::Result<Value> {
    let response = reqwest::Client::builder()
        .no_proxy()
        .build()?
        .post(url)
        .body(body.to_string())
        .send()
        .await?;
    let (status, text) = (response.status(), response.text().await?);
    anyhow::ensure!(status.is_success(), "{text}");
    Ok(serde_json::from_str::<Value>(&text)?["value"].take())
}

/// Waits for an element, and gives its address.
async fn find(session: &str, xpath: &str) -> anyhow::Result<String> {
    let found =
        post(format!("{session}/element"), json!({"using": "xpath", "value": xpath})).await?;
    let id = found.as_object().and_then(|found| found.values().next()?.as_str());
    Ok(format!("{session}/element/{}", id.unwrap_or_default()))
}

async fn click_through(session: &str, page: &str) -> anyhow::Result<()> {
    post(format!("{session}/url"), json!({"url": page})).await?;
    for (button, reply) in [("Deny", "the operator said no"), ("Approve", "Order 17 is refunded.")]
    {
        post(find(session, "//button[.='Send']").await? + "/click", json!({})).await?;
        post(
            find(session, &format!("//p[contains(., '17')]/button[.='{button}']")).await?
                + "/click",
            json!({}),
        )
        .await?;
        find(session, &format!("//p[contains(., '{reply}')]")).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs chromedriver"]
async fn a_refund_waits_in_the_page_until_someone_decides() -> anyhow::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let page = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, super::app()?).into_future());

    let mut driver =
        Driver(Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn()?);
    let mut said =
        BufReader::new(driver.0.stdout.take().expect("piped")).lines().map_while(Result::ok);
    let port = said.find_map(|line| {
        line.split_once("successfully on port ")?.1.trim_end_matches('.').parse::<u16>().ok()
    });
    let sessions = format!("http://127.0.0.1:{}/session", port.expect("chromedriver's port"));

    let mut flags = vec![
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ];
    // Chromium's sandbox does not start as root.
    flags.extend(
        (Command::new("id").arg("-u").output()?.stdout == b"0\n").then_some("--no-sandbox"),
    );
    let wanted = json!({"timeouts": {"implicit": 30_000}, "goog:chromeOptions": {"args": flags}});
    let opened = post(sessions.clone(), json!({"capabilities": {"alwaysMatch": wanted}})).await?;
    let session = format!("{sessions}/{}", opened["sessionId"].as_str().unwrap_or_default());

    let clicked = click_through(&session, &page).await;
    reqwest::Client::builder().no_proxy().build()?.delete(&session).send().await?;
    clicked
}
