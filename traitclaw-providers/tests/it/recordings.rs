//! Real traffic, recorded by other projects, through real HTTP.

use serde_json::{Value, json};
use traitclaw_core::{Finish, ModelErrorKind, PartKind, Reply};

use crate::schemas::RequestSchema;
use crate::server::{Answer, Server};
use crate::support::{PROTOCOLS, Protocol, ask, history_with, request, send, test_data};

pub(crate) fn folder(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Chat => "openai-chat",
        Protocol::Responses => "openai-responses",
        Protocol::Anthropic => "anthropic",
        Protocol::Gemini => "gemini",
    }
}

/// Each recording's name and exchanges.
fn conversations(protocol: Protocol) -> Vec<(String, Vec<Value>)> {
    let files = std::fs::read_dir(test_data("wire").join(folder(protocol))).unwrap();
    let mut all: Vec<_> = files
        .map(|file| {
            let path = file.unwrap().path();
            let mut recording: Value =
                serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let name = path.file_name().unwrap().to_string_lossy().into_owned();
            (name, serde_json::from_value(recording["exchanges"].take()).unwrap())
        })
        .collect();
    all.sort_by(|a: &(String, _), b| a.0.cmp(&b.0));
    assert!(!all.is_empty());
    all
}

/// The recorded response, and whether it was asked for as a stream.
fn answer(exchange: &Value) -> (Answer, bool) {
    let (request, response) = (&exchange["request"], &exchange["response"]);
    let stream =
        request["body"]["stream"] == true || request["path"].to_string().contains(":stream");
    let kind = response["headers"]["content-type"].as_str().unwrap_or("");
    let status = response["status"].as_u64().unwrap() as u16;
    (Answer::new(status, kind, response["body"].as_str().unwrap()), stream)
}

/// How `reply` differs from what the recording's own reader found.
fn differences(protocol: Protocol, reply: &Reply, exchange: &Value) -> Vec<String> {
    let (expected, usage) = (&exchange["expected"], reply.usage);
    let calls = reply.calls().map(|call| {
        let id = Some(&call.id).filter(|id| !id.is_empty());
        let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        match serde_json::from_str::<Value>(text) {
            Ok(arguments) => json!({"id": id, "name": call.name, "arguments": arguments}),
            Err(_) => {
                json!({"id": id, "name": call.name, "arguments": null, "raw_arguments": text})
            }
        }
    });
    let has_refusal = reply.parts.iter().any(|part| matches!(part.kind, PartKind::Refusal(_)));
    let finish = match expected["stop"].as_str().unwrap_or_default() {
        "length" | "max_tokens" | "max_output_tokens" | "MAX_TOKENS" => Finish::CutOff,
        "pause_turn" | "compaction" => Finish::Paused,
        "content_filter" | "SAFETY" | "MODEL_ARMOR" | "SPII" => Finish::Refused,
        _ if has_refusal && protocol != Protocol::Gemini => Finish::Refused,
        _ => Finish::Complete,
    };
    // `expected` has the provider's own counts, to which we add what that provider leaves out.
    let count = |name: &str| expected[name].as_u64().unwrap_or(0);
    let (mut input, mut output) = (count("input_tokens"), count("output_tokens"));
    let last = |key: &str| {
        let after = exchange["response"]["body"].as_str().unwrap().rsplit_once(key)?.1;
        after.split(|c: char| !c.is_ascii_digit()).find(|n| !n.is_empty())?.parse::<u64>().ok()
    };
    match protocol {
        Protocol::Anthropic => input += usage.cached_tokens + usage.cache_write_tokens,
        Protocol::Gemini => {
            input += last("\"toolUsePromptTokenCount\"").unwrap_or(0);
            output += last("\"thoughtsTokenCount\"").unwrap_or(0);
        }
        Protocol::Chat => {
            output = output.max(last("\"total_tokens\"").unwrap_or(0).saturating_sub(input))
        }
        Protocol::Responses => {}
    }
    let compared = [
        (json!(reply.text()), expected["text"].clone()),
        (calls.collect(), expected["tool_calls"].clone()),
        (json!(reply.finish), json!(finish)),
        (json!([usage.input_tokens, usage.output_tokens]), json!([input, output])),
    ];
    compared.iter().filter(|(a, b)| a != b).map(|(a, b)| format!("{a} is not {b}")).collect()
}

#[tokio::test]
#[ignore = "needs the recordings in TRAITCLAW_TEST_DATA"]
async fn every_exchange_is_read_as_expected_however_it_is_cut() {
    let (mut random, mut faults, mut count) = (fastrand::Rng::with_seed(7), Vec::new(), 0);
    for protocol in PROTOCOLS {
        for (name, exchanges) in conversations(protocol) {
            for exchange in &exchanges {
                let (whole, stream) = answer(exchange);
                let cuts = [8, 500].map(|most| whole.clone().cut(&mut random, most));
                let server = Server::start([whole].into_iter().chain(cuts)).await;
                let model = server.model(protocol.spec());
                let heard = ask(&*model, stream).await;
                for _ in 0..2 {
                    assert_eq!(ask(&*model, stream).await.result, heard.result, "{name}");
                }
                count += 1;
                match (&heard.result, &exchange["expected"]["error"]) {
                    (Ok(reply), Value::Null) => {
                        let found = differences(protocol, reply, exchange);
                        faults.extend(found.iter().map(|fault| format!("{name}: {fault}")));
                        assert!(!stream || heard.text == reply.text(), "{name}");
                        assert!(reply.calls().take(heard.calls.len()).eq(&heard.calls), "{name}");
                    }
                    (Err(error), Value::Object(expected)) => {
                        let words = expected["message"].as_str().unwrap().trim();
                        assert!(error.message.starts_with(words), "{name}: {error}");
                        assert_eq!(expected["status"], error.status.unwrap_or(200), "{name}");
                    }
                    (result, _) => faults.push(format!("{name}: {:?}", result.as_ref().err())),
                }
            }
        }
    }
    println!("{count} exchanges");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
#[ignore = "needs the recordings in TRAITCLAW_TEST_DATA"]
async fn recorded_errors_have_the_right_kind() {
    use ModelErrorKind::*;
    let kinds = [
        (ContextTooLong, "138a f534 0ab0 5df7 e18f af50 4adb 940d"),
        (Authentication, "def8 da27 8dc6 3863"),
        (RateLimit, "048c f780 4504 fc65 abe3"),
        (BadRequest, "f18e a311 e44d 076b abf3 dec5 c337 b2d6 de06 c3f6 9323 175b 92c2"),
    ];
    let mut unseen: usize = kinds.iter().map(|(_, names)| names.split(' ').count()).sum();
    for protocol in PROTOCOLS {
        for (name, exchanges) in conversations(protocol) {
            let tag = name.trim_end_matches(".json").rsplit('-').next().unwrap();
            let Some((kind, _)) = kinds.iter().find(|(_, tags)| tags.contains(tag)) else {
                continue;
            };
            let failed = exchanges.iter().find(|e| e["expected"]["error"].is_object()).unwrap();
            let (answer, stream) = answer(failed);
            let server = Server::start([answer]).await;
            let error = ask(&*server.model(protocol.spec()), stream).await.result.unwrap_err();
            assert_eq!(error.kind, *kind, "{name}");
            assert!(tag != "abe3" || error.retry_after.unwrap().as_secs() == 48);
            unseen -= 1;
        }
    }
    assert_eq!(unseen, 0);
}

/// Every value in `value` under one of these keys.
pub(crate) fn values_of<'a>(value: &'a Value, keys: &[&str]) -> Vec<&'a Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| values_of(item, keys)).collect(),
        Value::Object(fields) => (fields.iter())
            .flat_map(
                |(key, v)| if keys.contains(&key.as_str()) { vec![v] } else { values_of(v, keys) },
            )
            .collect(),
        _ => Vec::new(),
    }
}

/// What a client must carry from a reply into its next request.
const CARRIED: &[&str] = &[
    "signature",
    "thoughtSignature",
    "encrypted_content",
    "encrypted_index",
    "data",
    "phase",
    "reasoning_content",
    "namespace",
    "tool_use_id",
    "tool_call_id",
    "name",
];

#[tokio::test]
#[ignore = "needs the recordings in TRAITCLAW_TEST_DATA"]
async fn follow_ups_are_valid_and_carry_what_the_recorded_ones_do() {
    let (mut faults, mut carried) = (Vec::new(), 0);
    for protocol in PROTOCOLS {
        let schema = RequestSchema::of(protocol);
        for (name, exchanges) in conversations(protocol) {
            for (at, exchange) in exchanges.iter().enumerate() {
                let (answer, stream) = answer(exchange);
                let server = Server::start([answer]).await;
                let model = server.model(protocol.spec());
                let Ok(reply) = ask(&*model, stream).await.result else { continue };
                let mut history = history_with(reply.parts);
                history.push(traitclaw_core::Message::user("Go on."));
                send(&*model, &request(&history, stream)).await;
                let ours = server.last();

                // The schema is the first party's, and knows neither others' blocks, nor placeholders
                // for a server tool's id, nor two things that came later than it. All go back as they came.
                let unknown =
                    [r#""tool_use_id":"toolu_REDACTED"#, "abort_reason", r#""type":"api""#];
                let has_server_tool =
                    ours.body.contains("server_tool_use") || ours.body.contains("web_search_call");
                let is_beyond_schema =
                    has_server_tool && unknown.iter().any(|text| ours.body.contains(text));
                let is_first_party = name.starts_with("openai")
                    || name.starts_with("anthropic")
                    || name.starts_with("google");
                if is_first_party && !is_beyond_schema && !schema.fits(&ours.json()) {
                    faults.push(format!("{name}: the follow-up to exchange {at} is not valid"));
                }
                let Some(next) = exchanges.get(at + 1) else { continue };
                let turns = |body| values_of(body, &["messages", "input", "contents"]);
                let theirs =
                    turns(&next["request"]["body"]).into_iter().flat_map(|t| values_of(t, CARRIED));
                let (asked, answered) = (
                    exchange["request"].to_string(),
                    exchange["response"]["body"].as_str().unwrap(),
                );
                for value in theirs.filter(|value| value.is_string()).map(Value::to_string) {
                    if answered.contains(&value) && !asked.contains(&value) {
                        carried += 1;
                        if !ours.body.contains(&value) {
                            faults.push(format!("{name}: {value:.60} is lost after exchange {at}"));
                        }
                    }
                }
            }
        }
    }
    println!("{carried} values carried");
    assert!(carried > 100 && faults.is_empty(), "{}", faults.join("\n"));
}
