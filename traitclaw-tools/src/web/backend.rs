//! The services behind `WebSearch`.

use std::fmt;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use traitclaw_core::{ToolContext, ToolError};
use url::{Url, form_urlencoded};

use super::client::{body, send};
use super::consent::Receiver;
use crate::blocking::blocking;
use crate::format::html::{self, selector};

/// Where `WebSearch` sends its queries: one service, or several that are tried in turn.
///
/// The default needs no key: DuckDuckGo, and then Mwmbl.
#[derive(Debug, Clone)]
pub struct SearchBackend(Vec<Service>);

#[derive(Clone)]
struct Service {
    kind: Kind,
    url: String,
    key: String,
}

#[derive(Debug, Clone, Copy)]
enum Kind {
    DuckDuckGo,
    Mwmbl,
    Searxng,
    Brave,
    Tavily,
}

pub(super) struct Hit {
    pub(super) title: String,
    pub(super) url: Url,
    pub(super) snippet: String,
}

impl SearchBackend {
    /// DuckDuckGo's HTML results. It needs no key, and may refuse automated queries.
    pub fn duckduckgo() -> Self {
        Self::new(Kind::DuckDuckGo, "https://html.duckduckgo.com/html/", "")
    }

    /// Mwmbl, a small non-profit index. It needs no key.
    pub fn mwmbl() -> Self {
        Self::new(Kind::Mwmbl, "https://api.mwmbl.org/search/", "")
    }

    /// The SearXNG instance at `base_url`, which must have its JSON format switched on.
    pub fn searxng(base_url: &str) -> Self {
        let base_url = base_url.trim().trim_end_matches('/').trim_end_matches("/search");
        Self::new(Kind::Searxng, &format!("{base_url}/search"), "")
    }

    /// The Brave Search API.
    pub fn brave(key: &str) -> Self {
        Self::new(Kind::Brave, "https://api.search.brave.com/res/v1/web/search", key)
    }

    /// The Tavily API.
    pub fn tavily(key: &str) -> Self {
        Self::new(Kind::Tavily, "https://api.tavily.com/search", key)
    }

    /// Sends the queries of the service added last, and its key, to this URL instead.
    pub fn at(mut self, url: impl Into<String>) -> Self {
        if let Some(service) = self.0.last_mut() {
            service.url = url.into();
        }
        self
    }

    /// Tries `other` when this fails.
    pub fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn new(kind: Kind, url: &str, key: &str) -> Self {
        Self(vec![Service { kind, url: url.into(), key: key.trim().into() }])
    }

    /// The hosts that may get a query. Searching there is no leave to fetch from them.
    pub(super) fn receiver(&self) -> Receiver {
        let host = |service: &Service| Some(Url::parse(&service.url).ok()?.host_str()?.to_owned());
        let hosts: Vec<_> = self.0.iter().filter_map(host).collect();
        Receiver(format!("the search at {}", hosts.join(" or ")))
    }

    pub(super) async fn search(
        &self,
        client: &Client,
        query: &str,
        count: usize,
        cx: &ToolContext,
    ) -> Result<Vec<Hit>, ToolError> {
        let mut causes = String::from("The search failed.");
        for service in &self.0 {
            match service.search(client, query, count, cx).await {
                Ok(hits) => return Ok(hits),
                Err(error) => causes += &format!("\n{service:?}: {error}"),
            }
        }
        Err(causes.into())
    }
}

impl Default for SearchBackend {
    fn default() -> Self {
        Self::duckduckgo().or(Self::mwmbl())
    }
}

/// Leaves out the key, and the URL, which may hold a password.
impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)
    }
}

impl Service {
    async fn search(
        &self,
        client: &Client,
        query: &str,
        count: usize,
        cx: &ToolContext,
    ) -> Result<Vec<Hit>, ToolError> {
        let response = send(self.request(client, query, count)?).await?;
        let (kind, status) = (self.kind, response.status());
        // An error's body is left out, since services echo the key in it.
        let cure = match (status.as_u16(), kind) {
            (200, _) => {
                let body = body(response).await?;
                return blocking(cx, move |_| kind.parse(&body)).await;
            }
            (403, Kind::Searxng) => " Add `json` to `search.formats` in its settings.",
            (401 | 403 | 422, Kind::Brave | Kind::Tavily) => " Check the key.",
            (202 | 429, _) => " It is limiting queries, so try again later.",
            _ => "",
        };
        Err(format!("It answered {status}.{cure}").into())
    }

    fn request(
        &self,
        client: &Client,
        query: &str,
        count: usize,
    ) -> Result<RequestBuilder, ToolError> {
        let get = |pairs: &[(&str, &str)]| {
            let url = Url::parse_with_params(&self.url, pairs);
            url.map(|url| client.get(url).header(ACCEPT, "application/json"))
        };
        let post =
            |kind, body: String| client.post(&self.url).header(CONTENT_TYPE, kind).body(body);
        Ok(match self.kind {
            Kind::DuckDuckGo => {
                let form = form_urlencoded::Serializer::new(String::new())
                    .append_pair("q", query)
                    .finish();
                post("application/x-www-form-urlencoded", form)
            }
            Kind::Mwmbl => get(&[("s", query)])?,
            Kind::Searxng => get(&[("q", query), ("format", "json")])?,
            Kind::Brave => {
                let mut key = HeaderValue::from_str(&self.key)?;
                key.set_sensitive(true);
                get(&[("q", query), ("count", &count.to_string()), ("text_decorations", "false")])?
                    .header("X-Subscription-Token", key)
            }
            Kind::Tavily => {
                let body = json!({"query": query, "max_results": count});
                post("application/json", body.to_string()).bearer_auth(&self.key)
            }
        })
    }
}

impl Kind {
    fn parse(self, body: &[u8]) -> Result<Vec<Hit>, ToolError> {
        let (list, snippet) = match self {
            Self::DuckDuckGo => return parse_duckduckgo(&String::from_utf8_lossy(body)),
            Self::Mwmbl => ("", "extract"),
            Self::Searxng | Self::Tavily => ("/results", "content"),
            Self::Brave => ("/web/results", "description"),
        };
        let reply: Value = serde_json::from_slice(body).or(Err("Its answer is not JSON."))?;
        let results = match reply.pointer(list).and_then(Value::as_array) {
            Some(results) => results,
            // Brave leaves out a section that is empty.
            None if reply["type"] == "search" => return Ok(Vec::new()),
            None => return Err("Its answer has no list of results.".into()),
        };
        let hit = |result: &Value| {
            let url = result["url"].as_str()?.parse().ok()?;
            Some(Hit { title: text_of(&result["title"]), url, snippet: text_of(&result[snippet]) })
        };
        Ok(results.iter().filter_map(hit).collect())
    }
}

/// Mwmbl gives a text in pieces, to mark the words that matched.
fn text_of(text: &Value) -> String {
    match text {
        Value::Array(pieces) => pieces.iter().filter_map(|piece| piece["value"].as_str()).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

fn parse_duckduckgo(page: &str) -> Result<Vec<Hit>, ToolError> {
    let page = html::parse(page)?;
    let (link, snippet) = (selector("a.result__a"), selector(".result__snippet"));
    let site = Url::parse("https://duckduckgo.com")?;
    let hit = |result: scraper::ElementRef| {
        let link = result.select(&link).next()?;
        let url = site.join(link.attr("href")?).ok()?;
        // Links go by way of its own site, with the target in the query.
        let target = url.query_pairs().find(|(name, _)| name == "uddg").map(|(_, to)| to.parse());
        let snippet = result.select(&snippet).take(1).flat_map(|snippet| snippet.text()).collect();
        Some(Hit { title: link.text().collect(), url: target.unwrap_or(Ok(url)).ok()?, snippet })
    };
    let hits: Vec<_> = page.select(&selector(".result:not(.result--ad)")).filter_map(hit).collect();
    let says_none = || page.root_element().text().any(|text| text.contains("No results"));
    if hits.is_empty() && !says_none() {
        return Err(
            "It sent a page with no result list, as it does when it blocks a client.".into()
        );
    }
    Ok(hits)
}
