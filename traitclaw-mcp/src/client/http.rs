//! How requests reach a server over streamable HTTP.

use std::collections::HashMap;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::link::MAX_MESSAGE_BYTES;
use super::target::Address;

pub(super) fn config(address: &Address) -> Result<StreamableHttpClientTransportConfig, String> {
    if !reqwest::Url::parse(&address.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
    {
        return Err("its `url` must be a whole URL that starts with http:// or https://".into());
    }
    let mut headers = HashMap::new();
    for (name, value) in &address.headers {
        let (Ok(parsed), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value.trim()))
        else {
            return Err(format!("the header {name:?} has a character that HTTP forbids"));
        };
        value.set_sensitive(true);
        headers.insert(parsed, value);
    }
    Ok(StreamableHttpClientTransportConfig::with_uri(address.url.as_str())
        .custom_headers(headers)
        // A new session is a new link, whose tools are listed again.
        .reinit_on_expired_session(false)
        .max_concurrent_requests(256)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES))
}

/// Follows a redirect only if it keeps the request whole and its headers with the same origin.
pub(super) fn client() -> reqwest::Result<reqwest::Client> {
    let redirects = reqwest::redirect::Policy::custom(|hop| {
        let same_origin = hop.previous().iter().all(|url| url.origin() == hop.url().origin());
        let keeps_body = matches!(hop.status().as_u16(), 307 | 308);
        if same_origin && keeps_body && hop.previous().len() < 5 {
            hop.follow()
        } else {
            hop.stop()
        }
    });
    // A kept connection that the server has just closed would leave a call's fate unknown.
    reqwest::Client::builder().redirect(redirects).pool_max_idle_per_host(0).build()
}
