//! What to reply, whatever the protocol.
//!
//! The model `calls10-batch2-delay50-deltas0` makes two calls a turn, each turn after 50 ms, until it
//! has ten results. Its answer then counts what the request held, so that a client that drops tools
//! or history is found out. `padN` lengthens the arguments, `gapN` takes N ms over each streamed
//! call, `search1` looks for its tool first, and `vary1` makes each text delta of Chat Completions
//! differ from the last in more than its text.

use std::time::Duration;

use memchr::memmem;

use super::wire::Response;
use super::{anthropic, chat, gemini, responses};

/// Bytes of arguments in one delta.
const FRAGMENT: usize = 32;

pub(super) struct Protocol {
    /// Occurs once for each result in a request.
    pub(super) result_mark: &'static str,
    pub(super) whole: fn(&Turn) -> String,
    pub(super) stream: fn(&Turn, &mut Response),
}

/// Calls, or else the answer.
#[derive(Default)]
pub(super) struct Turn {
    pub(super) calls: Vec<Call>,
    pub(super) gap: Duration,
    pub(super) varied: bool,
    report: Option<String>,
    words: usize,
}

pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
}

impl Turn {
    pub(super) fn deltas(&self) -> impl Iterator<Item = &str> {
        self.report.as_deref().into_iter().chain(std::iter::repeat_n(" word", self.words))
    }

    pub(super) fn text(&self) -> String {
        self.deltas().collect()
    }

    /// The calls as the elements of an array.
    pub(super) fn list(&self, element: impl Fn(&Call) -> String) -> String {
        Vec::from_iter(self.calls.iter().map(element)).join(",")
    }
}

impl Call {
    /// The arguments as a JSON string.
    pub(super) fn quoted(&self) -> String {
        quote(&self.arguments)
    }

    /// The arguments in pieces, each a JSON string.
    pub(super) fn fragments(&self) -> impl Iterator<Item = String> {
        self.arguments
            .as_bytes()
            .chunks(FRAGMENT)
            .map(|ascii| quote(str::from_utf8(ascii).unwrap()))
    }
}

fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

pub(super) fn respond(head: &str, body: &[u8]) -> Response {
    let path = head.split(' ').nth(1).unwrap_or_default();
    let (protocol, named_in) = match path.rsplit('/').next() {
        Some("completions") => (chat::PROTOCOL, body),
        Some("messages") => (anthropic::PROTOCOL, body),
        Some("responses") => (responses::PROTOCOL, body),
        _ => (gemini::PROTOCOL, path.as_bytes()),
    };
    let name = model_name(named_in).expect("a model named callsN-...");
    let setting = |key| name.split('-').find_map(|part| part.strip_prefix(key)?.parse().ok());
    let setting = |key| setting(key).unwrap_or(0_usize);
    let time = |key| Duration::from_millis(setting(key) as u64);
    let count = |mark: &str| memmem::find_iter(body, mark).count();

    let (tools, results) = (count("What to search for"), count(protocol.result_mark));
    let call = |n, name, arguments| Call { id: format!("call_{n}"), name, arguments };
    let (searches, mut turn) = (setting("search"), Turn { gap: time("gap"), ..Turn::default() });
    turn.varied = setting("vary") > 0;
    let wanted = searches + setting("calls");
    if results < searches {
        turn.calls.push(call(0, "ToolSearch".into(), r#"{"query":"tool_0"}"#.into()));
    } else if results < wanted {
        let padding = "x".repeat(setting("pad"));
        turn.calls.extend((results..wanted).take(setting("batch")).map(|n| {
            let arguments = format!(r#"{{"query":"rust agents{padding}","path":"/a/b","limit":10,"offset":0,"exact":true}}"#);
            call(n, format!("tool_{}", (n - searches) % tools.max(1)), arguments)
        }));
    } else {
        turn.report = Some(format!("tools={tools} results={results} intact={}", count("<END>")));
        turn.words = setting("deltas");
    }

    match path.ends_with("alt=sse") || count(r#""stream":true"#) > 0 {
        true => Response::stream(time("delay"), |out| (protocol.stream)(&turn, out)),
        false => Response::whole(time("delay"), &(protocol.whole)(&turn)),
    }
}

fn model_name(text: &[u8]) -> Option<&str> {
    let start = memmem::find_iter(text, "calls")
        .find(|at| text.get(at + 5).is_some_and(u8::is_ascii_digit))?;
    let length = memchr::memchr2(b'"', b':', &text[start..])?;
    str::from_utf8(&text[start..][..length]).ok()
}
