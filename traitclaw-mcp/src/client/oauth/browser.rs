//! The page on this machine that a browser comes back to after signing in.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::extract::RawQuery;
use axum::routing::get;
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use traitclaw_core::CancellationToken;

/// How long a person has to sign in.
const PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Callback {
    listener: TcpListener,
    pub(super) uri: String,
}

impl Callback {
    pub(super) async fn listen(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { uri: format!("http://{}/callback", listener.local_addr()?), listener })
    }

    /// The URL that the browser comes back to from `page`. Any other visit is ignored.
    pub(super) async fn wait(self, page: &str) -> Option<String> {
        let (tell, mut visits) = mpsc::channel(16);
        let receive = async move |RawQuery(query): RawQuery| {
            drop(tell.try_send(query.unwrap_or_default()));
            "You can close this page and go back to the program."
        };
        let done = CancellationToken::new().drop_guard();
        let serving =
            axum::serve(self.listener, axum::Router::new().route("/callback", get(receive)))
                .with_graceful_shutdown(done.token().clone().cancelled_owned());
        tokio::spawn(serving.into_future());
        let ours = async {
            loop {
                let url = format!("{}?{}", self.uri, visits.recv().await?);
                if state(&url) == state(page) {
                    return Some(url);
                }
            }
        };
        tokio::time::timeout(PATIENCE, ours).await.ok()?
    }
}

fn state(url: &str) -> Option<String> {
    Url::parse(url).ok()?.query_pairs().find(|(name, _)| name == "state").map(|pair| pair.1.into())
}
