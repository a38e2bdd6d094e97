use std::sync::{Arc, Mutex};

use encoding_rs::{Encoding, UTF_8};
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use traitclaw_core::internal::lock;
use traitclaw_core::internal::text::head;
use traitclaw_core::{
    Access, Content, Permission, Tool, ToolContext, ToolDefinition, ToolError, ToolExecute,
    async_trait,
};
use url::Url;

use super::address::{NotPublic, check_host};
use super::client::{HttpError, MAX_TIME, Web, body, send};
use super::domain::Domain;
use crate::blocking::blocking;
use crate::call::room_for_text;
use crate::format::{MAX_IMAGE_BYTES, html, image_type, pdf, text};
use crate::rules::refused_anyway;

const MAX_REDIRECTS: usize = 10;
const PAGE_BYTES: usize = 32 << 10;

/// Fetch a web page and get its readable text as Markdown. It also reads plain text, JSON, PDFs and
/// images. A long text comes in pages.
#[derive(Tool)]
#[tool(name = "WebFetch", read_only)]
pub(crate) struct WebFetch {
    /// The http or https URL
    url: String,
    /// Which page of a long text, from 1
    page: Option<usize>,
    #[tool(state)]
    web: Web,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error("`url` is not a URL: {0}. Write it whole, as in https://example.com/page.")]
    Malformed(#[from] url::ParseError),
    #[error("Only http and https can be fetched, not {0}.")]
    Scheme(String),
    #[error(transparent)]
    NotPublic(#[from] NotPublic),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("The server answered {0}.")]
    Status(reqwest::StatusCode),
    #[error(
        "The page redirects to {0}, which is not approved. To follow, call WebFetch with that URL."
    )]
    Elsewhere(Url),
    #[error("The page redirects more than {MAX_REDIRECTS} times.")]
    TooManyRedirects,
    #[error("The response ({0}) is binary data that cannot be shown.")]
    Binary(String),
    #[error("There is no page {asked}. The last one is {last}.")]
    NoSuchPage { asked: usize, last: usize },
}

/// The last text that was fetched, so that its later pages fit its first.
#[derive(Default)]
struct LastFetched(Mutex<Option<(Url, Arc<str>)>>);

#[async_trait]
impl ToolExecute for WebFetch {
    type Output = Content;

    fn access(&self) -> Access {
        self.first_url().map_or_else(|_| refused_anyway(), |url| self.access_to(&url))
    }

    fn preview(&self) -> Option<String> {
        self.first_url().ok().map(|url| format!("GET {url}"))
    }

    async fn execute(&self) -> Result<Content, ToolError> {
        let (url, page) = (self.first_url()?, self.page.unwrap_or(1).max(1));
        Domain::of(&url).receiver().remember(&self.cx)?;
        let last = self.cx.conversation().live::<LastFetched>();
        let last = || lock(&last.0);
        let kept = last().clone().filter(|(kept, _)| page > 1 && *kept == url);
        let text = match kept {
            Some((_, text)) => text,
            None => match self.fetch(url.clone()).await? {
                Content::Text(text) => text.into(),
                image => return Ok(image),
            },
        };
        *last() = Some((url, text.clone()));
        Ok(page_of(&text, page, PAGE_BYTES.min(room_for_text(&self.cx)))?.into())
    }
}

impl WebFetch {
    fn first_url(&self) -> Result<Url, FetchError> {
        let url = match Url::parse(self.url.trim()) {
            Err(url::ParseError::RelativeUrlWithoutBase) if !self.url.starts_with('/') => {
                Url::parse(&format!("https://{}", self.url.trim()))
            }
            url => url,
        };
        self.checked(url?)
    }

    fn checked(&self, url: Url) -> Result<Url, FetchError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::Scheme(url.scheme().into()));
        }
        if !self.web.options.private_addresses {
            check_host(&url)?;
        }
        Ok(url)
    }

    fn access_to(&self, url: &Url) -> Access {
        let domain = Domain::of(url);
        domain.receiver().guard(Access::to(domain), &self.cx)
    }

    async fn fetch(&self, url: Url) -> Result<Content, ToolError> {
        let client = self.web.guarded(&self.cx).await?;
        let download = async {
            let response = self.follow(client, url).await?;
            let kind = header(&response, CONTENT_TYPE).unwrap_or_default().to_lowercase();
            Ok::<_, FetchError>((response.url().clone(), kind, body(response).await?))
        };
        let (url, kind, body) =
            tokio::time::timeout(MAX_TIME, download).await.or(Err(HttpError::TooSlow))??;
        blocking(&self.cx, move |_| readable(&url, &kind, &body)).await
    }

    async fn follow(&self, client: &reqwest::Client, mut url: Url) -> Result<Response, FetchError> {
        let mut this_tool = ToolDefinition::new(self.cx.call().name.clone(), "", "");
        this_tool.policy.permission = Permission::ReadOnly;
        for _ in 0..=MAX_REDIRECTS {
            let accept = "text/markdown, text/html;q=0.9, */*;q=0.5";
            let response = send(client.get(url.clone()).header(ACCEPT, accept)).await?;
            let next = match (response.status(), header(&response, LOCATION)) {
                (status, _) if status.is_success() => return Ok(response),
                (status, Some(location)) if status.is_redirection() => url.join(location)?,
                (status, _) => return Err(FetchError::Status(status)),
            };
            let next = self.checked(next)?;
            if next.host() != url.host()
                && !self.cx.gate().permits(&this_tool, &self.access_to(&next))
            {
                return Err(FetchError::Elsewhere(next));
            }
            url = next;
        }
        Err(FetchError::TooManyRedirects)
    }
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

fn readable(url: &Url, kind: &str, body: &[u8]) -> Result<Content, ToolError> {
    if let Some(media_type) = image_type(body).filter(|_| body.len() as u64 <= MAX_IMAGE_BYTES) {
        return Ok(Content::image(media_type, body));
    }
    if pdf::is_pdf(body) {
        return Ok(pdf::text(body)?.into());
    }
    let start = String::from_utf8_lossy(&body[..body.len().min(1024)]).to_lowercase();
    let is_html = kind.contains("html") || (kind.is_empty() && start.contains("<html"));
    let declared = charset(kind).or_else(|| charset(&start).filter(|_| is_html));
    let (text, ..) = declared.unwrap_or(UTF_8).decode(body);
    if text::is_binary(text.as_bytes()) {
        return Err(FetchError::Binary(kind.into()).into());
    }
    Ok(if is_html { html::markdown(&text, url)? } else { text.into_owned() }.into())
}

/// The encoding that a header or a `<meta>` element declares.
fn charset(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

fn page_of(mut text: &str, asked: usize, page_bytes: usize) -> Result<String, FetchError> {
    let mut pages = Vec::new();
    while !text.is_empty() {
        let most = head(text, page_bytes.max(4));
        let line_end =
            most.rfind('\n').filter(|end| most.len() < text.len() && *end > most.len() / 2);
        let (page, rest) = text.split_at(line_end.map_or(most.len(), |end| end + 1));
        pages.push(page);
        text = rest;
    }
    match (pages.get(asked - 1), pages.len()) {
        (None, 0) => Ok("[The page has no text.]".into()),
        (None, last) => Err(FetchError::NoSuchPage { asked, last }),
        (Some(&page), 1) => Ok(page.into()),
        (Some(page), last) if asked == last => Ok(format!("{page}\n[Page {last} of {last}.]")),
        (Some(page), last) => {
            Ok(format!("{page}\n[Page {asked} of {last}. Go on with page {}.]", asked + 1))
        }
    }
}
