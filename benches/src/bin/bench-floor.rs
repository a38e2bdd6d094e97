//! What the workloads cost with no framework: reqwest, serde_json and a loop.
//!
//! It has no retries, timeouts, limits or recovery, keeps no history but the request's bytes, and
//! reads only text from a stream.

use std::borrow::Cow;

use bytes::Bytes;
use futures_util::future::join_all;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Response, Url};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use traitclaw_benches::harness::{
    Contestant, DESCRIPTION, INSTRUCTIONS, PROMPT, Search, WORK, compete,
};

/// Closes the messages and the request.
const END: &[u8] = b"]}";

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Completion<'a> {
    choices: Vec<Choice<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    #[serde(alias = "message")]
    delta: Said<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Said<'a> {
    content: Option<Borrowed<'a>>,
    tool_calls: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Call<'a> {
    id: &'a str,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    arguments: String,
}

struct Floor {
    client: Client,
    url: Url,
    first_request: Vec<u8>,
}

impl Contestant for Floor {
    async fn prepare() -> Self {
        let tools = Value::from_iter((0..WORK.tools).map(|n| {
            let function = json!({"name": format!("tool_{n}"), "description": DESCRIPTION, "parameters": Search::schema()});
            json!({"type": "function", "function": function})
        }));
        let messages = json!([{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": PROMPT}]);
        let (model, stream) = (WORK.model(), WORK.has("stream"));
        let request = format!(
            r#"{{"model":"{model}","stream":{stream},"tools":{tools},"messages":{messages}}}"#
        );
        Self {
            client: Client::builder().no_proxy().build().unwrap(),
            url: (WORK.base_url() + "/chat/completions").parse().unwrap(),
            first_request: request.into(),
        }
    }

    async fn answer(&self, streamed: bool) -> String {
        let mut request = Bytes::from(self.first_request.clone());
        if streamed {
            return streamed_text(self.send(request).await).await;
        }
        loop {
            let body = self.send(request.clone()).await.bytes().await.unwrap();
            let Said { content, tool_calls } = said(str::from_utf8(&body).unwrap()).unwrap();
            let Some(calls) = tool_calls else { return content.unwrap().0.into() };
            request = with_results(request.into(), calls.get()).await.into();
        }
    }
}

impl Floor {
    async fn send(&self, body: Bytes) -> Response {
        let request = (self.client.post(self.url.clone()).body(body))
            .header(AUTHORIZATION, HeaderValue::from_static("Bearer mock"))
            .header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request.send().await.and_then(Response::error_for_status).unwrap()
    }
}

fn said(json: &str) -> Option<Said<'_>> {
    Some(serde_json::from_str::<Completion<'_>>(json).unwrap().choices.pop()?.delta)
}

/// Runs the calls side by side, and adds them and their results to the request.
async fn with_results(mut request: Vec<u8>, calls: &str) -> Vec<u8> {
    request.truncate(request.len() - END.len());
    for piece in [r#",{"role":"assistant","tool_calls":"#, calls, "}"] {
        request.extend_from_slice(piece.as_bytes());
    }
    let calls: Vec<Call<'_>> = serde_json::from_str(calls).unwrap();
    let searches = calls.iter().map(|call| serde_json::from_str(&call.function.arguments).unwrap());
    for (call, result) in calls.iter().zip(join_all(searches.map(Search::run)).await) {
        for piece in [r#",{"role":"tool","tool_call_id":""#, call.id, r#"","content":"#] {
            request.extend_from_slice(piece.as_bytes());
        }
        serde_json::to_writer(&mut request, &result).unwrap();
        request.push(b'}');
    }
    request.extend_from_slice(END);
    request
}

async fn streamed_text(mut response: Response) -> String {
    let (mut answer, mut unread) = (String::new(), Vec::new());
    while let Some(chunk) = response.chunk().await.unwrap() {
        unread.extend_from_slice(&chunk);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &unread) {
            if let Some(event @ [b'{', ..]) = unread[start..end].strip_prefix(b"data: ")
                && let Some(Said { content: Some(text), .. }) = said(str::from_utf8(event).unwrap())
            {
                answer += &text.0;
            }
            start = end + 1;
        }
        unread.drain(..start);
    }
    answer
}

fn main() {
    compete::<Floor>();
}
